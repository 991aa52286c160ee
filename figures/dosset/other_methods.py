"""The shipped models of our methods, applied to simulated tracks for comparison."""

from diffmodes.features.runs import Runs
from diffmodes.segment.labels import Labels
from diffmodes.segment.models.model_file import load_shipped_model
from diffmodes.segment.pipeline.methods import METHODS, ClassificationTask
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.progress import ignore_progress
from diffmodes.sim.recording import Recording

DOSSET_MODES = "normal,confined,directed"


def classify_with_shipped_model(method: str, recording: Recording, modes: str | None = DOSSET_MODES) -> Labels:
    """Label a simulated recording by a method's classifier, with its default options. No states are fitted.

    `modes` are those to choose from; None for all that the method knows.
    """
    options = Options(method, modes)
    tracks = Runs.from_equal_values(recording.track)
    model = load_shipped_model(method)
    task = ClassificationTask(recording.frame, recording.xyz, tracks, model, options.allowed, ignore_progress)
    labels, _ = METHODS[method].classify(task, **options.method_options)
    return labels
