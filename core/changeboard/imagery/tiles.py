"""Overlapping tiles, and the blend that hides their seams."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image
from scipy import sparse

from changeboard.imagery.raster import Raster
from changeboard.types.geometry import Box, Floats, Footprint, Pixels


def tile_grid(bounds: Box, *, size: int, overlap: int, align: int = 1) -> list[Box]:
    """The fewest evenly spread tiles that cover `bounds`, at multiples of `align`.

    A tile reaches past the edge only where the image is smaller than a tile or no multiple of `align`.
    """

    def starts(length: int) -> list[int]:
        slack = math.ceil((length - size) / align)
        if slack <= 0:
            return [0]
        steps = math.ceil(slack * align / (size - overlap))
        return [round(step * slack / steps) * align for step in range(steps + 1)]

    return [Box(x, y, size, size) for y in starts(bounds.height) for x in starts(bounds.width)]


def read_tile(image: Raster, tile: Box) -> Pixels:
    """A tile's pixels, mirrored where it reaches past the right or bottom edge."""
    inside = tile.clipped(image.bounds)
    padding = ((0, tile.height - inside.height), (0, tile.width - inside.width), (0, 0))
    return np.pad(image.pixels[inside.slices], padding, mode="symmetric")


def blend(tiles: Iterable[tuple[Box, Floats]], window: Box, *, fade: int) -> Floats:
    """Average (row, column, channel) tiles over a window that they cover.

    Each tile's weight falls to zero over `fade` cells towards its edges.
    """
    total: Floats | None = None
    weights = np.zeros((window.height, window.width, 1), dtype=np.float32)
    for box, values in tiles:
        if total is None:
            total = np.zeros((window.height, window.width, values.shape[-1]), dtype=np.float32)
        shared = box.clipped(window)
        source, target = shared.relative_to(box).slices, shared.relative_to(window).slices
        weight = np.outer(_ramp(box.height, fade), _ramp(box.width, fade))[source][..., None]
        total[target] += values[source] * weight
        weights[target] += weight
    if total is None:
        raise ValueError(f"No tile covers {window}")
    return np.asarray(total / weights, dtype=np.float32)


def _ramp(length: int, fade: int) -> Floats:
    centres = np.arange(length, dtype=np.float32) + 0.5
    return np.asarray(np.minimum(np.minimum(centres, length - centres), fade), dtype=np.float32)


def coarsened(box: Box, stride: int) -> Box:
    """The cells of `stride` pixels that a box touches."""
    x, y = box.x // stride, box.y // stride
    return Box(x, y, math.ceil(box.right / stride) - x, math.ceil(box.bottom / stride) - y)


def mean_over(values: Floats, stride: int, cells: Box, footprints: Sequence[Footprint]) -> Floats:
    """(footprint, channel): the means of (row, column, channel) values on these cells of `stride` pixels."""
    under = []
    for footprint in footprints:
        rows, columns = np.nonzero(footprint.mask)
        rows, columns = (rows + footprint.box.y) // stride, (columns + footprint.box.x) // stride
        under.append((rows - cells.y) * cells.width + columns - cells.x)
    areas = np.array(list(map(len, under)))
    owners = np.repeat(np.arange(len(under)), areas)
    counts = sparse.csr_array(
        (np.ones(len(owners), np.float32), (owners, np.concatenate(under))),
        (len(under), cells.width * cells.height),
    )
    return np.asarray(counts @ values.reshape(counts.shape[1], -1) / areas[:, None], dtype=np.float32)


def upsampled(cells: Floats, stride: int, bounds: Box) -> Floats:
    """A map of cells, interpolated to the pixels of the image that it covers."""
    size = (cells.shape[1] * stride, cells.shape[0] * stride)
    image = Image.fromarray(np.ascontiguousarray(cells, dtype=np.float32))
    return np.array(image.resize(size, Image.Resampling.BILINEAR), dtype=np.float32)[bounds.slices]
