"""The student: a small Siamese network that says where each class changed, and in which direction.

Change is read from sums and absolute differences of the dates, and direction from a difference alone. So swapping
the dates keeps every outline and reverses every direction.
"""

import torch
from torch import nn
from torch.nn import functional

from changeboard.models.resnet import CHANNELS, ResNetStages
from changeboard.models.runtime import IMAGENET

PRETRAINED = "timm/resnet18.a1_in1k"
OUTPUT_STRIDE, DIRECTION_STRIDE, COARSEST_STRIDE = 2, 8, 16
FEATURES = sum(CHANNELS[1:])


class StudentNetwork(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        for name, values in zip(("mean", "deviation"), IMAGENET, strict=True):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)
        self.backbone = ResNetStages()
        fine, middle, coarse = CHANNELS
        self.reduce = nn.ModuleList(
            [
                _layer(fine, 16, 1),
                _layer(middle, 32, 1),
                nn.Sequential(_layer(coarse, 128, 1), _layer(128, 96)),
            ]
        )
        self.compare = nn.ModuleList(
            [
                nn.Sequential(_layer(32 + 2 * 16, 24, 1), _layer(24, 24)),
                nn.Sequential(_layer(48 + 2 * 32, 48, 1), _layer(48, 32)),
                nn.Sequential(_layer(2 * 96, 64, 1), _layer(64, 48, dilation=2)),
            ]
        )
        self.fine, self.coarse = nn.Conv2d(24, 4 * classes, 1), nn.Conv2d(48, classes, 1)
        self.presence = nn.Conv2d(96 + 32, classes, 1, bias=False)
        nn.init.constant_(self.coarse.get_parameter("bias"), -2)

    def forward(
        self, before: torch.Tensor, after: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """From (pair, RGB, row, column) between 0 and 1, with sides that are multiples of 16.

        Returns the logits of change, as (pair, class, row, column) for every second pixel; those of "appeared"
        against "disappeared", for every eighth; and the backbone's features for every sixteenth, befores first.
        """
        dates = ((torch.cat([before, after]) - self.mean) / self.deviation).to(self.fine.weight.dtype)
        features = self.backbone(dates.contiguous(memory_format=torch.channels_last))
        levels = [reduce(level) for reduce, level in zip(self.reduce, features, strict=True)]
        decoded = coarsest = self.compare[2](_compared(levels[2]))
        for level in (1, 0):
            decoded = self.compare[level](torch.cat([_enlarged(decoded, 2), _compared(levels[level])], 1))
        change = functional.pixel_shuffle(self.fine(decoded), 2) + _enlarged(self.coarse(coarsest), 8)
        old, new = self.presence(torch.cat([_enlarged(levels[2], 2), levels[1]], 1)).chunk(2)
        return change, new - old, torch.cat([features[2], functional.avg_pool2d(features[1], 2)], 1)


def _compared(dates: torch.Tensor) -> torch.Tensor:
    before, after = dates.chunk(2)
    return torch.cat([before + after, (before - after).abs()], 1)


def _enlarged(values: torch.Tensor, factor: int) -> torch.Tensor:
    return functional.interpolate(values, scale_factor=factor, mode="bilinear")


def _layer(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(
        inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
