"""The first stage, for each file alone: preprocessing, and the method's labels."""

from dataclasses import dataclass

from diffmodes.segment.errors import InputError
from diffmodes.segment.labels import Labels
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.methods import METHODS, ClassificationTask, MethodSettings
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import MovieTracks
from diffmodes.segment.preprocessing.preparation import PreparedTracks, prepare_tracks
from diffmodes.segment.progress import Progress, ignore_progress

EXPOSURE_TOLERANCE = 1.05  # times the frame interval, which users often round down


@dataclass(frozen=True)
class ClassifiedTracks(PreparedTracks):
    """One file's usable positions with their `labels`, and the window and resampling rate that the method used."""

    labels: Labels
    method_settings: MethodSettings


def classify_tracks(
    tracks: MovieTracks, options: Options, model: Model, progress: Progress = ignore_progress, worker_count: int = 1
) -> ClassifiedTracks:
    """Preprocess one file and run the method on it. The result does not depend on `worker_count`."""
    if options.focal_depth and tracks.calibration.length_unit != "µm":
        raise InputError("`focal_depth` is in µm, but the length unit of the tracks is unknown; give `pixel_size` too")
    if options.exposure and tracks.calibration.time_unit != "s":
        raise InputError("`exposure` is in seconds, but the frame interval is unknown; give `dt` too")
    prepared = prepare_tracks(tracks, options)
    if options.exposure and options.exposure > EXPOSURE_TOLERANCE * prepared.tick_time:
        raise InputError(
            f"`exposure` of {options.exposure:g} s is longer than the frame interval of {prepared.tick_time:g} s"
        )
    if len(prepared.rows) == 0:
        return ClassifiedTracks(**vars(prepared), labels=Labels.undetermined(0), method_settings=MethodSettings())
    task = ClassificationTask(
        prepared.tick, prepared.xyz, prepared.stretches, model, options.allowed, progress, worker_count
    )
    labels, method_settings = METHODS[options.method].classify(task, **options.method_options)
    return ClassifiedTracks(**vars(prepared), labels=labels, method_settings=method_settings)
