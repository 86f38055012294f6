"""The colour of a footprint, which the backbone's features nearly ignore and which tells water from land."""

from collections.abc import Sequence

import numpy as np
from skimage.color import rgb2lab

from changeboard.imagery.window import Window
from changeboard.types.geometry import Floats, Footprint, Pixels

MOMENTS = 4
_SAMPLED = 4096


def moments(pixels: Pixels) -> Floats:
    """From (..., RGB) to (..., 4): CIELAB and the square of its lightness, whose means give colour and contrast."""
    lab = rgb2lab(pixels.astype(np.float32) / 255)
    return np.concatenate([lab, lab[..., :1] ** 2], axis=-1, dtype=np.float32)


def colours_of(window: Window, footprints: Sequence[Footprint]) -> Floats:
    """The mean moments, as (footprint, date, 4)."""

    def of(footprint: Footprint) -> Floats:
        step = 1 + footprint.area // _SAMPLED
        dates = [
            image.pixels[footprint.box.slices][footprint.mask][::step]
            for image in (window.before, window.after)
        ]
        return np.asarray(moments(np.stack(dates)).mean(axis=1))

    return np.array(list(map(of, footprints)), dtype=np.float32).reshape(-1, 2, MOMENTS)
