"""The API calls that speed.py times, ours beside the peers'.

Each `prepare_*` function builds its input, and returns the call to time. Imports are lazy, so that a process's peak
memory holds only what its own case needs.
"""

import pickle
from pathlib import Path

import numpy as np
lazy import literal
lazy import pandas as pd
lazy import tidynamics
lazy import trackpy
lazy from andi_datasets.models_phenom import models_phenom
lazy from sklearn import inspection
lazy from sklearn.ensemble import RandomForestClassifier

lazy from diffmodes import analyze, features, read_tracks, sim
lazy from diffmodes.features.runs import Runs
lazy from diffmodes.forest import RandomForest, permutation_importance
lazy from diffmodes.output.csv_writer import write_csv
lazy from diffmodes.segment.pipeline.methods import METHODS, ClassificationTask
lazy from diffmodes.segment.pipeline.options import Options
lazy from diffmodes.segment.wagner_training import training_table

OURS = "ours"
TRAINING_ROW_COUNT = 20_000
TRACK_LENGTH = 250


def simulate_walks(track_count, position_count):
    return np.random.default_rng(1).normal(size=(track_count, position_count, 2)).cumsum(axis=1)


def load_or_build(name, build):
    """Build an input that several cases share once, and cache it in the run's temporary directory."""
    path = Path(f"{name}.pickle")
    if not path.exists():
        path.write_bytes(pickle.dumps(build()))
    return pickle.loads(path.read_bytes())


def load_feature_table(row_count):
    return load_or_build(f"rows{row_count}", lambda: training_table(np.random.default_rng(1), row_count // 4))


def create_forest(implementation, job_count=1):
    if implementation == OURS:
        return RandomForest(500, 4, n_jobs=job_count)
    return RandomForestClassifier(500, max_features=4, oob_score=True, n_jobs=job_count, random_state=0)


def load_fitted_forest(implementation, row_count):
    table = load_feature_table(row_count)
    forest = load_or_build(f"{implementation}{row_count}", lambda: create_forest(implementation, 2).fit(*table))
    forest.n_jobs = 1
    return forest


def prepare_forest_fit(implementation, row_count, job_count=1):
    forest = create_forest(implementation, job_count)
    table = load_feature_table(row_count)
    return lambda: forest.fit(*table)


def prepare_forest_fit_on_two_cores(implementation, row_count):
    return prepare_forest_fit(implementation, row_count, job_count=2)


def prepare_importance(implementation, row_count):
    forest = load_fitted_forest(implementation, row_count)
    table = load_feature_table(row_count)
    if implementation == OURS:
        return lambda: permutation_importance(forest, *table)
    return lambda: inspection.permutation_importance(forest, *table, n_repeats=1)


def prepare_forest_prediction(implementation, row_count):
    forest = load_fitted_forest(implementation, TRAINING_ROW_COUNT)
    rng = np.random.default_rng(2)
    training_rows, _ = load_feature_table(TRAINING_ROW_COUNT)
    rows = training_rows[rng.integers(TRAINING_ROW_COUNT, size=row_count)] * rng.normal(1, 0.02, (row_count, 9))
    return lambda: forest.predict_proba(rows)


def prepare_msd(implementation, track_count):
    tracks = simulate_walks(track_count, 300)
    if implementation == OURS:
        return lambda: features.msd(tracks)
    return lambda: [tidynamics.msd(track) for track in tracks]


def prepare_msd_with_gaps(implementation, track_count):
    tracks = simulate_walks(track_count, 300)
    is_observed = np.random.default_rng(2).random((track_count, 300)) > 0.1
    if implementation == OURS:
        tracks[~is_observed] = np.nan
        return lambda: features.msd(tracks, 30)
    particle, frame = np.nonzero(is_observed)
    x, y = tracks[is_observed].T
    table = pd.DataFrame({"particle": particle, "frame": frame, "x": x, "y": y})
    return lambda: trackpy.imsd(table, 1, 1, max_lagtime=30)


def prepare_simulation(implementation, track_count):
    """Tracks of 300 frames that switch between normal and anomalous motion about every 50."""
    if implementation == OURS:
        rng = np.random.default_rng(1)
        return lambda: sim.simulate(rng, sim.random_plan(rng, track_count, 300, [0, 3], 50))
    model = models_phenom()
    states = {"M": [[0.98, 0.02], [0.02, 0.98]], "Ds": [[1, 0], [1, 0]], "alphas": [[1, 0], [0.5, 0]]}
    return lambda: model.multi_state(N=track_count, T=300, **states)


def prepare_window_features(implementation, window_count):
    (track,) = simulate_walks(1, window_count + 89)
    windows = np.lib.stride_tricks.sliding_window_view(track, 90, axis=0).swapaxes(1, 2)
    if implementation == OURS:
        return lambda: features.wagner_features(windows)
    return lambda: [literal.wagner_features(window) for window in windows]


def prepare_classification(implementation, position_count):
    rng = np.random.default_rng(1)
    options = Options("deep" if implementation == OURS else implementation)
    plan = sim.random_plan(rng, position_count // TRACK_LENGTH, TRACK_LENGTH, range(4), 80)
    recording = sim.simulate(rng, plan, sim.Camera(0.3))
    tracks = Runs.from_equal_values(recording.track)
    task = ClassificationTask(recording.frame, recording.xyz, tracks, options.select_model(), options.allowed)
    return lambda: METHODS[options.method].classify(task, **options.method_options)


def write_track_file(lengths, movie_count=1, is_pooled=False):
    """Write switching tracks of these lengths as a CSV file, and return its path.

    Several movies are written as a directory of files, or as one table if `is_pooled`.
    """
    position_count = np.sum(lengths)
    path = Path(f"{len(lengths)}-{position_count}-{movie_count}.csv")
    if not path.exists():
        rng = np.random.default_rng(1)
        plan = sim.random_plan(rng, 1, position_count, range(4), 80, speed=1.2, radius=2.5)
        x, y = sim.simulate(rng, plan, sim.Camera(0.3)).xyz.round(4).T
        tracks = Runs(np.array(lengths))
        table = {"track": tracks.run_index, "frame": tracks.index_in_run, "x": x, "y": y}
        movie = tracks.run_index * movie_count // len(tracks)
        if movie_count == 1 or is_pooled:
            write_csv(table | {"movie": movie} if is_pooled else table, path)
            return path
        path.mkdir()
        for index in range(movie_count):
            write_csv({name: column[movie == index] for name, column in table.items()}, path / f"{index}.csv")
    return path


def write_default_track_file(position_count):
    track_count = max(1, position_count // TRACK_LENGTH)
    return write_track_file([min(position_count, TRACK_LENGTH)] * track_count)


def prepare_reading(implementation, position_count):
    path = write_default_track_file(position_count)
    if implementation == OURS:
        return lambda: read_tracks(path)
    pd.set_option("mode.max_threads", 1)
    return lambda: pd.read_csv(path)


def prepare_writing(implementation, position_count):
    path = write_default_track_file(position_count)
    result = load_or_build(f"result{position_count}", lambda: analyze(read_tracks(path)))
    tables = (result.positions, result.segments, result.tracks)
    if implementation == OURS:
        return lambda: [write_csv(table, Path(f"ours{index}.csv")) for index, table in enumerate(tables)]
    frames = [pd.DataFrame(table) for table in tables]
    return lambda: [frame.to_csv(f"pandas{index}.csv", index=False) for index, frame in enumerate(frames)]


def prepare_analysis(implementation, position_count):
    tracks = read_tracks(write_default_track_file(position_count))
    return lambda: analyze(tracks)
