"""Fit a change head to partly labelled blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from changeboard.models.backbone import STRIDE
from changeboard.models.head import OUTPUT_STRIDE, ChangeHead, DateView
from changeboard.models.memory import within_memory
from changeboard.progress import Progress
from changeboard.train.loop import fit

CROP_CELLS = 12
_STEPS, _BATCH = 600, 24
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.05
_SAME_DATE_SHARE = 0.08
_FINER = STRIDE // OUTPUT_STRIDE
# Crops are centred on the class, on what the segmenter mistakes for it, and on anything else.
_MIX = (0.5, 0.3, 0.2)


@dataclass(frozen=True, eq=False)
class TrainingBlock:
    """One block in one order of its dates. `target` and `weight` are for every second pixel."""

    seen: DateView
    other: DateView
    target: torch.Tensor
    weight: torch.Tensor


@within_memory()
def train_head(blocks: Sequence[TrainingBlock], *, seed: int, progress: Progress) -> ChangeHead:
    """Fit a new head to random crops of the blocks. On one machine, a seed gives the same weights bit for bit."""
    random = np.random.default_rng(seed)
    sample = torch.cat([block.seen.coarse[::4, ::4].flatten(0, 1) for block in blocks]).float()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head = ChangeHead(sample.mean(dim=0), sample.std(dim=0) + 1e-2)
        optimiser = torch.optim.AdamW(head.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=_STEPS)
        centres = _centres(blocks, random).reshape(_STEPS, _BATCH, 3)

        def forward(step: int, share: float) -> tuple[torch.Tensor, int]:
            if step % 25 == 0:
                progress("Fitting the head", step, _STEPS)
            if step:
                schedule.step()
            crops = [_crop(blocks[index], row, column, random) for index, row, column in centres[step]]
            seen, other, fine, target, weight = (torch.stack(parts) for parts in zip(*crops, strict=True))
            return _loss(head(seen, other, fine), target.float(), weight.float()), _BATCH

        fit(head, optimiser, forward, steps=_STEPS)
    return head.eval()


def _loss(logits: torch.Tensor, target: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    predicted = logits.sigmoid()
    dice = 2 * (predicted * target * weight).sum() / (((predicted + target) * weight).sum() + 1)
    return functional.binary_cross_entropy_with_logits(logits, target, weight) + 1 - dice


def _centres(blocks: Sequence[TrainingBlock], random: np.random.Generator) -> np.ndarray:
    """(block, row, column) of the cell at the centre of each crop."""
    kinds, places = [], []
    for index, block in enumerate(blocks):
        shares = torch.stack([block.target, 1 - block.target]).float() * block.weight
        positive, negative = functional.avg_pool2d(shares, _FINER)
        kinds.append(torch.stack([positive, negative * block.seen.coarse[..., -1] ** 2, negative]).flatten(1))
        rows, columns = np.indices(positive.shape).reshape(2, -1)
        places.append(np.stack([np.full_like(rows, index), rows, columns], axis=1))
    masses = torch.cat(kinds, dim=1).double().numpy()
    chances = np.array(_MIX) @ (masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-9))
    return np.concatenate(places)[random.choice(len(chances), _STEPS * _BATCH, p=chances / chances.sum())]


def _crop(block: TrainingBlock, row: int, column: int, random: np.random.Generator) -> list[torch.Tensor]:
    top, left = (
        int(np.clip(centre - random.integers(2, CROP_CELLS - 2), 0, length - CROP_CELLS))
        for centre, length in zip((row, column), block.seen.coarse.shape, strict=False)
    )

    def cut(values: torch.Tensor, scale: int) -> torch.Tensor:
        return values[top * scale : (top + CROP_CELLS) * scale, left * scale : (left + CROP_CELLS) * scale]

    seen, other, fine = (cut(block.seen.coarse, 1), cut(block.other.coarse, 1), cut(block.seen.fine, 2))
    target, weight = cut(block.target, _FINER), cut(block.weight, _FINER)
    if random.random() < _SAME_DATE_SHARE:
        other, target, weight = seen, torch.zeros_like(target), torch.ones_like(weight)
    flipped = [axis for axis in (0, 1) if random.random() < 0.5]
    return [part.flip(flipped) for part in (seen, other, fine, target, weight)]
