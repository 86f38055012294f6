"""Fit the student to random crops of partly labelled windows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from changeboard.models.memory import within_memory
from changeboard.models.runtime import Runtime
from changeboard.models.student import DIRECTION_STRIDE, OUTPUT_STRIDE, StudentNetwork
from changeboard.progress import Progress
from changeboard.train.crops import TrainingWindow, random_batches
from changeboard.train.loop import fit

_BATCH = 8
# A faster backbone gains a little on scenes like the taught ones, and loses much on others.
_BACKBONE_RATE, _RATE, _WEIGHT_DECAY = 1.5e-4, 4e-3, 0.02
_FROZEN = ("conv1", "bn1")
_DICE, _DIRECTION, _IMITATION = 0.5, 0.1, 0.3


@within_memory()
def train_student(
    network: StudentNetwork,
    windows: Sequence[TrainingWindow],
    *,
    taught: int,
    built: Sequence[bool],
    steps: int,
    seed: int,
    runtime: Runtime,
    progress: Progress,
) -> None:
    """In place. The first `taught` classes count most, and those that are `built` come in any colour.

    On one machine, a seed gives the same weights."""
    network.to(runtime.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for name, weights in network.backbone.named_parameters():
        weights.requires_grad = not name.startswith(_FROZEN)
    pretrained = [weights for weights in network.backbone.parameters() if weights.requires_grad]
    new = [weights for name, weights in network.named_parameters() if not name.startswith("backbone.")]
    optimiser = torch.optim.AdamW(
        [{"params": pretrained}, {"params": new}], weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [_BACKBONE_RATE, _RATE], steps, pct_start=0.12)
    batches = random_batches(windows, taught, built, _BATCH, np.random.default_rng(seed))
    importance = torch.full((len(built),), _IMITATION / max(1, len(built) - taught))
    importance[:taught] = 1 / taught

    def forward(step: int, share: float) -> tuple[torch.Tensor, int]:
        if step % 10 == 0:
            progress("Training the student", step, steps)
        if step:
            schedule.step()
        network.backbone.eval()  # a few small crops would spoil its statistics
        pixels, labels = next(batches)
        before, after = pixels.to(runtime.device).unbind(1)
        with torch.autocast(runtime.device.type, torch.bfloat16, enabled=runtime.dtype == torch.bfloat16):
            change, direction, _ = network(before, after)
        losses = _losses(change.float(), direction.float(), labels.to(runtime.device))
        return losses @ importance.to(runtime.device), _BATCH

    fit(network, optimiser, forward, steps=steps)
    network.cpu().eval()


def _losses(change: torch.Tensor, direction: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """For each class: cross-entropy and Dice on the change, and cross-entropy on the direction of changed pixels."""
    (target, weight, sign), over = labels.unbind(1), (0, 2, 3)
    entropy = functional.binary_cross_entropy_with_logits(change, target, weight, reduction="none").mean(over)
    predicted = change.sigmoid()
    dice = (2 * (predicted * target * weight).sum(over) + 1) / (((predicted + target) * weight).sum(over) + 1)
    signs = functional.avg_pool2d(sign * target * weight, DIRECTION_STRIDE // OUTPUT_STRIDE)
    turned = (functional.softplus(-direction * signs.sign()) * signs.abs()).sum(over) / (
        signs.abs().sum(over) + 1
    )
    return entropy + _DICE * (1 - dice) + _DIRECTION * turned
