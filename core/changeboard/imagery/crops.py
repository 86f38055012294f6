"""Crops around regions, for models and for people."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from changeboard.imagery.raster import RasterFile
from changeboard.types.geometry import Box, Footprint, Pixels

OUTLINE_COLOUR = (255, 221, 0)
_MIN_SIDE, _LARGEST_READ = 48, 2048


def context_window(box: Box, bounds: Box) -> Box:
    """A square that pads a box by half its size on each side, as the paper's crops do."""
    return box.square_around(max(2 * max(box.width, box.height), _MIN_SIDE), bounds)


def outlined_crop(image: RasterFile, footprint: Footprint, size: int) -> Pixels:
    """The context of a footprint as a square of `size` pixels, with a line just outside the footprint."""
    window = context_window(footprint.box, image.bounds)
    picture = Image.fromarray(image.picture(window, _LARGEST_READ))
    pixels = np.array(picture.resize((size, size), Image.Resampling.LANCZOS))
    mask = Image.fromarray(footprint.within(window).astype(np.uint8) * 255)
    inside = np.array(mask.resize((size, size), Image.Resampling.BILINEAR)) > 127
    pixels[ndimage.binary_dilation(inside, iterations=max(1, size // 128)) & ~inside] = OUTLINE_COLOUR
    return pixels


def both_dates(images: Sequence[RasterFile], footprint: Footprint, size: int) -> Pixels:
    """The outlined crops side by side, before on the left."""
    return np.hstack([outlined_crop(image, footprint, size) for image in images])


def png_bytes(pixels: Pixels, *, compressed: bool = True) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format="PNG", compress_level=int(compressed))
    return buffer.getvalue()


def is_whole_png(path: Path) -> bool:
    """For cached pictures, which are made again if they are missing or damaged."""
    try:
        with Image.open(path) as image:
            image.verify()
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        return False
    return True
