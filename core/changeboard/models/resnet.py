"""The first three stages of ResNet-18, under the usual names of its weights.

timm and torchvision have it too, but importing either takes as long as the student needs for three pairs.
"""

import torch
from torch import nn
from torch.nn import functional

CHANNELS = (64, 128, 256)


class ResNetStages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = CHANNELS
        self.conv1, self.bn1 = nn.Conv2d(3, fine, 7, 2, 3, bias=False), nn.BatchNorm2d(fine)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
            for inputs, outputs in ((fine, fine), (fine, middle), (middle, coarse))
        )

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        """The features for every fourth, eighth and sixteenth pixel."""
        fine = self.layer1(functional.max_pool2d(self.bn1(self.conv1(images)), 3, 2, 1).relu_())
        return [fine, middle := self.layer2(fine), self.layer3(middle)]


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample += nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        residual: torch.Tensor = self.bn2(self.conv2(self.bn1(self.conv1(values)).relu_()))
        return residual.add_(self.downsample(values)).relu_()
