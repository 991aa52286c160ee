"""The user's choices for reading tracks."""

from dataclasses import dataclass

from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.limits import require_positive


@dataclass(frozen=True)
class ReadingOptions:
    """What a file does not say, or says wrongly. The values are checked on construction."""

    dt: float | None = None  # seconds per frame, in place of the file's
    pixel_size: float | None = None  # µm per unit of x and y
    z_size: float | None = None  # µm per unit of z
    columns: str | None = None  # the roles of a table's columns, as in "track,frame,_,x,y" or "x=PosX,y=4"
    decimal_mark: str | None = None  # "." or ",", for a table whose numbers could also have thousands separators
    recalibrate: bool = False  # whether `pixel_size` and `z_size` may override a physical unit that the file names

    def __post_init__(self) -> None:
        for name in ("dt", "pixel_size", "z_size"):
            require_positive(f"`{name}`", getattr(self, name))
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f"`decimal_mark` must be '.' or ',', not {self.decimal_mark!r}")
        if not isinstance(self.columns, str | None):
            raise InputError(f'`columns` must be a string such as "x=PosX,y=PosY", not {self.columns!r}')
