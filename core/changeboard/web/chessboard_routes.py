"""The routes of the Chessboard explorer."""

from dataclasses import asdict
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field
from starlette.responses import Response
from starlette.routing import Route

from changeboard.errors import RefusedError
from changeboard.imagery.crops import png_bytes
from changeboard.landcover.checkmate.exact import ExactReader
from changeboard.landcover.checkmate.predictions import PredictionRequest, Predictions, described
from changeboard.landcover.checkmate.reader import EXACT, ReaderInput
from changeboard.landcover.checkmate.summary import summary
from changeboard.landcover.checkmate.trained import ORACLE
from changeboard.landcover.chessboard.answers import ANSWERS
from changeboard.landcover.chessboard.cell_table import CellTable
from changeboard.landcover.chessboard.dataset import Dataset, Filter
from changeboard.landcover.chessboard.legend import NAMES, PALETTE
from changeboard.landcover.chessboard.sentinel import read_patch_image
from changeboard.language.grid import CELLS
from changeboard.store import jobs
from changeboard.types.geometry import Pixels
from changeboard.types.jobs import (
    PredictJob,
)
from changeboard.web.endpoints import Id, Message, route
from changeboard.web.site import Site
from changeboard.web.views import Json

PAGE_SIZE = 40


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
    polls: Id = 0


class Picture(Message):
    layer: Literal["image", "oracle", "predicted", "wrong"]
    dataset: str
    patch: str
    segmenter: str | None = None


def routes(site: Site) -> list[Route]:
    return [
        route(site, "GET", "chessboard/questions", QuestionsRequest, _browse),
        route(site, "POST", "chessboard/ask", AskRequest, _ask),
        route(site, "GET", "chessboard/{layer}.png", Picture, _picture),
    ]


def _browse(site: Site, request: QuestionsRequest) -> Json:
    dataset = Dataset(site.workspace.root, request.dataset)
    patch = dataset.patch(request.patch).number if request.patch else None
    wanted = Filter(request.type, request.class_name, request.answer, request.split, patch)
    total, questions = dataset.browse(wanted, limit=PAGE_SIZE, offset=request.page * PAGE_SIZE)
    return {"total": total, "page_size": PAGE_SIZE, "questions": [asdict(question) for question in questions]}


def _ask(site: Site, request: AskRequest) -> Json:
    """Trained models answer in the worker; until they have, `pending` tells the page to ask again."""
    hidden = tuple(sorted(set(request.hidden)))
    inquiry = PredictionRequest(
        request.dataset, request.patch, request.question.strip(), hidden, request.segmenter
    )
    predictions = Predictions(site.workspace, inquiry)
    stored = predictions.stored()
    if stored is None and not request.polls:
        jobs.enqueue(site.workspace.db, PredictJob(**asdict(inquiry)))
    elif stored and stored["errors"]:
        predictions.forget()  # so that asking again tries again
    maps, patch = predictions.maps(), predictions.patch
    reference = predictions.dataset.find(patch.number, inquiry.question)
    learned = stored["readings"] if stored else {}
    return {
        "patch": {"name": patch.name, "split": patch.split, "has_imagery": patch.imagery is not None},
        "synthetic": predictions.dataset.card.synthetic,
        "reference": reference and asdict(reference),
        "pending": stored is None,
        "errors": stored["errors"] if stored else [],
        "maps": [
            _chain(source, labels, maps[ORACLE], inquiry, learned.get(source, {}))
            for source, labels in maps.items()
        ],
    }


def _chain(source: str, labels: Pixels, reference: Pixels, inquiry: PredictionRequest, learned: Json) -> Json:
    """From one map to its summary, and on to each reader's answer."""
    whole = CellTable.of(labels)
    table = whole.hiding(inquiry.hidden)
    exact, unhidden = map(
        described, ExactReader().read([ReaderInput(inquiry.question, seen) for seen in (table, whole)])
    )
    return {
        "source": source,
        "pixels": whole.pixels.tolist(),
        "holds": whole.holds.tolist(),
        "wrong_share": float((labels != reference).mean()),
        "summary": summary(table),
        "readings": {EXACT: exact, **learned} if inquiry.question else {},
        "unhidden": unhidden.get("answer"),
    }


def _picture(site: Site, request: Picture) -> Response:
    predictions = Predictions(
        site.workspace, PredictionRequest(request.dataset, request.patch, segmenter=request.segmenter)
    )
    reference, *predicted = predictions.maps().values()
    if request.layer == "image":
        pixels = read_patch_image(predictions.patch.imagery)
    elif request.layer == "oracle":
        pixels = PALETTE[reference]
    elif not predicted:
        raise RefusedError("This patch has no prediction yet. Choose a segmenter, and wait for it.")
    elif request.layer == "predicted":
        pixels = PALETTE[predicted[0]]
    else:
        pixels = np.zeros((*reference.shape, 4), dtype=np.uint8)
        pixels[..., 3] = 255 * (predicted[0] != reference)
    return Response(png_bytes(pixels), media_type="image/png", headers={"Cache-Control": "no-store"})
