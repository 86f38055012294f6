"""The pixels of each class in each cell, and what the 30-pixel rules make of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from changeboard.landcover.chessboard.answers import LABELS, PIXEL_M2, UNLABELLED
from changeboard.language.grid import CELLS, MIN_CELL_PIXELS, cell_boxes
from changeboard.types.geometry import Box, Mask, Pixels

# The paper's 30 pixels as an area, so that a finer or coarser map of the same ground gives the same answers.
MIN_M2 = MIN_CELL_PIXELS * PIXEL_M2


@dataclass(frozen=True, eq=False)
class CellTable:
    pixels: NDArray[np.int64]
    """(cell, label), in the order of CELLS."""
    pixel_m2: float = PIXEL_M2

    @classmethod
    def of(cls, labels: Pixels, pixel_m2: float = PIXEL_M2) -> Self:
        counts = np.bincount((_cell_offsets(*labels.shape) + labels).ravel(), minlength=len(CELLS) * LABELS)
        return cls(counts.reshape(len(CELLS), LABELS), pixel_m2)

    def hiding(self, cells: Collection[str]) -> Self:
        """The same map with these cells unlabelled."""
        pixels, hidden = self.pixels.copy(), [cell in cells for cell in CELLS]
        pixels[hidden] = 0
        pixels[hidden, UNLABELLED] = self.pixels[hidden].sum(axis=1)
        return replace(self, pixels=pixels)

    @cached_property
    def totals(self) -> NDArray[np.int64]:
        """Each class's pixels in the whole map, or 0 if they are too few for it to be present."""
        totals = self.pixels[:, :UNLABELLED].sum(axis=0)
        return np.where(self._enough(totals), totals, 0)

    @cached_property
    def holds(self) -> Mask:
        """(cell, class): whether the class is present in the cell."""
        return self._enough(self.pixels[:, :UNLABELLED])

    @property
    def present(self) -> list[int]:
        return [int(index) for index in np.flatnonzero(self.totals)]

    @property
    def whole_m2(self) -> float:
        return int(self.pixels.sum()) * self.pixel_m2

    def area(self, classes: Collection[int]) -> float:
        return int(self.totals[list(classes)].sum()) * self.pixel_m2

    def cells(self, classes: Collection[int]) -> tuple[str, ...]:
        return tuple(CELLS[index] for index in np.flatnonzero(self.holds[:, list(classes)].any(axis=1)))

    def _enough(self, pixels: NDArray[np.int64]) -> Mask:
        return pixels * self.pixel_m2 >= MIN_M2 - 1e-3


@lru_cache(4)
def _cell_offsets(height: int, width: int) -> NDArray[np.int16]:
    offsets = np.zeros((height, width), dtype=np.int16)
    for index, box in enumerate(cell_boxes(Box(0, 0, width, height)).values()):
        offsets[box.slices] = index * LABELS
    return offsets
