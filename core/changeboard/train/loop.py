"""The one training loop, with checkpoints."""

import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from changeboard.errors import DatasetError
from changeboard.files import replacing

_CHECKPOINT_SECONDS = 300


@dataclass
class TrainingState:
    step: int = 0
    examples: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A file from which an interrupted training goes on, if its options and data have the same `identity`."""

    path: Path
    identity: str

    def save(self, network: nn.Module, optimiser: torch.optim.Optimizer, state: TrainingState) -> None:
        tensors = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        with replacing(self.path) as partial:
            torch.save({**tensors, "standing": vars(state), "recipe": self.identity}, partial)

    def restore(self, network: nn.Module, optimiser: torch.optim.Optimizer) -> TrainingState:
        try:
            stored = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise DatasetError(f"{self.path} is damaged. Start again with --overwrite.") from error
        if stored["recipe"] != self.identity:
            raise DatasetError(
                "An interrupted training of this name had other options or data. Repeat those, or add --overwrite."
            )
        network.load_state_dict(stored["network"])
        optimiser.load_state_dict(stored["optimiser"])
        return TrainingState(**stored["standing"])


def fit(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    forward: Callable[[int, float], tuple[torch.Tensor, int]],
    *,
    steps: int,
    minutes: float | None = None,
    max_norm: float | None = None,
    checkpoint: Checkpoint | None = None,
    state: TrainingState | None = None,
) -> TrainingState:
    """Train a network in place for `steps` steps or `minutes` minutes, whichever ends first.

    Args:
        forward: Given the step's number and the share of the training that is done, from 0 to 1, it sets the
            learning rate, and returns the batch's loss and size.
        max_norm: The norm to which the gradients are clipped.
        checkpoint: Saved every five minutes, and on Ctrl+C.
        state: Where to go on from, as `Checkpoint.restore` gives it.
    """
    state = state or TrainingState()
    saved_at = state.seconds
    network.train()
    try:
        while (share := max(state.step / steps, state.seconds / 60 / (minutes or math.inf))) < 1:
            started = time.monotonic()
            optimiser.zero_grad()
            loss, examples = forward(state.step, share)
            loss.backward()
            if max_norm:
                nn.utils.clip_grad_norm_(network.parameters(), max_norm)
            optimiser.step()
            state.step += 1
            state.examples += examples
            state.seconds += time.monotonic() - started
            if checkpoint and state.seconds - saved_at > _CHECKPOINT_SECONDS:
                checkpoint.save(network, optimiser, state)
                saved_at = state.seconds
    except KeyboardInterrupt:
        if checkpoint:
            checkpoint.save(network, optimiser, state)
        raise
    return state
