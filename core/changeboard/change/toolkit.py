"""The models that a workspace's settings ask for, loaded on first use and then kept."""

import os
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from huggingface_hub import cached_assets_path

from changeboard.imagery.geometry import Floats
from changeboard.models.backbone import Backbone
from changeboard.models.cache import FeatureCache
from changeboard.models.checkpoint import CheckpointSegmenter
from changeboard.models.encoders import ImageTextEncoder, OpenClipEncoder, TransformersEncoder, class_vectors
from changeboard.models.head import ChangeHead, load_head
from changeboard.models.local_language import LocalModel
from changeboard.models.open_vocabulary import OpenVocabularySegmenter
from changeboard.models.outliner import Outliner
from changeboard.models.runtime import choose_runtime
from changeboard.models.segmentation import Segmenter
from changeboard.models.supplied_maps import SuppliedMaps
from changeboard.store import heads
from changeboard.workspace import Workspace


class Toolkit:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings, self._taxonomy = workspace.settings, workspace.taxonomy
        models = self._settings.models
        self._fast = models.detail == "fast"
        self.runtime = choose_runtime(models.device, models.precision, fast=self._fast)
        self.cache = FeatureCache(workspace.cache / "features", f"{models.precision} {models.detail}")
        self._encoders: dict[str, TransformersEncoder] = {}

    @property
    def outdated(self) -> bool:
        return (self._settings, self._taxonomy) != (self._workspace.settings, self._workspace.taxonomy)

    @cached_property
    def backbone(self) -> Backbone:
        models = self._settings.models
        source = self._workspace.model_name(models.backbone)
        return Backbone(models.backbone, source, self.runtime, self.cache, fast=self._fast)

    @cached_property
    def outliner(self) -> Outliner:
        name = self._settings.models.outliner
        return Outliner(name, self._workspace.model_name(name), self.runtime, self.cache)

    @cached_property
    def segmenter(self) -> Segmenter:
        kind, name = self._settings.segmenter.kind, self._settings.segmenter.model
        if kind == "class_maps":
            return SuppliedMaps(self._taxonomy)
        if kind == "checkpoint":
            source = self._workspace.model_name(name)
            return CheckpointSegmenter(name, source, self._taxonomy, self.runtime, self.cache)
        encoder = self._encoder(name)
        classes = partial(self.classes, encoder)
        return OpenVocabularySegmenter(encoder, self.backbone, classes, self.cache, fast=self._fast)

    @cached_property
    def screener(self) -> ImageTextEncoder:
        screening = self._settings.screening
        if screening.library == "open_clip":
            return OpenClipEncoder(
                screening.model, self._workspace.model_name(screening.weights), self.runtime
            )
        return self._encoder(screening.model)

    @cached_property
    def local_model(self) -> LocalModel:
        name = self._settings.judge.local_model
        return LocalModel(name, self._workspace.model_name(name), self.runtime)

    def head(self, class_name: str) -> ChangeHead | None:
        """The learned head that is in use for a class."""
        record = heads.in_use(self._workspace.db, self._settings.models.features).get(class_name)
        return load_head(self._workspace.root / record.file) if record else None

    def classes(self, encoder: ImageTextEncoder) -> Floats:
        """The prompts of a model from the Hub are cached beside it, for all workspaces."""
        cache, source = self.cache, Path(self._workspace.model_name(encoder.name))
        if isinstance(encoder, TransformersEncoder) and not source.exists():
            with suppress(OSError):
                if os.access(folder := cached_assets_path("changeboard", subfolder="prompts"), os.W_OK):
                    cache = FeatureCache(folder, str(self.runtime.dtype))
        return class_vectors(encoder, self._taxonomy, cache)

    def trim_cache(self) -> None:
        self.cache.trim(int(self._settings.models.cache_gb * 1e9))

    def _encoder(self, name: str) -> TransformersEncoder:
        if name not in self._encoders:
            self._encoders[name] = TransformersEncoder(name, self._workspace.model_name(name), self.runtime)
        return self._encoders[name]
