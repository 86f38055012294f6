"""Dense self-supervised features (DINOv2), one vector for each 8 x 8 pixels."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModel

from changeboard.imagery.raster import Raster
from changeboard.imagery.tiles import blend, coarsened, mean_over, tile_grid, upsampled
from changeboard.models.cache import FeatureCache
from changeboard.models.kernels import ATTENTION
from changeboard.models.runtime import IMAGENET, Runtime, as_array
from changeboard.types.geometry import Box, Floats, Footprint, Pixels, enclosing
from changeboard.weights import Weights

STRIDE = 8
# Four tiles of 280 px that overlap by 32 cover the usual 1024 px scene exactly.
TILE, OVERLAP = 280, 32
CELLS = TILE // STRIDE
_FAST_SIDE, _KEPT_TILES = 24, 40


class Backbone:
    def __init__(self, weights: Weights, runtime: Runtime, cache: FeatureCache, *, fast: bool) -> None:
        self.name = weights.key
        self.side = _FAST_SIDE if fast else CELLS
        """The patches along a tile."""
        self._weights, self._runtime, self._cache = weights, runtime, cache
        self._recent: OrderedDict[tuple[str, Box], Floats] = OrderedDict()

    def tiles(self, image: Raster) -> list[Box]:
        return tile_grid(image.bounds, size=TILE, overlap=OVERLAP, align=STRIDE)

    def unit_patches(self, image: Raster, tiles: Sequence[Box]) -> Iterator[torch.Tensor]:
        """For each of these `tiles`, its patches as unit vectors: (row, column, channel)."""
        for patches in self._patches(image, tiles):
            yield functional.normalize(torch.from_numpy(patches), dim=-1)

    def features(self, image: Raster, window: Box) -> Floats:
        """Seamless features of the cells that a window touches; only the tiles under it are encoded."""
        cells = coarsened(window, STRIDE)
        tiles = [tile for tile in self.tiles(image) if tile.intersection(window)]
        encoded = ((coarsened(tile, STRIDE), self._cells(image, tile)) for tile in tiles)
        return blend(encoded, cells, fade=OVERLAP // STRIDE)

    def pooled(self, image: Raster, footprints: Sequence[Footprint]) -> Floats:
        """The mean feature over each footprint. Scattered ones are done apart, to spare the tiles between them."""
        box = enclosing([footprint.box for footprint in footprints])
        if len(footprints) > 1 and 2 * sum(f.area for f in footprints) < box.width * box.height:
            return np.concatenate([self.pooled(image, [footprint]) for footprint in footprints])
        features = self.features(image, box)
        return mean_over(features, STRIDE, coarsened(box, STRIDE), footprints)

    def likeness(self, before: Raster, after: Raster) -> Floats:
        """For every pixel, the cosine between the two dates' features."""
        tiles = self.tiles(before)
        dates = zip(tiles, self.unit_patches(before, tiles), self.unit_patches(after, tiles), strict=True)
        cosines = ((tile, (old * new).sum(dim=-1, keepdim=True)) for tile, old, new in dates)
        return upsampled(seamless(before, cosines)[..., 0], STRIDE, before.bounds)

    def _cells(self, image: Raster, tile: Box) -> Floats:
        if (key := (image.digest, tile)) not in self._recent:
            self._recent[key] = as_array(
                regridded(torch.from_numpy(next(self._patches(image, [tile]))), CELLS)
            )
            if len(self._recent) > _KEPT_TILES:
                self._recent.popitem(last=False)
        return self._recent[key]

    def _patches(self, image: Raster, tiles: Sequence[Box]) -> Iterator[Floats]:
        return self._cache.by_tile(("backbone", self.name), image, tiles, self._encode)

    @cached_property
    def _model(self) -> Any:
        model = self._runtime.load(
            AutoModel,
            self._weights,
            unused=("pooler.",),
            attn_implementation=ATTENTION,
        )
        self._runtime.accelerate(model)
        return model

    def _encode(self, tiles: Sequence[Pixels]) -> list[Floats]:
        model = self._model

        def encode(batch: Sequence[Pixels]) -> Floats:
            pixels = self._runtime.batch(batch, self.side * model.config.patch_size, IMAGENET)
            # The class token, and any register tokens, come before the patches.
            patches = model(pixel_values=pixels).last_hidden_state[:, -(self.side**2) :]
            return as_array(patches.unflatten(1, (self.side, self.side)))

        return self._runtime.each(encode, tiles)


def regridded(values: torch.Tensor, side: int) -> torch.Tensor:
    """A square of (row, column, channel) values on another grid."""
    return functional.interpolate(values.permute(2, 0, 1)[None], size=side, mode="bilinear")[0].permute(
        1, 2, 0
    )


def seamless(image: Raster, tiles: Iterable[tuple[Box, torch.Tensor]]) -> Floats:
    """Values on the patches of every tile, as one seamless map of cells."""
    cells = ((coarsened(tile, STRIDE), as_array(regridded(values, CELLS))) for tile, values in tiles)
    return blend(cells, coarsened(image.bounds, STRIDE), fade=OVERLAP // STRIDE)
