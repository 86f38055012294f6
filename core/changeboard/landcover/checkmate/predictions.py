"""What trained models said of the explorer's patches. The worker writes these files, and the page reads them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from changeboard.errors import ChangeboardError
from changeboard.files import digest, replacing
from changeboard.landcover.checkmate.loading import CheckmateModels
from changeboard.landcover.checkmate.reader import ReaderInput, Reading
from changeboard.landcover.checkmate.trained import ORACLE, READERS, SEGMENTERS, trained_model, trained_models
from changeboard.landcover.chessboard.cell_table import CellTable
from changeboard.landcover.chessboard.dataset import Dataset
from changeboard.project.workspace import Workspace
from changeboard.types.geometry import Pixels


@dataclass(frozen=True)
class PredictionRequest:
    dataset: str
    patch: str
    question: str = ""
    hidden: tuple[str, ...] = ()
    segmenter: str | None = None


def described(reading: Reading | ChangeboardError) -> dict[str, Any]:
    if isinstance(reading, Reading):
        return {**asdict(reading), "sentence": reading.sentence}
    return {"refusal": str(reading)}


class Predictions:
    def __init__(self, workspace: Workspace, inquiry: PredictionRequest) -> None:
        self.inquiry, self.dataset = inquiry, Dataset(workspace.root, inquiry.dataset)
        self.patch = self.dataset.patch(inquiry.patch)
        self.readers = trained_models(workspace.root, READERS) if inquiry.question else []
        usable = inquiry.segmenter and self.patch.imagery
        self.segmenter = trained_model(workspace.root, SEGMENTERS, inquiry.segmenter) if usable else None
        self._folder = workspace.cache / "checkmate"
        self._key = (
            self.dataset.name,
            self.dataset.stamp,
            self.patch.name,
            self.segmenter and self.segmenter.stamp,
        )

    def maps(self) -> dict[str, Pixels]:
        """The oracle's and, once it is made, the segmenter's."""
        maps = {ORACLE: self.dataset.labels(self.patch.number)}
        if self.segmenter and self._map_path.exists():
            maps[self.segmenter.name] = np.load(self._map_path)
        return maps

    def stored(self) -> dict[str, Any] | None:
        """`readings` by map and reader, and `errors`; None while the worker has yet to make them."""
        if not self.readers and not self.segmenter:
            return {"readings": {}, "errors": []}
        try:
            return dict(json.loads(self._readings_path.read_text(encoding="utf-8")))
        except (OSError, ValueError):
            return None

    def forget(self) -> None:
        self._readings_path.unlink(missing_ok=True)

    def make(self, stages: CheckmateModels) -> None:
        errors, readings = [], dict[str, dict[str, Any]]()
        try:
            if self.segmenter and not self._map_path.exists():
                [labels] = stages.segmenter(self.segmenter.name).segment_patches([self.patch.imagery])
                with replacing(self._map_path) as partial:
                    np.save(partial, labels)
            for source, labels in self.maps().items():
                table = CellTable.of(labels).hiding(self.inquiry.hidden)
                asked = [ReaderInput(self.inquiry.question, table, self.patch.imagery)]
                readings[source] = {
                    one.name: described(stages.reader(one.name).read(asked)[0]) for one in self.readers
                }
        except ChangeboardError as error:
            errors.append(str(error))
        with replacing(self._readings_path) as partial:
            partial.write_text(json.dumps({"readings": readings, "errors": errors}), encoding="utf-8")

    @property
    def _map_path(self) -> Path:
        return self._folder / f"{digest(self._key)}.npy"

    @property
    def _readings_path(self) -> Path:
        asked = self.inquiry.question, self.inquiry.hidden, [reader.stamp for reader in self.readers]
        return self._folder / f"{digest(self._key, asked)}.json"
