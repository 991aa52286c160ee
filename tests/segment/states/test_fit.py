"""The conclusions that the model draws from simulated tracks."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from samples import as_table
from state_samples import (
    covers,
    join_samples,
    list_states,
    record_paths,
    simulate_chain,
    simulate_fractional,
    simulate_free,
    simulate_runs,
    simulate_slab,
    simulate_switching,
    simulate_traps,
)

import diffmodes
from diffmodes import sim
from diffmodes.features.runs import Runs
from diffmodes.segment.states.decoding import decode_states
from diffmodes.sim.modes import Mode
from diffmodes.tables.table import list_rows, select_rows


@pytest.mark.parametrize("dims", [2, 3])
def test_five_populations_give_five_states_despite_missed_frames(rng, dims):
    sample = join_samples(
        simulate_free(rng, 8, 150, 0, dims=dims),
        simulate_fractional(rng, 8, 150, 0.5, 0.4, 0.3, dims),
        simulate_traps(rng, 8, 150, 3.5, 1, 0.3, dims),
        simulate_free(rng, 8, 150, 1, dims=dims),
        simulate_runs(rng, 8, 150, 1.5, 1, 0.3, dims),
    )
    result = sample.select(rng.random(len(sample.tick)) > 0.05).analyze()
    immobile, anomalous, confined, normal, directed = states = list_states(result)
    assert [state["mode"] for state in states] == ["immobile", "anomalous", "confined", "normal", "directed"]
    assert [state["share"] for state in states] == approx([0.2] * 5, abs=0.03)
    assert anomalous["alpha"] == approx(0.4, abs=0.08)
    assert (confined["radius"], normal["D"], directed["speed"]) == approx((3.5, 1, 1.5), rel=0.1)
    assert np.isnan([state["lifetime"] for state in states]).all()
    assert np.isnan([confined["D_long"], directed["run_length"], immobile["speed"]]).all()
    assert not any(state["misfit"] for state in states)
    assert result.files[0].record.noise == approx(0.3, rel=0.05)


def test_a_broad_population_gives_one_state_and_each_track_its_own_K(rng):
    D = np.exp(rng.normal(0, 0.8, 100))
    result = simulate_free(rng, 100, 50, D).analyze()
    (state,) = list_states(result)
    assert (state["D"], state["spread"]) == approx((D.mean(), np.log(D).std()), rel=0.12)
    assert np.std(np.log(result.segments["K_mean"] / D)) < 0.2
    assert result.segments["alpha_mean"] == approx(1, abs=0.15)


@pytest.mark.parametrize(("length", "slow_D"), [(3, 0.1), (6, 0.03)])
def test_slow_diffusion_in_short_tracks_is_neither_immobile_nor_confined(rng, length, slow_D):
    D = np.resize([slow_D, 1, 1], 9000 // length)
    slow, fast = list_states(simulate_free(rng, len(D), length, D, 0.2).analyze())
    assert (slow["mode"], fast["mode"]) == ("normal", "normal")
    assert (slow["D"], fast["D"]) == approx((slow_D, 1), rel=0.25)


@pytest.mark.parametrize("lifetimes", [(15, 15), (5, 50)])
def test_binding_in_short_tracks_gives_one_immobile_state(rng, lifetimes):
    sample = simulate_switching(rng, np.full(2000, 10), [0, 0.005], lifetimes, 0.02)
    states = list_states(sample.analyze())
    assert [state["mode"] for state in states] == ["immobile", "normal"]
    assert [state["lifetime"] for state in states] == approx(lifetimes, rel=0.25)


def test_runs_at_two_speeds_give_two_states(rng):
    sample = join_samples(*(simulate_runs(rng, 20, 80, speed, 0.3, 0.3) for speed in (1, 3)))
    assert [state["speed"] for state in list_states(sample.analyze())] == approx([1, 3], rel=0.1)


def test_runs_in_3d_with_a_noisy_z_are_told_from_diffusion(rng):
    plan = sim.random_plan(rng, 20, 150, [Mode.NORMAL, Mode.DIRECTED], 50, D=0.02, speed=1)
    recording = sim.simulate(rng, plan, sim.Camera(0.2), dims=3)
    recording.xyz[:, 2] += rng.normal(0, 0.57, len(recording.xyz))
    normal, directed = list_states(diffmodes.analyze(diffmodes.Tracks.from_table(as_table(recording))))
    assert (normal["mode"], directed["mode"]) == ("normal", "directed")
    assert (normal["D"], directed["speed"]) == approx((0.02, 1), rel=0.2)


def test_alpha_is_uncertain_where_noise_hides_it(rng):
    precise, noisy = (
        list_states(simulate_fractional(rng, 8, 200, 0.5, 0.5, noise).analyze())[0] for noise in (0.1, 1.2)
    )
    assert covers(precise, "alpha", 0.5) and covers(noisy, "alpha", 0.5)
    assert noisy["alpha_high"] - noisy["alpha_low"] > 1.5 * (precise["alpha_high"] - precise["alpha_low"])


def test_a_chain_of_three_states_has_no_direct_rate(rng):
    transition = [[0.96, 0.04, 0], [0.04, 0.92, 0.04], [0, 0.04, 0.96]]
    sample = simulate_chain(rng, 100, 100, [0.1, 1.5, 20], transition, 0.1)
    result = sample.analyze()
    assert [state["D"] for state in list_states(result)] == approx([0.1, 1.5, 20], rel=0.12)
    rates = select_rows(result.comparisons["state_transitions"], level="file")["rate"]
    assert rates == approx([0.04, np.nan, 0.04, 0.04, np.nan, 0.04], rel=0.3, nan_ok=True)
    assert np.mean(result.positions["state"] == sample.state) > 0.92


def test_lifetimes_need_not_be_exponential(rng):
    durations = rng.integers(45, 76, (60, 6))
    is_fast = np.array([np.repeat(np.arange(6) + index, each)[:150] % 2 for index, each in enumerate(durations)])
    steps = rng.normal(size=(60, 150, 2)) * np.where(is_fast, 3, 0.7)[..., None]
    states = list_states(record_paths(rng, steps.cumsum(axis=1), 0.1).analyze())
    assert [state["lifetime"] for state in states] == approx([60, 60], rel=0.15)  # time over exits is 74


def test_blur_and_noise_are_found_from_two_states(rng):
    result = simulate_switching(rng, [100] * 60, [0, 1], [40, 40], 0.3, substep_count=10, is_blurred=True).analyze()
    record = result.files[0].record
    assert (record.noise, record.exposure_in_frames) == approx((0.3, 1), rel=0.12)
    assert list_states(result)[1]["D"] == approx(1, rel=0.08)


def test_uneven_times_do_not_split_a_population(rng):
    intervals = rng.choice([0.5, 1, 2], (30, 100))
    xyz = (rng.normal(size=(30, 100, 2)) * np.sqrt(2 * intervals)[..., None]).cumsum(axis=1).reshape(-1, 2)
    time = (intervals + rng.uniform(0, 0.01, intervals.shape)).cumsum(axis=1).ravel()
    table = {
        "track": np.arange(3000) // 100,
        "time_s": time,
        "x": xyz[:, 0],
        "y": xyz[:, 1],
    }
    (state,) = list_states(diffmodes.analyze(diffmodes.Tracks.from_table(table)))
    assert state["D"] == approx(1, rel=0.08)


def test_the_bound_fraction_is_corrected_for_the_focal_depth(rng):
    bound, free = list_states(simulate_slab(rng, 6000, 0.3, 0.06, 0.03, 0.7).analyze(focal_depth=0.7))
    assert bound["share"] > 0.37
    assert bound["share_corrected"] == approx(0.3, abs=0.04)
    assert free["D"] == approx(0.06, rel=0.06)


def test_the_search_radius_is_allowed_for(rng):
    sample = simulate_free(rng, 100, 40, 1, 0.1)
    is_cut = np.linalg.norm(sample.tracks.diff(sample.xyz), axis=1) > 2.8
    cut = replace(sample, tracks=Runs.from_starts(is_cut | (sample.tick == 0)))
    (state,) = list_states(cut.analyze())
    assert state["D"] == approx(1, rel=0.1) and not state["misfit"]  # the linked steps alone give 0.68


def test_a_migrating_cell_gets_its_mean_speed_and_persistence_time(rng):
    velocity = rng.normal(size=(40, 800, 2))
    for time in range(1, 800):
        velocity[:, time] = np.exp(-1 / 40) * velocity[:, time - 1] + np.sqrt(1 - np.exp(-2 / 40)) * velocity[:, time]
    (state,) = list_states(record_paths(rng, velocity.cumsum(axis=1)[:, ::10] / 10, 0.1).analyze())
    assert state["mode"] == "directed"
    assert state["speed"] == approx(np.sqrt(np.pi / 2), rel=0.08)
    assert state["persistence_time"] == approx(4, rel=0.25)


def test_a_reversal_starts_a_new_segment(rng):
    result = simulate_runs(rng, 10, 160, 2, 0.2, 0.2, reversal_interval=40).analyze()
    assert len(result.segments["speed"]) == 40
    assert result.segments["speed"] == approx(2, rel=0.2)
    assert list_states(result)[0]["run_length"] == approx(80, rel=0.4)


def test_one_clear_run_gets_its_state(rng):
    sample = join_samples(simulate_free(rng, 200, 100, 1), simulate_runs(rng, 1, 60, 2, 1, 0.3))
    result = sample.analyze()
    assert [state["mode"] for state in list_states(result)] == ["normal", "directed"]
    assert np.mean(result.positions["mode"] == np.where(sample.state, "directed", "normal")) > 0.999


def test_the_check_objects_to_steps_that_are_not_gaussian(rng):
    steps = rng.normal(size=(30, 100, 2))
    steps *= rng.gamma(12, 1 / 12, (30, 100, 1)) / np.linalg.norm(steps, axis=2, keepdims=True)
    (state,) = list_states(record_paths(rng, steps.cumsum(axis=1), 0.02).analyze())
    assert state["misfit"] == "jump lengths"


def test_files_share_their_states_and_an_absent_one_stays_absent(rng):
    def simulate_file(condition, slow_count, factor):
        parts = [simulate_free(rng, count, 20, D, 0.1) for count, D in ((slow_count, 0.3), (60, 3 * factor)) if count]
        return join_samples(*parts).to_tracks(condition)

    files = [simulate_file("control", 40, 1) for _ in range(3)] + [simulate_file("mutant", 0, 2) for _ in range(3)]
    result = diffmodes.analyze(files)
    slow, fast, mutant_slow, mutant_fast = list_states(result)
    assert (slow["D"], fast["D"], mutant_fast["D"]) == approx((0.3, 3, 6), rel=0.1)
    assert (slow["share"], mutant_slow["share"]) == approx((0.4, 0), abs=0.02)
    clear = {(row["quantity"], row["state"]) for row in list_rows(result.contrasts) if row["p_value"] < 0.05}
    assert clear == {("share", 0), ("share", 1), ("D", 1)}


def test_a_mode_that_a_file_lacks_gets_no_share(rng):
    mixed = join_samples(simulate_free(rng, 4, 150, 1), simulate_runs(rng, 4, 150, 0.6, 1, 0.3))
    result = diffmodes.analyze([mixed.to_tracks(), simulate_free(rng, 6, 150, 1).to_tracks()])
    assert [state["share"] for state in list_states(result, "file")] == approx([0.5, 0.5, 1, 0], abs=0.04)


def test_files_in_other_units_have_their_own_states(rng):
    free, runs = simulate_free(rng, 6, 100, 1), simulate_runs(rng, 6, 100, 2, 1, 0.3)
    result = diffmodes.analyze([free.to_tracks(), runs.to_tracks(dt=0.1, pixel_size=0.1)])
    assert [(state["mode"], state["length_unit"]) for state in list_states(result)] == [
        ("normal", "pixel"),
        ("directed", "µm"),
    ]


def test_files_may_differ_in_frame_interval_and_dimensions(rng):
    files = [simulate_free(rng, 20, 80, D, dims=dims).to_tracks(dt=D, pixel_size=1) for D, dims in ((1, 2), (4, 3))]
    assert [state["D"] for state in list_states(diffmodes.analyze(files), "file")] == approx([1, 1], rel=0.12)


def test_the_states_do_not_depend_on_shift_rotation_scale_or_order(rng):
    sample = join_samples(simulate_free(rng, 8, 100, 1), simulate_runs(rng, 6, 100, 1.5, 1, 0.3))
    tracks, rows = sample.tracks.select(rng.permutation(14))
    moved = replace(sample, tracks=tracks, tick=sample.tick[rows], xyz=sample.xyz[rows] @ [[6, 8], [-8, 6]] + 50)
    expected, actual = sample.analyze(), moved.analyze()
    assert actual.states["D"] == approx(100 * expected.states["D"], rel=0.01)
    assert np.array_equal(actual.positions["state"], expected.positions["state"][rows])


@pytest.mark.parametrize("state_count", [1, 3])
def test_the_number_of_states_can_be_fixed(rng, state_count):
    result = simulate_switching(rng, [60] * 20, [0.1, 2], [20, 20], 0.1).analyze(states=state_count)
    assert len(list_states(result)) == state_count


def test_decoding_merges_brief_visits_and_cuts_at_a_hop():
    is_fast = np.zeros(60)
    is_fast[[10, 25, 26]] = [0.9, 1, 1]
    is_fast[45:] = 1
    probabilities = np.column_stack([1 - is_fast, is_fast])
    state, is_entry = decode_states(
        probabilities, np.zeros(60), [Mode.IMMOBILE, Mode.NORMAL], np.zeros((60, 2)), Runs([60])
    )
    assert state.tolist() == [0] * 45 + [1] * 15
    assert np.flatnonzero(is_entry).tolist() == [25, 45]
