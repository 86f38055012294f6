"""Bring two dates, and what comes with them, onto one grid."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError

from changeboard.errors import ImageryError
from changeboard.imagery.opening import Georeference
from changeboard.types.geometry import Box

_LEAST_OVERLAP, _SAME_PLACE = 32, 0.1


@dataclass(frozen=True)
class Grid:
    path: Path
    """The file that it is, or comes from."""
    bounds: Box
    georeference: Georeference | None

    @property
    def size(self) -> str:
        return f"{self.bounds.width} x {self.bounds.height} px"

    @property
    def profile(self) -> dict[str, Any]:
        """As rasterio takes it."""
        size, placed = {"width": self.bounds.width, "height": self.bounds.height}, self.georeference
        return {**size, "crs": placed.crs, "transform": placed.affine} if placed else size

    def at(self, window: Box) -> "Grid":
        return Grid(self.path, window.relative_to(window), self.georeference and self.georeference.at(window))


def common_grid(before: Grid, after: Grid) -> Grid:
    """The overlap, in the before image's CRS, at the coarser resolution: finer detail on one date would be a change."""
    if not (before.georeference and after.georeference):
        if before.bounds != after.bounds:
            raise ImageryError(
                f"{after.path} is {after.size} but {before.path} is {before.size}. "
                "Georeference both, or resample them to one size."
            )
        return Grid(before.path, before.bounds, before.georeference or after.georeference)
    if same_grid(before, after):
        return before
    low, high = _extent_in(after, before)
    size = np.array([before.bounds.width, before.bounds.height])
    start, end = np.ceil(np.maximum(low, 0) - _SAME_PLACE), np.floor(np.minimum(high, size) + _SAME_PLACE)
    if (end - start).min() > 0:
        x, y = ((start + end) // 2).astype(int).tolist()
        corners = _moved(before, [(x, y), (x + 1, y), (x, y + 1)], after)
        coarser = 1 / math.sqrt(abs(np.linalg.det(corners[1:] - corners[0])))
        scale = round(coarser, 6) if coarser > 1.05 else 1
        width, height = ((end - start) / scale + 1e-3).astype(int).tolist()
        if min(width, height) >= _LEAST_OVERLAP:
            placed = before.georeference.through(Affine.translation(*start) @ Affine.scale(scale))
            return Grid(before.path, Box(0, 0, width, height), placed)
    raise ImageryError(
        f"{before.path} and {after.path} overlap by less than {_LEAST_OVERLAP} px. Pair images of the same ground."
    )


def same_grid(one: Grid, other: Grid) -> bool:
    return one.bounds == other.bounds and whole_offset(one, other) == (0, 0)


def source_window(target: Grid, source: Grid) -> Box:
    """The part of the source from which the target's pixels are interpolated."""
    low, high = _extent_in(target, source)
    margin = 2 + math.ceil((high - low).max() / max(target.bounds.width, target.bounds.height))
    return Box(*map(int, low), *map(math.ceil, high - low)).padded(margin).clipped(source.bounds)


def whole_offset(origin: Grid, other: Grid) -> tuple[int, int] | None:
    """Where one grid's first pixel is in the other, if they differ by whole pixels alone."""
    if not (origin.georeference and other.georeference):
        return 0, 0
    corners = np.array([(x, y) for x in (0, origin.bounds.width) for y in (0, origin.bounds.height)])
    moves = _moved(origin, corners, other) - corners
    whole = moves[0].round()
    return (int(whole[0]), int(whole[1])) if np.abs(moves - whole).max() < _SAME_PLACE else None


def _extent_in(origin: Grid, other: Grid) -> tuple[NDArray[Any], NDArray[Any]]:
    xs, ys = np.meshgrid(np.linspace(0, origin.bounds.width, 9), np.linspace(0, origin.bounds.height, 9))
    points = _moved(origin, np.column_stack([xs.ravel(), ys.ravel()]), other)
    return points.min(axis=0), points.max(axis=0)


def _moved(origin: Grid, points: Any, other: Grid) -> NDArray[np.float64]:
    """Pixel coordinates of one grid, in another's."""
    source, target = origin.georeference, other.georeference
    if not (source and target):
        return np.asarray(points, dtype=float)
    xs, ys = zip(*(source.affine @ (x, y) for x, y in points), strict=True)
    with suppress(CRSError, CPLE_BaseError):
        if source.crs != target.crs:
            xs, ys = warp.transform(source.crs, target.crs, xs, ys)
        moved = np.array([~target.affine @ point for point in zip(xs, ys, strict=True)])
        if np.isfinite(moved).all():
            return moved
    raise ImageryError(
        f"{origin.path} cannot be placed in the CRS of {other.path}. Check that both have the right one."
    )
