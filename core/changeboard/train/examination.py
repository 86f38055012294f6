"""Hold a detector's final regions against the labels of ground that it did not learn from."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from changeboard.detect.regions import mean_within
from changeboard.imagery.tiles import coarsened
from changeboard.train.labels import Labels
from changeboard.types.geometry import Box, Footprint, Mask, paint
from changeboard.types.regions import Proposal

DRAWS, _SURE, _TOLERANCE = 7, 0.25, 3
_ALONE = 0.9


def held_back(scene: str, box: Box, side: int, draw: int = 0) -> Mask:
    """A seventh of a scene's squares of that side. Each `draw` gives others."""
    squares = coarsened(box, side)
    rows = (
        (f"{scene} {x} {y}" for x in range(squares.x, squares.right))
        for y in range(squares.y, squares.bottom)
    )
    chosen = np.array([[zlib.crc32(name.encode()) % DRAWS == draw for name in row] for row in rows])
    return chosen.repeat(side, 0).repeat(side, 1)[box.relative_to(squares.scaled(side)).slices]


@dataclass(frozen=True)
class Marks:
    """Pixels, which add up over windows."""

    found: int = 0
    invented: int = 0
    missed: int = 0

    def __add__(self, other: "Marks") -> "Marks":
        return Marks(self.found + other.found, self.invented + other.invented, self.missed + other.missed)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(2 * self.found + self.invented + self.missed, 1)


@dataclass(frozen=True)
class Result:
    """Of one class: the marks of the present proposals, of the regions that would replace them, and of the detector
    alone, as on a new pair, where it has no earlier outlines to keep."""

    before: Marks = Marks()
    after: Marks = Marks()
    alone: Marks = Marks()

    def __add__(self, other: "Result") -> "Result":
        return Result(self.before + other.before, self.after + other.after, self.alone + other.alone)

    @property
    def passed(self) -> bool:
        """The labels have the present proposals' outlines, so a detector alone gets some allowance."""
        return self.before.f1 <= self.after.f1 > 0 and self.alone.f1 >= _ALONE * self.before.f1


def with_confirmed(labels: Labels, footprints: Sequence[Footprint]) -> Labels:
    estimate = labels.estimate.copy()
    estimate[paint(footprints, Box(0, 0, *estimate.shape[::-1]))] = 1
    return Labels(estimate, labels.direction)


def unexplained(proposals: Sequence[Proposal], labels: Labels, ground: Mask) -> list[Proposal]:
    """Those on this ground that the labels do not take for a change."""
    changed = labels.estimate >= 1 - _SURE
    return [
        p for p in proposals if mean_within(ground, p.footprint) and mean_within(changed, p.footprint) < _SURE
    ]


def examine(footprints: Sequence[Footprint], labels: Labels, ground: Mask, *, exact: bool) -> Marks:
    """Labels that are not `exact` have the edges of whatever proposed them, so their edges are left out."""
    changed, unchanged = labels.estimate >= 1 - _SURE, labels.estimate <= _SURE
    if not exact:
        side = 2 * _TOLERANCE + 1
        ground = ground & (ndimage.maximum_filter(changed, side) == ndimage.minimum_filter(changed, side))
    claimed = paint(footprints, Box(0, 0, *ground.shape[::-1]))
    parts = (changed & claimed, unchanged & claimed, changed & ~claimed)
    return Marks(*(int(np.count_nonzero(part & ground)) for part in parts))
