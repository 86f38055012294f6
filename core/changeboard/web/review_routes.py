"""The review deck's routes: cards out, votes in."""

from typing import Annotated, Any

from pydantic import Field, ValidationError
from starlette.routing import Route

from changeboard.project.review.cards import Cards, Pile
from changeboard.project.review.queue import ReviewQueue
from changeboard.project.review.voting import Voting
from changeboard.types.geometry import Box
from changeboard.types.pairs import DATES
from changeboard.types.regions import UNREVIEWED, Direction, State
from changeboard.types.votes import Answer, Vote
from changeboard.web.endpoints import Addressed, Id, Json, Message, explained, route
from changeboard.web.site import Site


class CardFilter(Message):
    pile: Pile = "queue"
    class_name: str | None = None


class QueueRequest(CardFilter):
    states: list[State] = Field(default=list(UNREVIEWED), min_length=1, max_length=len(State))
    without: list[Id] = Field(default=[], max_length=20_000)
    count: int = Field(12, ge=1, le=50)


class CardRequest(CardFilter):
    region_id: Id


class VoteEvent(Message):
    event_id: Annotated[str, Field(min_length=8, max_length=64)]
    region_id: Id
    annotator: str
    answer: Answer
    class_name: str | None = None
    direction: Direction | None = None
    wrong_outline: bool = False
    overrules: bool = False
    undoes: str | None = None
    shown: dict[str, Any] = Field(default={})
    milliseconds: Id | None = None
    audit_id: Id | None = None


class Outbox(Addressed):
    # Checked one by one, so that a malformed event cannot jam those behind it.
    events: list[dict[str, Any]] = Field(max_length=100)


def routes(site: Site) -> list[Route]:
    return [
        route(site, "POST", "queue", QueueRequest, _queue),
        route(site, "POST", "queue/release", Message, lambda site, _: ReviewQueue(site.project).release()),
        route(site, "GET", "cards/{region_id}", CardRequest, _one_card),
        route(site, "POST", "votes", Outbox, _votes),
    ]


def _queue(site: Site, request: QueueRequest) -> Json:
    cards = Cards(site.project)
    taken = cards.take(**dict(request))
    taken["cards"] = [_with_images(site, card) for card in taken["cards"]]
    return {**taken, "progress": cards.progress(request.pile, request.class_name)}


def _one_card(site: Site, request: CardRequest) -> Json:
    cards = Cards(site.project)
    card = _with_images(site, cards.card(request.region_id, request.pile))
    return {"card": card, "progress": cards.progress(request.pile, request.class_name)}


def _with_images(site: Site, card: Json) -> Json:
    images = [site.image_url(card["pair_id"], date, Box(**card["window"])) for date in DATES]
    return {
        **card,
        "images": images,
        "map": site.image_url(card["pair_id"], card["direction"].date, size=160),
    }


def _votes(site: Site, outbox: Outbox) -> Json:
    """One result for each event, in order."""
    parsed = list(map(_parse, outbox.events))
    receipts = iter(Voting(site.project).cast_each([vote for vote in parsed if isinstance(vote, Vote)]))
    return {"results": [next(receipts) if isinstance(vote, Vote) else vote for vote in parsed]}


def _parse(event: Json) -> Vote | Json:
    try:
        return Vote(**dict(VoteEvent.model_validate(event)))
    except ValidationError as error:
        return {"stored": False, "error": explained(error)}
