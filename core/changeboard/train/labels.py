"""Turn verdicts, or reference masks, into pixels that a head can learn from, with a part held back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from changeboard.detect.proposing import Proposer
from changeboard.detect.regions import BOTH_WAYS, ClassChange, mean_within
from changeboard.imagery.components import components
from changeboard.models.backbone import STRIDE, Backbone
from changeboard.models.head import OUTPUT_STRIDE, blocks, view_of
from changeboard.train.head_training import CROP_CELLS, TrainingBlock
from changeboard.types.geometry import Box, Footprint, Mask, paint
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction

_RIM = 3
_QUIET = 0.3


@dataclass(frozen=True, eq=False)
class Labels:
    """For one direction: the pixels that changed so, and the pixels of which anything is known."""

    target: Mask
    known: Mask


class Mark(Enum):
    RIGHT = auto()
    WRONG = auto()
    UNKNOWN = auto()


def labels_from_marks(
    change: ClassChange, direction: Direction, marks: Sequence[tuple[Footprint, Mark]]
) -> Labels:
    """A rim around each right outline, the gaps between them and the quiet rest of the pair count as unchanged."""
    marked = {kind: [footprint for footprint, mark in marks if mark is kind] for kind in Mark}
    numbers = np.zeros(change.before.shape, dtype=np.int32)
    for number, footprint in enumerate(marked[Mark.RIGHT], start=1):
        numbers[footprint.box.slices][footprint.mask] = number
    right = numbers > 0
    lowest = ndimage.minimum_filter(np.where(right, numbers, len(marks) + 1), size=5)
    apart = ndimage.maximum_filter(numbers, size=5) == lowest
    known = (change.gain(direction) < _QUIET) | ndimage.maximum_filter(right, size=2 * _RIM + 1)
    known &= ~paint(marked[Mark.UNKNOWN], change.bounds)
    return Labels(right & apart, known | right | paint(marked[Mark.WRONG], change.bounds))


def labels_from_mask(change: ClassChange, reference: Mask, known: Mask) -> dict[Direction, Labels]:
    """A mask has no direction, so each object takes that of the segmenter's probability."""
    rise = change.gain(Direction.APPEARED)
    appeared = paint([item for item in components(reference) if mean_within(rise, item) >= 0], change.bounds)
    return {
        Direction.APPEARED: Labels(appeared, known),
        Direction.DISAPPEARED: Labels(reference & ~appeared, known),
    }


def exercises_of(
    proposer: Proposer,
    backbone: Backbone,
    change: ClassChange,
    labels: Mapping[Direction, Labels],
    limit: int,
) -> list[TrainingBlock]:
    """From the `limit` blocks of a pair that hold most change."""
    changed = np.logical_or.reduce([found.target for found in labels.values()])
    large: Sequence[Box] = [b for b in blocks(change.bounds) if min(b.width, b.height) >= CROP_CELLS * STRIDE]
    exercises = []
    for block in sorted(large, key=lambda block: -int(changed[block.slices].sum()))[:limit]:
        views = {date: view_of(backbone, proposer.images[date], change.on(date), block) for date in DATES}
        for way in BOTH_WAYS:
            target, weight = (
                _halved(mask, block) for mask in (labels[way].target, labels[way].known & proposer.valid)
            )
            exercises.append(TrainingBlock(views[way.date], views[way.opposite.date], target, weight))
    return exercises


def _halved(mask: Mask, block: Box) -> torch.Tensor:
    inside = torch.from_numpy(mask[block.slices].astype(np.float32))
    whole = functional.pad(inside, (0, block.width - inside.shape[1], 0, block.height - inside.shape[0]))
    return functional.avg_pool2d(whole[None], OUTPUT_STRIDE)[0].half()
