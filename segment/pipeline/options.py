"""The user's choices for an analysis, validated before any work is done."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diffmodes.segment.errors import InputError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.limits import require_positive
from diffmodes.segment.pipeline.methods import DEFAULT_METHOD, MAX_WINDOW, METHODS, MIN_WINDOW
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.sim.modes import MODES, Mode
lazy from diffmodes.segment.states.selection import MAX_STATE_COUNT


@dataclass(frozen=True)
class Options:
    """The keywords of `diffmodes.analyze`, which documents them."""

    method: str = DEFAULT_METHOD
    modes: str | Sequence[str] | None = None
    window: int | None = None
    resample: int | str | None = None
    model: str | Path | None = None
    independent: bool = False
    exposure: float | None = None
    noise: float | None = None
    remove_drift: bool = False
    keep_drift: bool = False
    states: int | str | None = None
    focal_depth: float | None = None
    max_jump: float | None = None
    reference: str | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"`method` must be one of {', '.join(METHODS)}, not '{self.method}'")
        self._require_method_support("window")
        self._require_method_support("resample")
        if self.window is not None and self.window not in range(MIN_WINDOW, MAX_WINDOW + 1):
            raise InputError(f"`window` must be from {MIN_WINDOW} to {MAX_WINDOW} frames, not {self.window}")
        if self.resample not in (None, "auto") and not _is_positive_integer(self.resample):
            raise InputError(f"`resample` must be 'auto' or an integer from 1, not '{self.resample}'")
        require_positive("`exposure`", self.exposure or None)
        require_positive("`noise`", self.noise or None)
        if self.remove_drift and self.keep_drift:
            raise InputError("`remove_drift` and `keep_drift` contradict each other; give one of them")
        self._validate_state_options()
        if not self.allowed:
            known = ", ".join(mode.label for mode in METHODS[self.method].modes)
            raise InputError(f"`modes` has none of the modes of {self.method}, which are {known}")

    @property
    def allowed(self) -> list[Mode]:
        """The modes that are both requested and known to the method."""
        names = self.modes.split(",") if isinstance(self.modes, str) else self.modes
        requested = set(MODES) if names is None else {name.strip().lower() for name in names}
        if unknown := requested - set(MODES):
            raise InputError(f"there is no mode '{min(unknown)}'; the modes are {', '.join(MODES)}")
        return [mode for mode in METHODS[self.method].modes if mode.label in requested]

    @property
    def fits_states(self) -> bool:
        """Whether diffusive states are fitted."""
        return not METHODS[self.method].follows_paper if self.states is None else self.states != "off"

    @property
    def state_count(self) -> int | None:
        """The requested number of states; None to choose it from the data."""
        return int(str(self.states)) if _is_positive_integer(self.states) else None

    @property
    def corrects_artefacts(self) -> bool:
        """Whether drift and the tracker's errors are corrected. A paper's method does that only with states."""
        return self.fits_states or not METHODS[self.method].follows_paper

    @property
    def method_options(self) -> dict[str, Any]:
        """The options that the method declares, as keywords."""
        return {name: getattr(self, name) for name in METHODS[self.method].options}

    def select_model(self, progress: Progress = ignore_progress) -> Model:
        """Return the user's model or the shipped one, adapted to these options."""
        method = METHODS[self.method]
        model = method.load_model(self.model)
        return method.adapt_model(model, self.model is None, progress, **self.method_options)

    def _validate_state_options(self) -> None:
        """Refuse an unknown `states`, and a `focal_depth` that has nothing to correct."""
        if self.states not in (None, "auto", "off") and (self.state_count or 0) not in range(1, MAX_STATE_COUNT + 1):
            raise InputError(f"`states` must be 'auto', 'off' or from 1 to {MAX_STATE_COUNT}, not '{self.states}'")
        require_positive("`focal_depth`", self.focal_depth)
        require_positive("`max_jump`", self.max_jump)
        if self.max_jump and not self.fits_states:
            raise InputError("`max_jump` corrects the parameters of states, which are off; add `states=auto`")
        if self.focal_depth and not self.fits_states:
            raise InputError("`focal_depth` corrects the shares of states, which are off; add `states=auto`")

    def _require_method_support(self, name: str) -> None:
        """Refuse an option that is set but that the method does not declare."""
        if getattr(self, name) is None or name in METHODS[self.method].options:
            return
        supporting = " or ".join(method.name for method in METHODS.values() if name in method.options)
        raise InputError(f"`{name}` is for the method {supporting}; {self.method} has none")


def _is_positive_integer(value: object) -> bool:
    """Return whether `value`, a number or its text, is an integer from 1."""
    return str(value).isdecimal() and int(str(value)) > 0
