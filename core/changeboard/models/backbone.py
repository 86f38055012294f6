"""Dense self-supervised features (DINOv2), one vector for each 8 x 8 pixels."""

from dataclasses import astuple
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from changeboard.imagery.geometry import Box, Floats, Footprint
from changeboard.imagery.raster import RasterFile
from changeboard.imagery.tiles import blend, coarsened, read_tile, tile_grid
from changeboard.models.cache import FeatureCache
from changeboard.models.runtime import IMAGENET, Runtime, as_array

STRIDE = 8
# Four tiles of 280 px that overlap by 32 cover the usual 1024 px scene exactly.
TILE, OVERLAP = 280, 32
CELLS = TILE // STRIDE


class Backbone:
    def __init__(self, name: str, source: str, runtime: Runtime, cache: FeatureCache) -> None:
        self.name = name
        self._source, self._runtime, self._cache = source, runtime, cache

    def tiles(self, image: RasterFile) -> list[Box]:
        return tile_grid(image.bounds, size=TILE, overlap=OVERLAP, align=STRIDE)

    def tile_features(self, image: RasterFile, tile: Box) -> Floats:
        """(row, column, channel) features of one of `tiles`."""
        key = ("backbone", self.name, image.digest, astuple(tile))
        return self._cache.get(key, lambda: self._encode(image, tile))

    def features(self, image: RasterFile, window: Box) -> Floats:
        """Seamless features of the cells that a window touches; only the tiles under it are encoded."""
        cells = coarsened(window, STRIDE)
        tiles = [tile for tile in self.tiles(image) if tile.intersection(window)]
        encoded = ((coarsened(tile, STRIDE), self.tile_features(image, tile)) for tile in tiles)
        return blend(encoded, cells, fade=OVERLAP // STRIDE)

    def pooled(self, image: RasterFile, footprint: Footprint) -> Floats:
        """The mean feature over a footprint."""
        cells = coarsened(footprint.box, STRIDE)
        window = cells.scaled(STRIDE)
        weights = (
            footprint.within(window).reshape(cells.height, STRIDE, cells.width, STRIDE).mean(axis=(1, 3))
        )
        total = np.tensordot(weights, self.features(image, footprint.box), axes=2)
        return np.asarray(total / weights.sum(), dtype=np.float32)

    @cached_property
    def _model(self) -> Any:
        return self._runtime.load(AutoModel, self._source)

    @torch.inference_mode()
    def _encode(self, image: RasterFile, tile: Box) -> Floats:
        pixels = self._runtime.batch(
            [read_tile(image, tile)], CELLS * self._model.config.patch_size, IMAGENET
        )
        # The class token, and any register tokens, come before the patches.
        patches = self._model(pixel_values=pixels).last_hidden_state[0, -CELLS * CELLS :]
        return as_array(patches.reshape(CELLS, CELLS, -1))
