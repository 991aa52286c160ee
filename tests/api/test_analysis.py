import numpy as np
import pytest
from pytest import approx
from samples import experiment

import diffmodes
from diffmodes import InputError, Tracks
from diffmodes.loading import load_result

pd = pytest.importorskip("pandas")

METHODS = ["deep", "dosset", "wagner"]
DT = 0.05


def analyze_table(table, method="deep", **options):
    return diffmodes.analyze(Tracks.from_table(table), method, **options)


def get_condition_rows(result, table_name):
    return pd.DataFrame(result.comparisons[table_name]).query("level == 'condition'")


@pytest.fixture(scope="module")
def result():
    return analyze_table(experiment(tracks=40, frames=400, dwell=150))


def test_tables_have_the_shared_columns_and_consistent_counts(result):
    positions, segments, tracks = map(pd.DataFrame, (result.positions, result.segments, result.tracks))
    for table in (positions, segments, tracks, *map(pd.DataFrame, result.comparisons.values())):
        assert list(table.columns[:4]) == ["condition", "file", "track", "branch"]
        assert list(table.columns[-2:]) == ["length_unit", "time_unit"]
    sizes = positions.groupby(["track", "segment", "mode"]).size()
    assert sizes.to_dict() == segments.set_index(["track", "segment", "mode"]).n_positions.to_dict()
    assert tracks.filter(like="share_").sum(axis=1).to_numpy() == approx(1)
    assert tracks.n_segments.tolist() == segments.groupby("track").size().tolist()
    mode_counts = segments.groupby("track")["mode"].nunique().to_numpy()
    assert np.array_equal(tracks.kind == "mixed", mode_counts > 1)


def test_duration_and_track_ends_follow_from_the_positions(result):
    segments = pd.DataFrame(result.segments)
    times = pd.DataFrame(result.positions).groupby(["track", "segment"]).t
    assert segments.duration.to_numpy() == approx((times.max() - times.min()).to_numpy())
    assert np.array_equal(segments.at_track_end, (segments.start_frame == 0) | (segments.end_frame == 399))


def test_parameters_are_in_micrometres_and_seconds(result):
    medians = pd.DataFrame(result.segments).groupby("mode").median(numeric_only=True)
    assert medians.D["normal"] == approx(0.2, rel=0.08)
    assert medians.speed["directed"] == approx(2.5, rel=0.05)
    assert medians.radius["confined"] == approx(0.25, rel=0.06)
    assert medians.alpha["anomalous"] == approx(0.4, abs=0.07)
    assert medians.K_alpha["anomalous"] == approx(0.2 * DT**0.6, rel=0.15)
    assert medians.noise["immobile"] == approx(0.02, rel=0.1)
    assert (medians.msd_speed["directed"], medians.msd_radius["confined"]) == approx((2.5, 0.25), rel=0.1)
    assert np.isnan([medians.D["anomalous"], medians.speed["normal"], medians.radius["directed"]]).all()
    for row in get_condition_rows(result, "parameters").itertuples():
        assert row.median == approx(medians.loc[row.mode, row.parameter])


def test_comparisons_equal_direct_counts(result):
    positions = pd.DataFrame(result.positions)
    shares = get_condition_rows(result, "shares").set_index("mode").query("n_positions > 0")
    assert shares.share_of_all.to_dict() == approx(positions["mode"].value_counts(normalize=True).to_dict())
    following = positions.groupby("track")[["mode", "x", "y"]].shift(-1)
    steps = pd.crosstab(positions["mode"], following["mode"])
    for row in get_condition_rows(result, "transitions").itertuples():
        assert row.count == steps.loc[row.from_mode, row.to_mode]
    for row in get_condition_rows(result, "dwell_times").itertuples():
        step_count = steps.loc[row.mode].sum()
        assert row.n_exits == step_count - steps.loc[row.mode, row.mode]
        assert row.n_exits < 10 or row.mean_dwell == approx(step_count * DT / row.n_exits)
    squared_steps = (following.x - positions.x) ** 2 + (following.y - positions.y) ** 2
    assert get_condition_rows(result, "msd").query("mode == 'all'").msd.iloc[0] == approx(squared_steps.mean())


def test_track_msd_equals_its_definition_with_missed_frames(tmp_path):
    table = pd.DataFrame(experiment(tracks=2, frames=30, modes="normal", dims=3)).drop([3, 4, 40])
    result = analyze_table(table)
    curves = pd.DataFrame(result.track_msd)
    pairs = table.merge(table, on="track", suffixes=("", "_later")).query("frame_later > frame")
    pairs["squared"] = sum((pairs[f"{axis}_later"] - pairs[axis]) ** 2 for axis in "xyz")
    expected = pairs.groupby(["track", pairs.frame_later - pairs.frame]).squared.agg(["mean", "size"])
    assert curves.msd.to_numpy() == approx(expected["mean"].to_numpy())
    assert curves.n_pairs.tolist() == expected["size"].tolist()
    assert curves.lag_time.to_numpy() == approx(DT * expected.index.get_level_values(1).to_numpy())
    result.save(tmp_path, report=False, track_msd=True)
    assert len(pd.read_csv(tmp_path / "track_msd.csv")) == len(curves)


def test_files_are_the_replicates_of_a_condition_and_affect_each_other_only_through_states():
    files = [Tracks.from_table(experiment(seed, modes="normal,directed", tracks=3)) for seed in range(3)]
    together = diffmodes.analyze(files)
    shares = pd.DataFrame(together.comparisons["shares"]).query("mode == 'normal'")
    assert shares.resampled.tolist() == ["tracks"] * 3 + ["files"]
    assert shares.file.tolist() == ["table", "table (2)", "table (3)", ""]
    pooled, alone = (diffmodes.analyze(each, states="off").positions["p_normal"] for each in (files, files[0]))
    assert np.array_equal(pooled[:600], alone)


@pytest.mark.parametrize("method", METHODS)
def test_irregular_tracks_lose_no_position(method):
    table = pd.DataFrame(experiment(tracks=6, frames=100, modes="normal"))[["track", "frame", "x", "y"]]
    table.loc[table.track == 0, ["x", "y"]] = 3.0  # nothing moves
    table.loc[[110, 111], "x"] = np.nan
    table.loc[250, "frame"] = 49  # twice in one frame
    table.loc[350:399, "frame"] += 10**12
    table.loc[500, "track"] = 77  # a single position
    result = analyze_table(table.sample(frac=1, random_state=0), method)
    positions = pd.DataFrame(result.positions)
    is_unusable = positions.track.isin([2, 77]) | positions.x.isna()
    assert len(positions) == 600
    assert np.array_equal(positions["mode"] == "undetermined", is_unusable)
    assert positions[~is_unusable].filter(like="p_").notna().all(axis=None)
    assert set(positions["mode"][:100]) == {"immobile" if method == "deep" else "confined"}
    assert "two positions in one frame: track 2" in repr(result)
    assert result.track_msd["lag_time"].max() == 99


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("x", "y"), [([1, np.nan], [np.nan, 0]), ([1, np.nan], [0, 0]), ([1, 1], [0, 0]), ([1, 2], [0, 0])]
)
def test_a_file_of_two_positions_can_be_saved_and_loaded(tmp_path, method, x, y):
    result = analyze_table({"frame": [0, 1], "x": x, "y": y}, method)
    result.save(tmp_path, report=method == "deep" and x[1] != 1, track_msd=True)
    assert pd.read_csv(tmp_path / "positions.csv")["mode"].tolist() == ["undetermined"] * 2
    assert repr(load_result(tmp_path)) == repr(result)


def test_tracks_too_short_for_a_mode_still_get_a_diffusion_coefficient():
    result = analyze_table(experiment(tracks=2000, frames=3, modes="normal"))
    assert set(result.segments["mode"]) == {"undetermined"}
    assert np.mean(result.segments["D"]) == approx(0.2, rel=0.1)


@pytest.mark.parametrize("method", ["dosset", "wagner"])
def test_the_papers_methods_ignore_shift_scale_and_row_order(method):
    table = pd.DataFrame(experiment(tracks=3))
    transformed = table.assign(x=table.x * 64 + 100, y=table.y * 64).iloc[::-1]
    expected = analyze_table(table, method).positions["p_normal"]
    assert analyze_table(transformed, method).positions["p_normal"] == approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "options", [{"window": 30}, {"modes": "fast"}, {"method": "best"}, {"exposure": 1.0}, {"noise": -1}], ids=str
)
def test_invalid_options_are_refused(options):
    with pytest.raises(InputError):
        analyze_table(experiment(tracks=1), **options)


def test_plot_draws_the_track_view(result):
    path_axes, probability_axes, msd_axes = result.plot(3).figure.axes
    assert path_axes.yaxis_inverted() and path_axes.get_xlabel() == "x (µm)"
    assert np.array_equal(probability_axes.lines[0].get_ydata(), result.positions["p_normal"][1200:1600])
    assert msd_axes.has_data()
    with pytest.raises(InputError, match="no track 999"):
        result.plot(999)


def test_subtracted_drift_is_recorded_and_the_coordinates_stay_as_measured():
    table = experiment(tracks=60, frames=200, modes="normal")
    table["x"] = table["x"] + 1.5 * table["time_s"]
    corrected = analyze_table(table, states="off")
    record = corrected.settings["inputs"][0]
    assert record["shared_velocity"] == approx([1.5, 0], abs=0.15)
    assert record["drift_extent"] == approx(1.5 * 199 * DT, rel=0.1)
    assert np.ptp(corrected.positions["drift_x"]) == approx(record["drift_extent"], rel=0.02)
    assert np.array_equal(corrected.positions["x"], table["x"])
    assert "was subtracted as drift (1." in repr(corrected)
    kept = analyze_table(table, states="off", keep_drift=True)
    assert "drift_x" not in kept.positions and "`keep_drift=True` kept it" in repr(kept)


def test_an_outlier_is_flagged_joins_its_segment_and_enters_no_msd():
    table = experiment(tracks=6, frames=100, modes="normal")
    table["x"][150] += 30
    result = analyze_table(table)
    positions = pd.DataFrame(result.positions)
    assert np.flatnonzero(positions.impossible_step).tolist() == [150, 151]
    assert (positions["mode"][150], positions.segment[150]) == ("undetermined", positions.segment[149])
    assert "2 impossible steps" in repr(result)
    for curves in (pd.DataFrame(result.track_msd), get_condition_rows(result, "msd")):
        assert curves.query("lag_time == @DT").msd.max() < 2 * 4 * 0.2 * DT


def test_state_tables_recover_two_switching_states_in_physical_units():
    rng = np.random.default_rng(0)
    is_fast = (np.cumsum(rng.random((40, 100)) < 1 / 25, axis=1) + np.arange(40)[:, None]) % 2 == 1
    step_sizes = np.sqrt(2 * np.where(is_fast, 2.0, 0.05) * DT)
    x, y = (step_sizes * rng.normal(size=(2, 40, 100))).cumsum(axis=2) + rng.normal(0, 0.01, (2, 40, 100))
    track, frame = np.indices(is_fast.shape).reshape(2, -1)
    tracks = Tracks.from_table({"track": track, "frame": frame, "x": x.ravel(), "y": y.ravel()}, DT, 1.0)
    result = diffmodes.analyze(tracks)

    states = get_condition_rows(result, "states")
    assert states.D.tolist() == approx([0.05, 2.0], rel=0.2)
    assert states.share.iloc[1] == approx(is_fast.mean(), abs=0.02)
    assert states.lifetime.tolist() == approx([25 * DT] * 2, rel=0.25)
    assert get_condition_rows(result, "state_transitions").rate.to_numpy() == approx(1 / states.lifetime.to_numpy())
    assert np.mean(result.positions["state"] == is_fast.ravel()) > 0.93
    assert states.n_positions.tolist() == np.bincount(result.positions["state"]).tolist()
    means = pd.DataFrame(result.segments).groupby("state")[["K_mean", "alpha_mean"]].median()
    assert means.to_numpy() == approx(np.array([[0.05, 1], [2.0, 1]]), rel=0.25)
    distribution = get_condition_rows(result, "D_distribution")
    assert distribution.query("1 < D_start < 4").share.sum() == approx(is_fast.mean(), abs=0.05)
    jumps = get_condition_rows(result, "jump_lengths")
    widths = jumps.length_end - jumps.length_start
    assert (jumps.density * widths).sum() == approx(1, abs=0.002)
    assert ((jumps.density - jumps.fitted_density) * widths).cumsum().abs().max() < 0.02


def test_a_pause_counts_as_time_but_keeps_the_frame_numbers():
    table = experiment(tracks=2, frames=40, modes="normal")
    table["time_s"] = table["time_s"] + 10 * (table["frame"] >= 20)
    result = analyze_table(table, states="off")
    assert np.array_equal(result.positions["frame"], table["frame"])
    assert result.positions["t"] == approx(table["time_s"])
    assert result.segments["end_frame"].max() == result.tracks["end_frame"].max() == 39
    assert result.track_msd["lag_time"].max() == approx(19 * DT)
