"""Segmentation without training: SigLIP says what a patch is, and DINOv2 which patches belong together."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from torch.nn import functional

from changeboard.imagery.geometry import Box, Floats, Footprint
from changeboard.imagery.raster import RasterFile
from changeboard.imagery.tiles import blend, coarsened, read_tile
from changeboard.models.backbone import CELLS, OVERLAP, STRIDE, TILE, Backbone
from changeboard.models.cache import FeatureCache
from changeboard.models.encoders import LOGIT_SCALE, TransformersEncoder, class_vectors
from changeboard.models.runtime import as_array
from changeboard.models.segmentation import SoftSegmentation
from changeboard.taxonomy import Taxonomy

_INPUT_SIZE = 320
_AFFINITY_SCALE = 20.0
_RIDGE = 3e-4


class OpenVocabularySegmenter:
    loose = True

    def __init__(
        self, encoder: TransformersEncoder, backbone: Backbone, taxonomy: Taxonomy, cache: FeatureCache
    ) -> None:
        self.name = f"{encoder.name} + {backbone.name}"
        self._encoder, self._backbone, self._taxonomy, self._cache = encoder, backbone, taxonomy, cache

    def segment(self, image: RasterFile, class_map: Path | None) -> SoftSegmentation:
        key = ("open vocabulary", self.name, image.digest, self._taxonomy.sentences())
        return SoftSegmentation(
            self._cache.get(key, lambda: self._probabilities(image)), STRIDE, image.bounds
        )

    def embed_footprints(self, image: RasterFile, footprints: Sequence[Footprint]) -> Floats:
        """For each footprint, the unit mean of the patches under it, from the pass that segmented the image."""
        sums: dict[int, list[Floats]] = {at: [] for at in range(len(footprints))}
        for tile in self._backbone.tiles(image):
            inside = [at for at, footprint in enumerate(footprints) if footprint.box.intersection(tile)]
            if inside:
                patches = self._patches(image, tile)
                shape = (len(patches), TILE // len(patches)) * 2
                for at in inside:
                    weights = footprints[at].within(tile).reshape(shape).mean(axis=(1, 3), dtype=np.float32)
                    sums[at].append(np.tensordot(weights, patches, axes=2))
        totals = np.stack([np.sum(parts, axis=0) for parts in sums.values()])
        return np.asarray(totals / np.linalg.norm(totals, axis=1, keepdims=True), dtype=np.float32)

    def _probabilities(self, image: RasterFile) -> Floats:
        classes = class_vectors(self._encoder, self._taxonomy, self._cache)
        tiles = self._backbone.tiles(image)
        scored = ((coarsened(tile, STRIDE), self._similarities(image, tile, classes)) for tile in tiles)
        cells = coarsened(image.bounds, STRIDE)
        probabilities = softmax(LOGIT_SCALE * blend(scored, cells, fade=OVERLAP // STRIDE), axis=-1)
        return self._made_consistent(image, probabilities)

    def _similarities(self, image: RasterFile, tile: Box, classes: Floats) -> Floats:
        """Each cell's cosine with each class, averaged over the cells that look like it (as in ProxyCLIP)."""
        patches = self._patches(image, tile)
        coarse = (torch.from_numpy(patches) @ torch.from_numpy(classes).T).permute(2, 0, 1)[None]
        similarities = functional.interpolate(coarse, size=CELLS, mode="bilinear")[0].flatten(1).T
        looks = self._looks(image, tile).flatten(0, 1)
        affinity = (_AFFINITY_SCALE * looks @ looks.T).softmax(dim=-1)
        return as_array((affinity @ similarities).reshape(CELLS, CELLS, -1))

    def _made_consistent(self, image: RasterFile, probabilities: Floats) -> Floats:
        """Refit the probabilities as a linear function of the backbone's features over the whole image.

        SigLIP's opinion of like things varies from tile to tile; this gives them one.
        """
        tiles = [
            (tile, coarsened(tile.clipped(image.bounds), STRIDE)) for tile in self._backbone.tiles(image)
        ]

        def design(tile: Box, cells: Box) -> torch.Tensor:
            return functional.pad(self._looks(image, tile)[: cells.height, : cells.width], (0, 1), value=1.0)

        grams, moments = torch.zeros(()), torch.zeros(())
        for tile, cells in tiles:
            rows = design(tile, cells).flatten(0, 1)
            grams = grams + rows.T @ rows
            moments = moments + rows.T @ torch.from_numpy(probabilities[cells.slices]).flatten(0, 1)
        penalty = torch.eye(len(grams)) * _RIDGE * grams[-1, -1]
        penalty[-1, -1] = 0  # the intercept
        weights = torch.linalg.solve((grams + penalty).double(), moments.double()).float()
        fitted = ((cells, as_array(design(tile, cells) @ weights)) for tile, cells in tiles)
        return np.clip(blend(fitted, coarsened(image.bounds, STRIDE), fade=OVERLAP // STRIDE), 0, 1)

    def _patches(self, image: RasterFile, tile: Box) -> Floats:
        return self._cache.get(
            ("patches", self._encoder.name, image.digest, astuple(tile)),
            lambda: self._encoder.embed_patches(read_tile(image, tile), _INPUT_SIZE),
        )

    def _looks(self, image: RasterFile, tile: Box) -> torch.Tensor:
        return functional.normalize(torch.from_numpy(self._backbone.tile_features(image, tile)), dim=-1)
