"""Readers and segmenters by name, loaded on first use and then kept. The exact reader needs no torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from changeboard.landcover.checkmate.exact import ExactReader
from changeboard.landcover.checkmate.reader import EXACT, Reader
from changeboard.landcover.checkmate.trained import READERS, SEGMENTERS, trained_model
from changeboard.settings import ModelSettings

if TYPE_CHECKING:
    from changeboard.landcover.checkmate.segmenting import LandSegmenter
    from changeboard.models.runtime import Runtime


class CheckmateModels:
    def __init__(self, root: Path, settings: ModelSettings) -> None:
        self._root, self._settings = root, settings
        self._readers: dict[str, Reader] = {}
        self._segmenters: dict[str, LandSegmenter] = {}

    def reader(self, name: str) -> Reader:
        if name == EXACT:
            return ExactReader()
        trained = trained_model(self._root, READERS, name)
        if trained.stamp not in self._readers:
            from changeboard.landcover.checkmate.neural import NeuralReader

            self._readers[trained.stamp] = NeuralReader(trained, self._runtime())
        return self._readers[trained.stamp]

    def segmenter(self, name: str | None) -> "LandSegmenter":
        trained = trained_model(self._root, SEGMENTERS, name)
        if trained.stamp not in self._segmenters:
            from changeboard.landcover.checkmate.segmenting import LandSegmenter

            self._segmenters[trained.stamp] = LandSegmenter(trained, self._runtime())
        return self._segmenters[trained.stamp]

    def _runtime(self) -> "Runtime":
        from changeboard.models.runtime import choose_runtime

        return choose_runtime(self._settings.device, "float32")
