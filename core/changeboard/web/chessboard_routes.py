"""The routes of the Chessboard explorer."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field
from starlette.responses import Response
from starlette.routing import Route

from changeboard.errors import RefusedError
from changeboard.imagery.crops import png_bytes
from changeboard.jobs.resident import LONGEST_WAIT, Resident
from changeboard.landcover.checkmate.exact import ExactReader
from changeboard.landcover.checkmate.inference import PatchPrediction, PredictionRequest, reading_as_json
from changeboard.landcover.checkmate.reader import EXACT, ReaderInput, summary
from changeboard.landcover.checkmate.trained import ORACLE, READERS
from changeboard.landcover.chessboard.answers import ANSWERS, NAMES, PALETTE
from changeboard.landcover.chessboard.cell_table import CellTable
from changeboard.landcover.chessboard.dataset import Filter
from changeboard.landcover.chessboard.sentinel import read_patch_image
from changeboard.language.grid import CELLS
from changeboard.project.landcover import LandCover
from changeboard.types.geometry import Pixels
from changeboard.web.endpoints import Json, Message, route
from changeboard.web.site import Site

PAGE_SIZE = 40
_SHORT_WAIT = 1


def _one_of(choices: tuple[str, ...]) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError("it is none of the choices")
        return value

    return AfterValidator(check)


class QuestionsRequest(Message):
    dataset: str
    type: str | None = None
    class_name: Annotated[str, _one_of(NAMES)] | None = None
    answer: Annotated[str, _one_of(ANSWERS)] | None = None
    split: str | None = None
    patch: str | None = None
    page: int = Field(0, ge=0, le=10**9)


class AskRequest(Message):
    dataset: str
    patch: str
    question: str = Field("", max_length=2000)
    hidden: list[Annotated[str, _one_of(CELLS)]] = Field([], max_length=len(CELLS))
    segmenter: str | None = None
    patient: bool = False
    """Wait for the trained models even if they have yet to load."""


class Picture(Message):
    layer: Literal["image", "oracle", "predicted", "wrong"]
    dataset: str
    patch: str
    segmenter: str | None = None


def routes(site: Site, resident: Resident) -> list[Route]:
    return [
        route(site, "GET", "chessboard/questions", QuestionsRequest, _browse),
        route(site, "POST", "chessboard/ask", AskRequest, partial(_ask, resident)),
        route(site, "GET", "chessboard/{layer}.png", Picture, partial(_picture, resident)),
    ]


def _browse(site: Site, request: QuestionsRequest) -> Json:
    dataset = LandCover(site.project).dataset(request.dataset)
    patch = dataset.patch(request.patch).number if request.patch else None
    wanted = Filter(request.type, request.class_name, request.answer, request.split, patch)
    total, questions = dataset.browse(wanted, limit=PAGE_SIZE, offset=request.page * PAGE_SIZE)
    return {"total": total, "page_size": PAGE_SIZE, "questions": [asdict(question) for question in questions]}


def _ask(resident: Resident, site: Site, request: AskRequest) -> Json:
    """While the trained models load, the exact reader answers alone, and `pending` tells the page to ask again."""
    land, question = LandCover(site.project), request.question.strip()
    dataset = land.dataset(request.dataset)
    patch = dataset.patch(request.patch)
    asked = PredictionRequest(
        dataset.labels(patch.number),
        patch.imagery,
        request.segmenter if patch.imagery else None,
        tuple(land.model_names(READERS) if question else ()),
        question,
        tuple(sorted(set(request.hidden))),
    )
    oracle = PatchPrediction({ORACLE: asked.reference})
    seconds = LONGEST_WAIT if request.patient else _SHORT_WAIT
    found = resident.predict(asked, seconds) if asked.segmenter or asked.readers else oracle
    shown, reference = found or oracle, dataset.find(patch.number, question)
    return {
        "patch": {"name": patch.name, "split": patch.split, "has_imagery": patch.imagery is not None},
        "synthetic": dataset.card.synthetic,
        "reference": reference and asdict(reference),
        "pending": found is None,
        "errors": shown.errors,
        "maps": [
            _chain(source, labels, asked, shown.readings.get(source, {}))
            for source, labels in shown.maps.items()
        ],
    }


def _chain(source: str, labels: Pixels, asked: PredictionRequest, learned: Json) -> Json:
    """From one map to its summary, and on to each reader's answer."""
    whole = CellTable.of(labels)
    table = whole.hiding(asked.hidden)
    exact, unhidden = map(
        reading_as_json, ExactReader().read([ReaderInput(asked.question, seen) for seen in (table, whole)])
    )
    return {
        "source": source,
        "pixels": whole.pixels.tolist(),
        "holds": whole.holds.tolist(),
        "wrong_share": float((labels != asked.reference).mean()),
        "summary": summary(table),
        "readings": {EXACT: exact, **learned} if asked.question else {},
        "unhidden": unhidden.get("answer"),
    }


def _picture(resident: Resident, site: Site, request: Picture) -> Response:
    dataset = LandCover(site.project).dataset(request.dataset)
    patch = dataset.patch(request.patch)
    reference = dataset.labels(patch.number)
    if request.layer == "image":
        pixels = read_patch_image(patch.imagery)
    elif request.layer == "oracle":
        pixels = PALETTE[reference]
    else:
        asked = PredictionRequest(reference, patch.imagery, request.segmenter)
        found = resident.predict(asked, LONGEST_WAIT) if asked.segmenter else None
        if not found or (predicted := found.maps.get(asked.segmenter or "")) is None:
            raise RefusedError("This patch has no prediction yet. Choose a segmenter, and wait for it.")
        if request.layer == "predicted":
            pixels = PALETTE[predicted]
        else:
            pixels = np.zeros((*reference.shape, 4), dtype=np.uint8)
            pixels[..., 3] = 255 * (predicted != reference)
    return Response(png_bytes(pixels), media_type="image/png", headers={"Cache-Control": "no-store"})
