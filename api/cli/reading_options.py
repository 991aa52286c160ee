"""The flags that say how to read tracks and images, shared by `segment` and `figures`."""

import argparse
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

lazy from diffmodes.readers.options import ReadingOptions
lazy from diffmodes.segment.pipeline.limits import require_positive


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `ReadingOptions`, and those of the background image, to `parser`."""
    add = parser.add_argument_group("reading tracks").add_argument
    add("--dt", type=float, metavar="S", help="seconds per frame, in place of the file's")
    add("--pixel-size", type=float, metavar="UM", help="µm per unit of the file (1 if it is in µm but does not say so)")
    add("--z-size", type=float, metavar="UM", help="µm per unit of z, if z counts slices or has a unit of its own")
    add("--recalibrate", action="store_true", help="allow --pixel-size on a file that declares a physical unit")
    add("--columns", help='what the columns are: "track,frame,x,y" in order (_ skips one), or "x=PosX,y=4,movie=dish"')
    add(
        "--decimal-mark", choices=(".", ","), metavar="MARK", help="'.' or ',', if a number such as 20,013 is ambiguous"
    )
    add("--image", type=Path, metavar="FILE", help="a PNG or TIFF to draw the tracks on")
    add("--image-pixel-size", type=float, metavar="UM", help="its µm per pixel, if neither file says")


def get_reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Validate the reading flags, and return them as keyword arguments for `read_tracks`."""
    require_positive("`image_pixel_size`", args.image_pixel_size)
    return asdict(ReadingOptions(**{field.name: getattr(args, field.name) for field in fields(ReadingOptions)}))
