"""The models that a workspace's settings ask for, loaded on first use and then kept."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from changeboard.hub import cache_folder
from changeboard.models.backbone import Backbone
from changeboard.models.cache import FeatureCache
from changeboard.models.checkpoint import CheckpointSegmenter
from changeboard.models.encoders import ImageTextEncoder, TransformersEncoder, class_vectors
from changeboard.models.head import ChangeHead, load_head
from changeboard.models.local_language import LocalModel
from changeboard.models.open_clip_encoder import OpenClipEncoder, OpenClipModel, find_model
from changeboard.models.open_vocabulary import OpenVocabularySegmenter
from changeboard.models.outliner import Outliner
from changeboard.models.runtime import choose_runtime
from changeboard.models.segmentation import Segmenter
from changeboard.models.supplied_maps import SuppliedMaps
from changeboard.project.workspace import Workspace
from changeboard.store import examples, heads
from changeboard.types.geometry import Floats
from changeboard.weights import PINNED, Weights, identify, read_lock, write_lock


class Models:
    def __init__(self, workspace: Workspace, identified: Mapping[str, Weights] | None = None) -> None:
        """`identified` is what another toolkit took the models' names for."""
        self._workspace, self.identified = workspace, dict(identified or {})
        # First, since the keys of the embeddings and of the heads depend on it.
        self._weights(workspace.settings.models.backbone)
        self._settings, self._taxonomy = workspace.settings, workspace.taxonomy
        models = self._settings.models
        self._fast = models.detail == "fast"
        self.runtime = choose_runtime(models.device, models.precision, fast=self._fast)
        self.cache = FeatureCache(workspace.cache / "features", f"{models.precision} {models.detail}")
        self._encoders: dict[str, TransformersEncoder] = {}

    @property
    def outdated(self) -> bool:
        same = (self._settings, self._taxonomy) == (self._workspace.settings, self._workspace.taxonomy)
        return not same or any(weights.changed for weights in self.identified.values())

    @property
    def proposing_weights(self) -> list[Weights]:
        """Those of a head are not among them: each head has a file name of its own."""
        models, segmenter = self._settings.models, self._settings.segmenter
        names = [] if segmenter.kind == "class_maps" else [segmenter.model]
        if segmenter.kind == "open_vocabulary":
            names += [models.backbone, *[models.outliner] * self._settings.regions.fit_outlines]
        return list(map(self._weights, names))

    @property
    def screening_weights(self) -> list[Weights]:
        screening = self._settings.effective_screening
        if screening.library == "open_clip":
            return self._open_clip.parts
        names = [screening.model, *[self._settings.models.backbone] * screening.reuse_patches]
        return list(map(self._weights, names))

    @cached_property
    def backbone(self) -> Backbone:
        weights = self._weights(self._settings.models.backbone)
        return Backbone(weights, self.runtime, self.cache, fast=self._fast)

    @cached_property
    def outliner(self) -> Outliner:
        return Outliner(self._weights(self._settings.models.outliner), self.runtime, self.cache)

    @cached_property
    def segmenter(self) -> Segmenter:
        kind, name = self._settings.segmenter.kind, self._settings.segmenter.model
        if kind == "class_maps":
            return SuppliedMaps(self._taxonomy)
        if kind == "checkpoint":
            return CheckpointSegmenter(self._weights(name), self._taxonomy, self.runtime, self.cache)
        encoder = self._encoder(name)
        classes = partial(self.classes, encoder)
        return OpenVocabularySegmenter(encoder, self.backbone, classes, self.cache, fast=self._fast)

    @cached_property
    def screener(self) -> ImageTextEncoder:
        screening = self._settings.screening
        if screening.library == "open_clip":
            return OpenClipEncoder(self._open_clip, self.runtime)
        return self._encoder(screening.model)

    @cached_property
    def local_model(self) -> LocalModel:
        weights = self._weights(self._settings.judge.local_model)
        return LocalModel(weights.name, weights.source, self.runtime)

    def head(self, class_name: str) -> ChangeHead | None:
        """The learned head that is in use for a class."""
        record = heads.in_use(self._workspace.db, self._settings.models.features).get(class_name)
        return load_head(self._workspace.root / record.file) if record else None

    def classes(self, encoder: ImageTextEncoder) -> Floats:
        """The prompts of a model from the Hub are cached beside it, for all workspaces."""
        cache, from_hub = self.cache, isinstance(encoder, TransformersEncoder) and not encoder.weights.path
        if from_hub and (folder := cache_folder("prompts")):
            cache = FeatureCache(folder, str(self.runtime.dtype))
        return class_vectors(encoder, self._taxonomy, cache)

    def trim_cache(self) -> None:
        self.cache.trim(int(self._settings.models.cache_gb * 1e9))

    def _encoder(self, name: str) -> TransformersEncoder:
        if name not in self._encoders:
            self._encoders[name] = TransformersEncoder(self._weights(name), self.runtime)
        return self._encoders[name]

    @cached_property
    def _open_clip(self) -> OpenClipModel:
        screening = self._settings.screening
        return find_model(
            screening.model,
            screening.weights,
            self._weights,
            lambda name: name in self.identified or Path(self._workspace.model_name(name)).exists(),
        )

    def _weights(self, name: str) -> Weights:
        """A name on the Hub keeps the commit that this workspace first used; a folder is what it holds now."""
        if name not in self.identified:
            workspace = self._workspace
            lock = read_lock(workspace.root)
            weights = identify(name, workspace.model_name(name), lock.get(name))
            is_backbone = name == workspace.settings.models.backbone
            if weights.fingerprint != lock.get(name, PINNED.get(name)):
                if is_backbone and name not in lock and name not in PINNED:
                    # What is stored under the bare name is from before weights had fingerprints.
                    examples.rename_backbone(workspace.db, name, weights.key)
                write_lock(workspace.root, lock := {**lock, name: weights.fingerprint})
            if is_backbone:
                workspace.settings = workspace.settings.with_backbone(lock.get(name))
            self.identified[name] = weights
        return self.identified[name]
