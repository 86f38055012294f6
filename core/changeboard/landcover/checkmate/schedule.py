"""Put a network through the training loop as a recipe says: its batches, its optimiser and its learning rate."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from changeboard.errors import DatasetError
from changeboard.landcover.checkmate.trained import Recipe
from changeboard.progress import Progress
from changeboard.train.loop import Checkpoint, TrainingState, fit

_WARM_UP = 0.05
_BATCHES_SORTED_TOGETHER = 40


@dataclass(frozen=True, eq=False)
class TrainingSetup:
    network: nn.Module
    lengths: Sequence[int]
    """For each example; like lengths are batched together, so that little is padding."""
    loss: Callable[[NDArray[np.intp]], torch.Tensor]
    new_parts: Sequence[nn.Module] = ()
    """Heads without pretrained weights, which under a decaying schedule learn ten times as fast."""
    notes: Sequence[str] = ()
    pretrained: Sequence[str] = ()
    """The labels of the weights that the network starts from."""


def follow_recipe(
    task: TrainingSetup, recipe: Recipe, path: Path, progress: Progress, *, overwrite: bool
) -> TrainingState:
    """Go on from the checkpoint at `path`, if there is one. With `overwrite`, one that does not fit is ignored."""
    count, size = len(task.lengths), recipe.batch_size
    optimiser, per_epoch = _optimiser(task, recipe), math.ceil(count / size)
    checkpoint, state = Checkpoint(path, f"{recipe.model_dump_json()} {count}"), None
    if path.exists():
        with suppress(DatasetError) if overwrite else nullcontext():
            state = checkpoint.restore(task.network, optimiser)

    @lru_cache(1)
    def batches(epoch: int) -> list[NDArray[np.intp]]:
        random = np.random.default_rng([recipe.seed, epoch])
        order, chunks = random.permutation(count), np.arange(count) // (size * _BATCHES_SORTED_TOGETHER)
        order = order[np.lexsort((np.asarray(task.lengths)[order], chunks))]
        parts = np.split(order, range(size, count, size))
        return [parts[index] for index in random.permutation(per_epoch)]

    def forward(step: int, share: float) -> tuple[torch.Tensor, int]:
        progress(f"Training {recipe.kind}, percent", int(100 * share), 100)
        torch.manual_seed(recipe.seed * 1_000_003 + step)  # a resumed run goes as an unbroken one
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * (min((share + 1e-3) / _WARM_UP, 1 - share) if recipe.decay else 1)
        loss = task.loss(batch := batches(step // per_epoch)[step % per_epoch])
        if not loss.isfinite():
            raise DatasetError(
                "The training diverged. Start again with --overwrite and a lower --learning-rate."
            )
        return loss, len(batch)

    return fit(
        task.network,
        optimiser,
        forward,
        steps=per_epoch * recipe.epochs,
        minutes=recipe.minutes,
        max_norm=1.0,
        checkpoint=checkpoint,
        state=state,
    )


def _optimiser(task: TrainingSetup, recipe: Recipe) -> torch.optim.Optimizer:
    new = [parameter for part in task.new_parts for parameter in part.parameters()]
    rest = [p for p in task.network.parameters() if p.requires_grad and not any(p is other for other in new)]
    rate = recipe.learning_rate
    groups = [{"params": rest, "peak": rate}, {"params": new, "peak": rate * (10 if recipe.decay else 1)}]
    return torch.optim.AdamW(groups, fused=True)
