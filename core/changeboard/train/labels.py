"""What is known of each pixel, from verdicts or from a reference mask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy import ndimage

from changeboard.imagery.window import Window, nearest
from changeboard.types.geometry import Box, Footprint, Mask, paint
from changeboard.types.regions import Direction

_RIM = 3


@dataclass(frozen=True, eq=False)
class Labels:
    """For one class and direction, as (row, column). A pixel that is in none of the three is unknown."""

    changed: Mask
    unchanged: Mask
    unproposed: Mask
    """Nothing was proposed there and nobody has looked, so it is likely unchanged."""

    def without(self, withheld: Mask) -> "Labels":
        return Labels(*(mask & ~withheld for mask in vars(self).values()))


@dataclass(frozen=True, eq=False)
class LabelledWindow:
    window: Window
    labels: Mapping[Direction, Labels]
    """For `appeared` and `disappeared`."""

    def scaled(self, scale: float) -> "LabelledWindow":
        window = self.window.scaled(scale)
        masks = {
            way: [nearest(mask, window.bounds) for mask in vars(found).values()]
            for way, found in self.labels.items()
        }
        return LabelledWindow(
            window, {way: Labels(*found).without(~window.valid) for way, found in masks.items()}
        )


class Mark(Enum):
    RIGHT = auto()
    WRONG = auto()
    UNKNOWN = auto()


def labels_from_marks(marks: Sequence[tuple[Footprint, Mark]], bounds: Box) -> Labels:
    """A rim around each right outline, and the gaps between them, count as unchanged."""
    marked = {kind: [footprint for footprint, mark in marks if mark is kind] for kind in Mark}
    numbers = np.zeros((bounds.height, bounds.width), dtype=np.int32)
    for number, footprint in enumerate(marked[Mark.RIGHT], start=1):
        numbers[footprint.box.slices][footprint.mask] = number
    right, doubtful = numbers > 0, paint(marked[Mark.UNKNOWN], bounds)
    lowest = ndimage.minimum_filter(np.where(right, numbers, len(marks) + 1), size=5)
    changed = right & (ndimage.maximum_filter(numbers, size=5) == lowest)
    known = (
        ndimage.maximum_filter(right, size=2 * _RIM + 1) & ~doubtful
        | right
        | paint(marked[Mark.WRONG], bounds)
    )
    return Labels(changed, known & ~changed, ~known & ~doubtful)
