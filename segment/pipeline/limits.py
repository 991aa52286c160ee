"""The range of the lengths and times that can be analysed."""

from diffmodes.segment.errors import InputError

MIN_MAGNITUDE = 1e-12  # of scales and coordinates, whose fourth powers must stay finite
MAX_MAGNITUDE = 1e12


def require_positive(name: str, value: float | None) -> None:
    """Raise InputError, which shows `name`, unless `value` is None or from MIN_MAGNITUDE to MAX_MAGNITUDE."""
    if value is not None and not MIN_MAGNITUDE <= value <= MAX_MAGNITUDE:
        raise InputError(f"{name} must be a positive number from {MIN_MAGNITUDE:g} to {MAX_MAGNITUDE:g}, not {value}")
