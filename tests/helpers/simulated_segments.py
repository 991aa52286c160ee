"""Simulated segments with known modes, for the estimators' tests."""

import numpy as np

from diffmodes import sim
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.runs import Runs
from diffmodes.segment.labels import Labels
from diffmodes.segment.pipeline.classification import ClassifiedTracks
from diffmodes.segment.pipeline.methods import MethodSettings
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import segment_file, share_states
from diffmodes.segment.pipeline.tracks import build_simulated_tracks
from diffmodes.segment.preprocessing.preparation import prepare_tracks
from diffmodes.sim.modes import LABEL_NAMES, MOTION_MODES

TRUTH = {"D": 1.0, "speed": 0.8, "radius": 3.5, "alpha": 0.5}


def simulate_segments(rng, mode, camera, count=150, length=100, dimension_count=2, label=None, **parameters):
    """Return `count` tracks of one mode as segments, labelled `label` if that is given."""
    plan = sim.plan(np.arange(count), sim.MODES.index(mode), length, **TRUTH | parameters)
    track, frame, xyz, _ = sim.simulate(rng, plan, camera, dims=dimension_count)
    return Segments(frame, xyz, Runs.from_equal_values(track), np.full(count, label or mode))


def concatenate_segments(*parts):
    return Segments(
        np.concatenate([part.frame for part in parts]),
        np.concatenate([part.xyz for part in parts]),
        Runs(np.concatenate([part.runs.lengths for part in parts])),
        np.concatenate([part.modes for part in parts]),
    )


def make_segments(tracks, mode):
    """Return a (tracks, N, dims) array as segments without gaps."""
    count, length, dimension_count = tracks.shape
    frame = np.tile(np.arange(length), count)
    return Segments(frame, tracks.reshape(-1, dimension_count), Runs([length] * count), np.full(count, mode))


def estimate_camera(segments, exposure=None, noise=None):
    """Return the camera that an analysis without states fits, if its method gives the segments' own labels."""
    tracks = build_simulated_tracks(segments.runs.run_index, segments.frame, segments.xyz, 1.0)
    options = Options(states="off", exposure=exposure, noise=noise)
    prepared = prepare_tracks(tracks, Options("dosset"))  # a method of the papers leaves the tracks as they are
    mode = segments.runs.repeat([LABEL_NAMES.index(name) for name in segments.modes])
    labels = Labels.undetermined(len(mode))
    is_labelled = mode < len(MOTION_MODES)
    labels.fill(is_labelled, Labels.of(mode[is_labelled], np.eye(len(MOTION_MODES))[mode[is_labelled]]))
    file = ClassifiedTracks(**vars(prepared), labels=labels, method_settings=MethodSettings())
    return segment_file(file, share_states([file], options)[0], options).camera


def compute_coverage(estimate, truth):
    """Return the fraction of the intervals that contain `truth`. An empty one does not."""
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))
