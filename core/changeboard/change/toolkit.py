"""The models that a workspace's settings ask for, loaded on first use and then kept."""

from functools import cached_property

from changeboard.models.backbone import Backbone
from changeboard.models.cache import FeatureCache
from changeboard.models.checkpoint import CheckpointSegmenter
from changeboard.models.encoders import ImageTextEncoder, OpenClipEncoder, TransformersEncoder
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
        self.cache = FeatureCache(workspace.cache / "features")
        self.runtime = choose_runtime(self._settings.models.device, self._settings.models.precision)
        self._encoders: dict[str, TransformersEncoder] = {}

    @property
    def outdated(self) -> bool:
        return (self._settings, self._taxonomy) != (self._workspace.settings, self._workspace.taxonomy)

    @cached_property
    def backbone(self) -> Backbone:
        name = self._settings.models.backbone
        return Backbone(name, self._workspace.model_name(name), self.runtime, self.cache)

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
        return OpenVocabularySegmenter(self._encoder(name), self.backbone, self._taxonomy, self.cache)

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
        record = heads.in_use(self._workspace.db, self._settings.models.backbone).get(class_name)
        return load_head(self._workspace.root / record.file) if record else None

    def trim_cache(self) -> None:
        self.cache.trim(int(self._settings.models.cache_gb * 1e9))

    def _encoder(self, name: str) -> TransformersEncoder:
        if name not in self._encoders:
            self._encoders[name] = TransformersEncoder(name, self._workspace.model_name(name), self.runtime)
        return self._encoders[name]
