"""A light head on the frozen features: given two dates, where is the class on the first and not the second?

It is applied in both orders, so swapping a pair's dates swaps its directions.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from changeboard.errors import ModelError
from changeboard.imagery.raster import Raster
from changeboard.imagery.tiles import blend, coarsened, read_tile, tile_grid, upsampled
from changeboard.models.backbone import STRIDE, Backbone
from changeboard.models.memory import within_memory
from changeboard.models.runtime import as_array, as_tensor
from changeboard.types.geometry import Box, Floats

OUTPUT_STRIDE = 2
_BLOCK, _OVERLAP = 1024, 64
_WIDTH = 48


@dataclass(frozen=True, eq=False)
class DateView:
    """What the head sees of one date in a block, as (row, column, channel)."""

    coarse: torch.Tensor
    """Every 8 pixels: the backbone's features, and the segmenter's probability of the class."""
    fine: torch.Tensor
    """Every 4 pixels: the colours of its four quarters."""


def blocks(bounds: Box) -> list[Box]:
    """Blocks of whole cells that cover an image."""
    whole = coarsened(bounds, STRIDE).scaled(STRIDE)
    return [tile.clipped(whole) for tile in tile_grid(bounds, size=_BLOCK, overlap=_OVERLAP, align=STRIDE)]


def view_of(backbone: Backbone, image: Raster, probability: Floats, block: Box) -> DateView:
    features = torch.from_numpy(backbone.features(image, block))
    inside = torch.from_numpy(np.ascontiguousarray(probability[block.slices]))
    prior = functional.avg_pool2d(inside[None], STRIDE, ceil_mode=True)[0, ..., None]
    colours = functional.pixel_unshuffle(functional.avg_pool2d(as_tensor(read_tile(image, block)), 2), 2)[0]
    return DateView(
        torch.cat([features, prior], dim=-1).half(), ((colours - 0.4) / 0.2).permute(1, 2, 0).half()
    )


class ChangeHead(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, mean: torch.Tensor, deviation: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", deviation)
        self.reduce = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(len(mean), _WIDTH, 1), nn.ReLU())
        self.compare = nn.Sequential(_layer(2 * _WIDTH, _WIDTH), _layer(_WIDTH, 32))
        self.colours = nn.Sequential(nn.Conv2d(12, 24, 1), nn.ReLU())
        self.refine = nn.Sequential(
            _layer(32 + 24, 24), _layer(24, 24), nn.Conv2d(24, 4, 1), nn.PixelShuffle(2)
        )

    def forward(self, seen: torch.Tensor, other: torch.Tensor, fine: torch.Tensor) -> torch.Tensor:
        """Batches of DateView tensors in; logits for every second pixel out."""
        reduced = [
            self.reduce(((date - self.mean) / self.deviation).permute(0, 3, 1, 2)) for date in (seen, other)
        ]
        compared = functional.interpolate(
            self.compare(torch.cat(reduced, 1)), scale_factor=2, mode="bilinear"
        )
        logits: torch.Tensor = self.refine(
            torch.cat([compared, self.colours(fine.float().permute(0, 3, 1, 2))], 1)
        )
        return logits[:, 0]

    @within_memory()
    @torch.inference_mode()
    def predict(self, backbone: Backbone, images: list[Raster], probabilities: list[Floats]) -> list[Floats]:
        """For each of the two dates, every pixel's probability of holding the class on that date alone."""
        bounds, scored = images[0].bounds, []
        for block in blocks(bounds):
            views = [view_of(backbone, *date, block) for date in zip(images, probabilities, strict=True)]
            logits = [
                self(one.coarse[None], other.coarse[None], one.fine[None])[0]
                for one, other in (views, views[::-1])
            ]
            scored.append((coarsened(block, OUTPUT_STRIDE), as_array(torch.stack(logits, dim=-1).sigmoid())))
        cells = blend(scored, coarsened(bounds, OUTPUT_STRIDE), fade=_OVERLAP // OUTPUT_STRIDE)
        return [upsampled(cells[..., date], OUTPUT_STRIDE, bounds) for date in range(2)]


def save_head(head: ChangeHead, path: Path) -> None:
    save_file({name: tensor.contiguous() for name, tensor in head.state_dict().items()}, path)


def load_head(path: Path) -> ChangeHead:
    try:
        weights = load_file(path)
        head = ChangeHead(weights["mean"], weights["deviation"])
        head.load_state_dict(weights)
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError(
            f"{path} is missing or damaged. Put it back, or run `changeboard learn --rollback`."
        ) from error
    return head.eval()


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )
