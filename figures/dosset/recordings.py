"""The tracks of Dosset's Figs 5 and 6: the user's, or a simulated stand-in for the paper's recording.

A stand-in has the parameters that the paper states. The rest (the noise, the lengths of tracks and stretches, the
spread of D) is our guess, so its results are not comparable with the paper's.
"""

import numpy as np
from numpy.random import Generator

from diffmodes.figures.context import Context
from diffmodes.figures.dosset.models import ThresholdParameters, train_model
from diffmodes.segment.errors import InputError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import Segmentation, segment_tracks
from diffmodes.segment.pipeline.tracks import MovieTracks, build_simulated_tracks
from diffmodes.sim.dosset import DOSSET_DT
from diffmodes.sim.recording import Recording


def convert_to_tracks(recording: Recording) -> MovieTracks:
    """Return a simulated two-dimensional recording as `MovieTracks`, in µm and at Dosset's frame interval."""
    return build_simulated_tracks(recording.track, recording.frame, recording.xyz, DOSSET_DT)


def scatter_tracks(rng: Generator, recording: Recording, field_width: float) -> Recording:
    """Move each track, which starts at the origin, to a random position in a square of `field_width` µm."""
    offsets = rng.uniform(0, field_width, (np.max(recording.track) + 1, 2))
    return recording._replace(xyz=recording.xyz + offsets[recording.track])


def segment_with_model(tracks: MovieTracks, model: Model) -> Segmentation:
    """Segment `tracks` by the `dosset` method, with `model`."""
    return segment_tracks(tracks, Options("dosset", keep_drift=True), model)


def segment_recording(context: Context, parameters: ThresholdParameters, stand_in: Recording) -> Segmentation:
    """Segment the user's tracks if the run has any, and otherwise `stand_in`."""
    tracks = convert_to_tracks(stand_in) if context.tracks is None else context.tracks
    segmentation = segment_with_model(tracks, train_model(context, parameters))
    if len(segmentation.rows) == 0:
        raise InputError("no track in `tracks` has a usable position")
    return segmentation
