"""What the trained models say of one patch of the explorer."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from changeboard.errors import ChangeboardError
from changeboard.landcover.checkmate.loading import CheckmateModels
from changeboard.landcover.checkmate.reader import ReaderInput, Reading
from changeboard.landcover.checkmate.trained import ORACLE
from changeboard.landcover.chessboard.cell_table import CellTable
from changeboard.types.geometry import Pixels


@dataclass(frozen=True, eq=False)
class PredictionRequest:
    reference: Pixels
    imagery: Path | None
    segmenter: str | None
    readers: tuple[str, ...] = ()
    question: str = ""
    hidden: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class PatchPrediction:
    maps: dict[str, Pixels]
    """The oracle's, and then the segmenter's."""
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By map and reader."""
    errors: list[str] = field(default_factory=list)


def reading_as_json(reading: Reading | ChangeboardError) -> dict[str, Any]:
    if isinstance(reading, Reading):
        return {**asdict(reading), "sentence": reading.sentence}
    return {"refusal": str(reading)}


def predict(models: CheckmateModels, request: PredictionRequest) -> PatchPrediction:
    """A model that fails is reported beside what the earlier ones gave."""
    found = PatchPrediction({ORACLE: request.reference})
    try:
        if request.segmenter:
            [found.maps[request.segmenter]] = models.segmenter(request.segmenter).segment_patches(
                [request.imagery]
            )
        for source, labels in found.maps.items():
            table = CellTable.of(labels).hiding(request.hidden)
            asked = [ReaderInput(request.question, table, request.imagery)]
            found.readings[source] = {
                name: reading_as_json(models.reader(name).read(asked)[0]) for name in request.readers
            }
    except ChangeboardError as error:
        found.errors.append(str(error))
    return found
