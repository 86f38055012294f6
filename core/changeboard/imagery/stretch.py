"""From stored values to 8-bit colours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from changeboard.imagery.bands import Source, Values
from changeboard.imagery.geometry import Mask, Pixels
from changeboard.imagery.opening import blocks_of

_PERCENTILES = (1, 99)
_SAMPLE_SIDE = 1024
# What 255 becomes when an 8-bit image is saved in a deeper type.
_FULL_SCALES = (255, 1, 65535, 65280, 4095, 4080, 10000)
_ALIKE, _COLLAR_SIDE, _LEAST_COLLAR = 2.0, 15, 0.002


@dataclass(frozen=True)
class Stretch:
    """Each band has its own black, which takes out haze; the span is shared, which keeps the colours' balance."""

    black: tuple[float, ...] = (0,)
    span: float = 255

    def colours(self, values: Values) -> Pixels:
        """As (row, column, RGB), with invalid pixels black."""
        bands, valid = values
        if self != Stretch() or bands.dtype != np.uint8:
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = (bands - np.array(self.black, dtype=np.float32)[:, None, None]) * np.float32(
                    255 / self.span
                )
            bands = np.nan_to_num(scaled).clip(0, 255) + 0.5
        pixels = np.zeros((*valid.shape, 3), dtype=np.uint8)
        np.copyto(pixels, np.moveaxis(bands, 0, -1), casting="unsafe", where=valid[..., None])
        return pixels


@dataclass(frozen=True, eq=False)
class Survey:
    sample: NDArray[Any]
    """Valid values, as (band, pixel)."""
    has_collar: bool


def survey(source: Source) -> Survey:
    """Reads every pixel, so a truncated file fails here."""
    step = math.ceil(max(source.bounds.width, source.bounds.height) / _SAMPLE_SIDE)
    samples, blank = [], 0
    with source.reading() as read:
        for block in blocks_of(source.bounds):
            bands, valid = values = read(block)
            border = collar(values)
            blank += int(border.sum())
            samples.append(bands[:, ::step, ::step][:, (valid & ~border)[::step, ::step]])
    return Survey(
        np.concatenate(samples, axis=1), blank > _LEAST_COLLAR * source.bounds.width * source.bounds.height
    )


def collar(values: Values) -> Mask:
    """Solid zeros that no tag calls nodata. No shadow is that black over so many pixels."""
    zero = values[1] & ~values[0].any(axis=0)
    if np.count_nonzero(zero) < _COLLAR_SIDE**2:
        return np.zeros_like(zero)
    solid = ndimage.minimum_filter(zero, _COLLAR_SIDE)
    return np.asarray(ndimage.binary_propagation(solid, mask=zero) if solid.any() else solid)


def stretches(samples: Sequence[NDArray[Any]]) -> list[Stretch]:
    """Dates on one scale share a stretch, so that equal values stay equal whatever else has changed."""
    exact = [_undoing(sample) for sample in samples]
    if not any(exact) and len({len(sample) for sample in samples}) == 1:
        levels = [np.percentile(sample, 50) for sample in samples]
        if max(levels) <= _ALIKE * min(levels):
            return [_by_percentile(np.concatenate(samples, axis=1))] * len(samples)
    return [found or _by_percentile(sample) for found, sample in zip(exact, samples, strict=True)]


def _undoing(sample: NDArray[Any]) -> Stretch | None:
    """For values that are 8-bit ones, perhaps multiplied."""
    if sample.dtype == np.uint8 or not sample.size:
        return Stretch()
    values = np.unique(sample).astype(float)
    for full in _FULL_SCALES if len(values) <= 256 and values[0] >= 0 else ():
        levels = values * 255 / full
        if 32 < levels[-1] < 255.01 and np.abs(levels - levels.round()).max() < (
            0.07 if full > 255 else 0.002
        ):
            return Stretch((0,), full)
    return None


def _by_percentile(sample: NDArray[Any]) -> Stretch:
    black, white = np.percentile(sample.astype(float), _PERCENTILES, axis=1)
    return Stretch(tuple(black.tolist()), max(float((white - black).max()), 1e-12))
