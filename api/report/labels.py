"""The names under which modes, states, files and columns appear in the report and its plots."""

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.table import NO_INDEX

MODES_BY_LABEL = {mode.label: mode for mode in Mode}
COLUMN_LABELS = {"alpha": "α", "K_alpha": "Kα", "K_mean": "mean K", "alpha_mean": "mean α", "D_1_4": "D₁₋₄"}
PARAMETER_NAMES = {
    "share_corrected": "corrected share",
    "run_length": "run length",
    "persistence_time": "persistence time",
    "D_long": "long-range D",
    "spread": "spread of D",
    "mean_dwell": "dwell time",
    "drift_speed": "drift speed",
}


def encode_modes(labels: np.ndarray) -> np.ndarray:
    """Return the Mode value of each text in the (N,) array `labels`, or NO_INDEX for one such as "mixed"."""
    runs = Runs.from_equal_values(labels)  # one lookup serves a whole run
    return runs.repeat(np.array([MODES_BY_LABEL.get(label, NO_INDEX) for label in labels[runs.starts]], np.int8))


def get_column_label(name: str) -> str:
    """Return the heading of the column `name`, such as "α" for "alpha"."""
    return COLUMN_LABELS.get(name, name)


def get_parameter_name(name: str) -> str:
    """Return the column `name` in words that any terminal can print, such as "run length"."""
    return PARAMETER_NAMES.get(name, name)


def get_file_label(record: FileRecord) -> str:
    """Return "condition / file", or the file name alone in the default condition. A report shows no paths."""
    return f"{record.condition} / {record.file}".removeprefix("all / ")


def get_state_label(state: int) -> str:
    """Return the name of the diffusive state with the number `state`."""
    return f"state {state}"


def append_unit(label: str, unit: str) -> str:
    """Return an axis label such as "D (µm²/s)", or `label` alone if `unit` is empty."""
    return f"{label} ({unit})" if unit else label
