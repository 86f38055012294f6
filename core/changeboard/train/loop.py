"""The one training loop, with checkpoints."""

import math
import pickle
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from changeboard.errors import DatasetError
from changeboard.files import replacing
from changeboard.landcover.checkmate.trained import Recipe
from changeboard.progress import Progress

_CHECKPOINT_SECONDS = 300
_WARM_UP = 0.05
_BATCHES_SORTED_TOGETHER = 40


@dataclass(frozen=True, eq=False)
class Training:
    network: nn.Module
    lengths: Sequence[int]
    """For each example; like lengths are batched together, so that little is padding."""
    loss: Callable[[NDArray[np.intp]], torch.Tensor]
    new_parts: Sequence[nn.Module] = ()
    """Heads without pretrained weights, which under a decaying schedule learn ten times as fast."""
    notes: list[str] = field(default_factory=list)
    pretrained: Sequence[str] = ()
    """The labels of the weights that the network starts from."""


@dataclass
class TrainingState:
    step: int = 0
    examples: int = 0
    seconds: float = 0.0


def fit(
    course: Training, recipe: Recipe, checkpoint: Path, progress: Progress, *, overwrite: bool
) -> TrainingState:
    """Go on from the checkpoint, which an interruption leaves. With `overwrite`, one that does not fit is ignored."""
    optimiser = _optimiser(course, recipe)
    standing = TrainingState()
    if checkpoint.exists():
        with suppress(DatasetError) if overwrite else nullcontext():
            standing = _restore(course, optimiser, recipe, checkpoint)
    per_epoch = math.ceil(len(course.lengths) / recipe.batch_size)
    steps, saved_at = per_epoch * recipe.epochs, standing.seconds
    batches: list[NDArray[np.intp]] = []

    def save() -> None:
        state = {"network": course.network.state_dict(), "optimiser": optimiser.state_dict()}
        with replacing(checkpoint) as partial:
            torch.save({**state, "standing": vars(standing), "recipe": _identity(course, recipe)}, partial)

    course.network.train()
    try:
        while (share := max(standing.step / steps, standing.seconds / 60 / (recipe.minutes or math.inf))) < 1:
            progress(f"Training {recipe.kind}, percent", int(100 * share), 100)
            started, (epoch, position) = time.monotonic(), divmod(standing.step, per_epoch)
            if not position or not batches:
                batches = _batches(
                    course.lengths, recipe.batch_size, np.random.default_rng([recipe.seed, epoch])
                )
            torch.manual_seed(
                recipe.seed * 1_000_003 + standing.step
            )  # a resumed run goes as an unbroken one
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * (
                    min((share + 1e-3) / _WARM_UP, 1 - share) if recipe.decay else 1
                )
            optimiser.zero_grad()
            loss = course.loss(batches[position])
            if not loss.isfinite():
                raise DatasetError(
                    "The training diverged. Start again with --overwrite and a lower --learning-rate."
                )
            loss.backward()
            nn.utils.clip_grad_norm_(course.network.parameters(), 1.0)
            optimiser.step()
            standing.step += 1
            standing.examples += len(batches[position])
            standing.seconds += time.monotonic() - started
            if standing.seconds - saved_at > _CHECKPOINT_SECONDS:
                save()
                saved_at = standing.seconds
    except KeyboardInterrupt:
        save()
        raise
    return standing


def _optimiser(course: Training, recipe: Recipe) -> torch.optim.Optimizer:
    new = [parameter for part in course.new_parts for parameter in part.parameters()]
    rest = [
        p for p in course.network.parameters() if p.requires_grad and not any(p is other for other in new)
    ]
    rate = recipe.learning_rate
    return torch.optim.AdamW(
        [{"params": rest, "peak": rate}, {"params": new, "peak": rate * (10 if recipe.decay else 1)}],
        fused=True,
    )


def _identity(course: Training, recipe: Recipe) -> str:
    return f"{recipe.model_dump_json()} {len(course.lengths)}"


def _restore(
    course: Training, optimiser: torch.optim.Optimizer, recipe: Recipe, checkpoint: Path
) -> TrainingState:
    try:
        stored = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise DatasetError(f"{checkpoint} is damaged. Start again with --overwrite.") from error
    if stored["recipe"] != _identity(course, recipe):
        raise DatasetError(
            "An interrupted training of this name had other options or data. Repeat those, or add --overwrite."
        )
    course.network.load_state_dict(stored["network"])
    optimiser.load_state_dict(stored["optimiser"])
    return TrainingState(**stored["standing"])


def _batches(lengths: Sequence[int], size: int, random: np.random.Generator) -> list[NDArray[np.intp]]:
    order, chunk = random.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    order = order[np.lexsort((np.asarray(lengths)[order], np.arange(len(order)) // chunk))]
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in random.permutation(len(batches))]
