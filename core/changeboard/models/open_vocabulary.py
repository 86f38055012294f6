"""Segmentation without training: SigLIP says what a patch is, and DINOv2 which patches belong together."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from changeboard.imagery.raster import Raster
from changeboard.imagery.window import ClassMap
from changeboard.models.backbone import STRIDE, TILE, Backbone, regridded, seamless
from changeboard.models.cache import FeatureCache
from changeboard.models.encoders import TransformersEncoder
from changeboard.models.runtime import as_array
from changeboard.models.segmentation import LOGIT_SCALE, SoftSegmentation
from changeboard.types.geometry import Box, Floats, Footprint

_INPUT_SIZE = 320
_AFFINITY_SCALE = 20.0
_RIDGE = 3e-4
_ALWAYS_READ, _ESTIMATED_SIDE = 4, 20


class OpenVocabularySegmenter:
    """Classes are fitted, for each image, as one linear function of the backbone's features.

    That gives like things one opinion, though SigLIP's varies from tile to tile. It also lets SigLIP
    read only every other tile, if `fast`.
    """

    def __init__(
        self,
        encoder: TransformersEncoder,
        backbone: Backbone,
        classes: Callable[[], Floats],
        cache: FeatureCache,
        *,
        fast: bool,
    ) -> None:
        self.name = f"{encoder.name} + {backbone.name}"
        self._encoder, self._backbone, self._classes = encoder, backbone, classes
        self._cache, self._fast = cache, fast

    def segment(self, image: Raster, class_map: ClassMap | None) -> SoftSegmentation:
        classes = self._classes()
        key = ("open vocabulary", self.name, image.digest, classes.tobytes().hex())
        cells = self._cache.get(key, lambda: self._probabilities(image, torch.from_numpy(classes)))
        return SoftSegmentation(cells, STRIDE, image.bounds)

    def embed_footprints(self, image: Raster, footprints: Sequence[Footprint]) -> Floats:
        """For each footprint, the unit mean of the patches under it, from the pass that segmented the image."""
        sums: dict[int, list[Floats]] = {at: [] for at in range(len(footprints))}
        for tile in self._backbone.tiles(image):
            inside = [at for at, footprint in enumerate(footprints) if footprint.box.intersection(tile)]
            if inside:
                patches = self._patches_or_estimate(image, tile)
                for at in inside:
                    mask = torch.from_numpy(footprints[at].within(tile)).float()[None]
                    weights = functional.adaptive_avg_pool2d(mask, len(patches))[0].numpy()
                    sums[at].append(np.tensordot(weights, patches, axes=2))
        totals = np.stack([np.sum(parts, axis=0) for parts in sums.values()])
        return np.asarray(totals / np.linalg.norm(totals, axis=1, keepdims=True), dtype=np.float32)

    def _probabilities(self, image: Raster, classes: torch.Tensor) -> Floats:
        weights = _ridge(
            (_inside(image, tile, features), _inside(image, tile, _opinion(features, patches, classes)))
            for tile, features, patches in self._read(image)
        )
        tiles = self._backbone.tiles(image)
        fitted = (
            _with_intercept(features) @ weights for features in self._backbone.unit_patches(image, tiles)
        )
        return np.clip(seamless(image, zip(tiles, fitted, strict=True)), 0, 1)

    def _patches_or_estimate(self, image: Raster, tile: Box) -> Floats:
        if tile in self._tiles_read(image):
            return next(self._patches(image, [tile]))

        def fit() -> Floats:
            rows = (
                (regridded(features, len(patches)), patches) for _, features, patches in self._read(image)
            )
            return as_array(
                _ridge((features.flatten(0, 1), patches.flatten(0, 1)) for features, patches in rows)
            )

        weights = torch.from_numpy(self._cache.get(("patches from features", self.name, image.digest), fit))
        features = regridded(next(self._backbone.unit_patches(image, [tile])), _ESTIMATED_SIDE)
        return as_array(_with_intercept(features) @ weights)

    def _tiles_read(self, image: Raster) -> list[Box]:
        tiles = self._backbone.tiles(image)
        if not self._fast or len(tiles) <= _ALWAYS_READ:
            return tiles
        across = sum(tile.y == tiles[0].y for tile in tiles)
        return [tile for at, tile in enumerate(tiles) if sum(divmod(at, across)) % 2 == 0]

    def _read(self, image: Raster) -> Iterator[tuple[Box, torch.Tensor, torch.Tensor]]:
        tiles = self._tiles_read(image)
        patches = map(torch.from_numpy, self._patches(image, tiles))
        return zip(tiles, self._backbone.unit_patches(image, tiles), patches, strict=True)

    def _patches(self, image: Raster, tiles: Sequence[Box]) -> Iterator[Floats]:
        encode = partial(self._encoder.embed_patches, size=_INPUT_SIZE)
        return self._cache.by_tile(("patches", self._encoder.name), image, tiles, encode)


def _opinion(features: torch.Tensor, patches: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """Each class's probability, from cosines averaged over the patches that look alike (as in ProxyCLIP)."""
    cosines, rows = regridded(patches @ classes.T, len(features)).flatten(0, 1), features.flatten(0, 1)
    smoothed = (_AFFINITY_SCALE * rows @ rows.T).softmax(dim=-1) @ cosines
    return (LOGIT_SCALE * smoothed).softmax(dim=-1).reshape(len(features), len(features), -1)


def _inside(image: Raster, tile: Box, values: torch.Tensor) -> torch.Tensor:
    """A row for each patch that is not mirrored padding."""
    seen = tile.clipped(image.bounds)
    height, width = (math.ceil(length * len(values) / TILE) for length in (seen.height, seen.width))
    return values[:height, :width].flatten(0, 1)


def _with_intercept(features: torch.Tensor) -> torch.Tensor:
    return functional.pad(features, (0, 1), value=1.0)


def _ridge(parts: Iterable[tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
    """The weights that take features, with an intercept, to their targets."""
    grams, moments = torch.zeros(()), torch.zeros(())
    for features, targets in parts:
        rows = _with_intercept(features)
        grams, moments = grams + rows.T @ rows, moments + rows.T @ targets
    penalty = torch.eye(len(grams)) * _RIDGE * grams[-1, -1]
    penalty[-1, -1] = 0  # the intercept
    return torch.as_tensor(torch.linalg.solve((grams + penalty).double(), moments.double())).float()
