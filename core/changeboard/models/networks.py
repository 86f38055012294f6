"""The pretrained networks that some settings name. Each is loaded on first use, and torch with the first."""

import tempfile
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from changeboard.hub import cache_folder
from changeboard.models.segmentation import Segmenter
from changeboard.models.supplied_maps import SuppliedMaps
from changeboard.settings import Settings
from changeboard.taxonomy import Taxonomy
from changeboard.types.geometry import Floats
from changeboard.weights import Weights, identify_locked

if TYPE_CHECKING:
    from changeboard.models.backbone import Backbone
    from changeboard.models.cache import FeatureCache
    from changeboard.models.encoders import ImageTextEncoder, TransformersEncoder
    from changeboard.models.open_clip_encoder import OpenClipModel
    from changeboard.models.open_vocabulary import OpenVocabularySegmenter
    from changeboard.models.outliner import Outliner
    from changeboard.models.runtime import Runtime

PIXEL_SIZE = 0.5
"""The metres a pixel for which the tiles, prompts and thresholds were chosen."""
COARSEST = 1.25
"""Coarser imagery is not enlarged: at 2 m that costs 16 times the pixels and finds no more."""


class Networks:
    def __init__(
        self,
        settings: Settings,
        taxonomy: Taxonomy,
        root: Path,
        features: Path | None = None,
        identified: Mapping[str, Weights] | None = None,
    ) -> None:
        """`root` holds the lock file and any model folders. Without `features`, the cache is temporary."""
        self.settings, self.taxonomy, self._root, self._features = settings, taxonomy, root, features
        self.identified, self._fast = dict(identified or {}), settings.models.detail == "fast"
        self._encoders: dict[str, TransformersEncoder] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine loads its own copies, of the very commits and files that the evidence names."""
        return Networks, (self.settings, self.taxonomy, self._root, None, self.identified)

    def weights(self, name: str) -> Weights:
        if name not in self.identified:
            self.identified[name] = identify_locked(name, self._root)
        return self.identified[name]

    @property
    def proposing_weights(self) -> list[Weights]:
        models, segmenter = self.settings.models, self.settings.segmenter
        names = [] if segmenter.kind == "class_maps" else [segmenter.model]
        if segmenter.kind == "open_vocabulary":
            names += [models.backbone, *[models.outliner] * self.settings.regions.fit_outlines]
        return list(map(self.weights, names))

    @property
    def screening_weights(self) -> list[Weights]:
        screening = self.settings.effective_screening
        if screening.library == "open_clip":
            return self._open_clip.parts
        return list(
            map(self.weights, [screening.model, *[self.settings.models.backbone] * screening.reuse_patches])
        )

    @cached_property
    def runtime(self) -> "Runtime":
        from changeboard.models.runtime import choose_runtime

        return choose_runtime(self.settings.models.device, self.settings.models.precision, fast=self._fast)

    @cached_property
    def cache(self) -> "FeatureCache":
        from changeboard.models.cache import FeatureCache

        if self._features is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="changeboard-")
        models, folder = self.settings.models, self._features or Path(self._scratch.name)
        return FeatureCache(folder, f"{models.precision} {models.detail}", int(models.cache_gb * 1e9))

    @cached_property
    def backbone(self) -> "Backbone":
        from changeboard.models.backbone import Backbone

        return Backbone(
            self.weights(self.settings.models.backbone), self.runtime, self.cache, fast=self._fast
        )

    @cached_property
    def outliner(self) -> "Outliner":
        from changeboard.models.outliner import Outliner

        return Outliner(self.weights(self.settings.models.outliner), self.runtime, self.cache)

    @cached_property
    def segmenter(self) -> Segmenter:
        if self.settings.segmenter.kind == "checkpoint":
            from changeboard.models.checkpoint import CheckpointSegmenter

            weights = self.weights(self.settings.segmenter.model)
            return CheckpointSegmenter(weights, self.taxonomy, self.runtime, self.cache)
        return (
            SuppliedMaps(self.taxonomy)
            if self.settings.segmenter.kind == "class_maps"
            else self.open_vocabulary
        )

    @cached_property
    def open_vocabulary(self) -> "OpenVocabularySegmenter":
        from changeboard.models.open_vocabulary import OpenVocabularySegmenter

        encoder = self._encoder(self.settings.segmenter.model)
        classes = partial(self.class_vectors, encoder)
        return OpenVocabularySegmenter(encoder, self.backbone, classes, self.cache, fast=self._fast)

    @cached_property
    def screener(self) -> "ImageTextEncoder":
        if self.settings.screening.library == "open_clip":
            from changeboard.models.open_clip_encoder import OpenClipEncoder

            return OpenClipEncoder(self._open_clip, self.runtime)
        return self._encoder(self.settings.screening.model)

    def class_vectors(self, encoder: "ImageTextEncoder") -> Floats:
        """The prompts of a model from the Hub are cached beside it, for all workspaces."""
        from changeboard.models.cache import FeatureCache
        from changeboard.models.encoders import TransformersEncoder, class_vectors

        from_hub = isinstance(encoder, TransformersEncoder) and not encoder.weights.path
        folder = cache_folder("prompts") if from_hub else None
        return class_vectors(
            encoder, self.taxonomy, FeatureCache(folder, str(self.runtime.dtype)) if folder else self.cache
        )

    def _encoder(self, name: str) -> "TransformersEncoder":
        from changeboard.models.encoders import TransformersEncoder

        return self._encoders.setdefault(name, TransformersEncoder(self.weights(name), self.runtime))

    @cached_property
    def _open_clip(self) -> "OpenClipModel":
        from changeboard.models.open_clip_encoder import find_model

        screening = self.settings.screening
        return find_model(
            screening.model,
            screening.weights,
            self.weights,
            lambda name: name in self.identified or (self._root / name).exists(),
        )
