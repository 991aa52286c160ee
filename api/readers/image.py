"""The user's microscope image, and the size of its pixels."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from diffmodes.figures.plots.track_plots import BackgroundImage
from diffmodes.readers.units import MICROMETRES, get_unit_size
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.limits import require_positive

MAX_SIDE = 1600  # pixels; larger images are binned for display
CONTRAST_PERCENTILES = (0.1, 99.9)


def read_image(path: str | Path, calibration: dict[str, Any], pixel_size: float | None = None) -> BackgroundImage:
    """Read a PNG or TIFF (the first frame of a stack), and stretch its contrast.

    `pixel_size` is in the tracks' length unit. By default it is that of an ImageJ TIFF, else the `image_pixel` of
    the tracks' `calibration`.
    """
    require_positive("`image_pixel_size`", pixel_size)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            pixels = _decode_pixels(image)
            imagej_size = _read_imagej_pixel_size(image) if calibration["length_unit"] == "µm" else None
    except Exception as error:  # image decoders raise many types
        raise InputError(f"{path}: cannot read this as a PNG or TIFF image ({error})") from None
    own_width, own_height = imagej_size or (None, None)
    width = pixel_size or own_width or calibration["image_pixel"]
    if not width:
        raise InputError(
            f"{path}: the tracks are in µm, but neither file has the pixel size of this image; give `image_pixel_size`"
        )
    aspect_ratio = own_height / own_width if own_height and own_width else 1.0
    binned, binning = _bin_pixels(pixels)
    rgb = np.broadcast_to(_stretch_contrast(binned), (*binned.shape[:2], 3))
    return BackgroundImage(rgb, width, binning, aspect_ratio)


def _decode_pixels(image: Image.Image) -> np.ndarray:
    """Return (rows, columns, 1 or 3) values. 16-bit and 32-bit images keep their range, which RGB would clip."""
    is_high_depth = image.mode.startswith(("I", "F"))
    return np.atleast_3d(np.asarray(image if is_high_depth else image.convert("RGB")))


def _bin_pixels(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """Average square blocks so that no side exceeds MAX_SIDE. Return the result and the side of a block."""
    height, width = pixels.shape[:2]
    binning = min(-(-max(height, width) // MAX_SIDE), height, width)
    row_count = height // binning
    column_count = width // binning
    cropped = pixels[: row_count * binning, : column_count * binning]
    blocks = cropped.reshape(row_count, binning, column_count, binning, -1)
    with np.errstate(invalid="ignore"):
        return blocks.mean(axis=(1, 3), dtype=float), binning


def _stretch_contrast(pixels: np.ndarray) -> np.ndarray:
    """Map CONTRAST_PERCENTILES to 0 and 1. NaN, which ImageJ uses for masked pixels, becomes 0."""
    is_finite = np.isfinite(pixels)
    if not is_finite.any():
        return np.zeros_like(pixels)
    values = pixels[is_finite]
    low, high = np.percentile(values, CONTRAST_PERCENTILES)
    if high <= low:
        high = values.max()  # a few spots on a constant background
    stretched = (np.where(is_finite, pixels, low) - low) / (high - low or 1)
    return np.clip(stretched, 0, 1)


def _read_imagej_pixel_size(image: Image.Image) -> tuple[float, float] | None:
    """Return a pixel's width and height in µm. ImageJ writes pixels per unit, and "unit=micron" as the description."""
    tags = image.getexif()
    unit = re.search(r"^unit=([^\n\0]+)", str(tags.get(ExifTags.Base.ImageDescription, "")), re.MULTILINE)
    unit_size = get_unit_size(unit[1], MICROMETRES) if unit else None
    x_resolution = float(tags.get(ExifTags.Base.XResolution, 0))
    y_resolution = float(tags.get(ExifTags.Base.YResolution, x_resolution))
    if not (unit_size and x_resolution > 0 and y_resolution > 0):
        return None
    return unit_size / x_resolution, unit_size / y_resolution
