"""Boxes and footprints in pixel coordinates: x runs right and y runs down from the top left corner."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from changeboard.errors import ChangeboardError

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows, then columns."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def shifted(self, dx: int, dy: int) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def scaled(self, factor: int) -> "Box":
        return Box(self.x * factor, self.y * factor, self.width * factor, self.height * factor)

    def relative_to(self, outer: "Box") -> "Box":
        return self.shifted(-outer.x, -outer.y)

    def padded(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def intersection(self, other: "Box") -> "Box | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(x, y, right - x, bottom - y) if right > x and bottom > y else None

    def clipped(self, bounds: "Box") -> "Box":
        """The part inside `bounds`, which must not be empty."""
        inside = self.intersection(bounds)
        if inside is None:
            raise ValueError(f"{self} lies outside {bounds}")
        return inside

    def square_around(self, side: int, bounds: "Box") -> "Box":
        """A square on this box's centre, moved and if need be cut to stay within `bounds`."""
        width, height = min(side, bounds.width), min(side, bounds.height)
        x = min(max(self.x + (self.width - width) // 2, bounds.x), bounds.right - width)
        y = min(max(self.y + (self.height - height) // 2, bounds.y), bounds.bottom - height)
        return Box(x, y, width, height)


def enclosing(boxes: Sequence[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(x, y, max(box.right for box in boxes) - x, max(box.bottom for box in boxes) - y)


@dataclass(frozen=True, eq=False)
class Footprint:
    """A non-empty set of pixels: a tight box and the mask within it."""

    box: Box
    mask: Mask

    @classmethod
    def of(cls, mask: Mask, *, x: int = 0, y: int = 0) -> Self:
        """The footprint of a non-empty mask whose top left pixel is at (x, y)."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            raise ChangeboardError("A footprint needs at least one pixel. Leave out empty masks.")
        left, top = int(columns[0]), int(rows[0])
        box = Box(left, top, int(columns[-1]) - left + 1, int(rows[-1]) - top + 1)
        return cls(box.shifted(x, y), mask[box.slices].copy())

    @classmethod
    def filling(cls, box: Box) -> Self:
        return cls(box, np.ones((box.height, box.width), dtype=bool))

    @classmethod
    def unpack(cls, box: Box, packed: bytes) -> Self:
        bits = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8), count=box.width * box.height)
        return cls(box, bits.reshape(box.height, box.width).astype(bool))

    def pack(self) -> bytes:
        return zlib.compress(np.packbits(self.mask).tobytes())

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def shifted(self, dx: int, dy: int) -> "Footprint":
        return Footprint(self.box.shifted(dx, dy), self.mask)

    def within(self, window: Box) -> Mask:
        """This footprint as a mask of the window's size."""
        return paint([self], window)

    def cut_to(self, window: Box) -> "Footprint":
        """Its part in a window, which must not be empty."""
        shared = self.box.clipped(window)
        return self if shared == self.box else Footprint.of(self.within(shared), x=shared.x, y=shared.y)

    def overlap(self, other: "Footprint") -> int:
        """The number of pixels in both."""
        shared = self.box.intersection(other.box)
        return int(np.count_nonzero(self.within(shared) & other.within(shared))) if shared else 0

    def iou(self, other: "Footprint") -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def share_in(self, others: Sequence["Footprint"]) -> float:
        """The share of this footprint that lies in any of the others."""
        return np.count_nonzero(paint(others, self.box) & self.mask) / self.area


def paint(footprints: Sequence[Footprint], window: Box) -> Mask:
    """The union of the footprints, as a mask of the window's size."""
    mask = np.zeros((window.height, window.width), dtype=bool)
    for footprint in footprints:
        if shared := footprint.box.intersection(window):
            part = footprint.mask[shared.relative_to(footprint.box).slices]
            mask[shared.relative_to(window).slices] |= part
    return mask
