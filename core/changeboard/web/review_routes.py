"""The review deck's routes: cards out, votes in."""

import json
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, ValidationError
from starlette.routing import Route

from changeboard.errors import RefusedError
from changeboard.gallery.teaching import Teaching, teaching
from changeboard.review.queue import UNREVIEWED, next_regions
from changeboard.review.voting import cast, existing_region
from changeboard.store import jobs, summary
from changeboard.store.records import WAITING, Answer, Direction, Region, State, Vote
from changeboard.web.endpoints import Addressed, Id, Message, existing_pair, explained, route
from changeboard.web.site import Site
from changeboard.web.views import Json, evidence_view, picture_view, region_view

_REVIEWED = (State.ACCEPTED, State.REJECTED, State.UNSURE, State.BAD_IMAGERY)
_MAX_SHOWN_BYTES = 10_000


class QueueRequest(Message):
    class_name: str | None = None
    states: list[State] = Field(default=list(UNREVIEWED), min_length=1, max_length=len(State))
    without: list[Id] = Field(default=[], max_length=20_000)
    count: int = Field(12, ge=1, le=50)


class CardRequest(Message):
    region_id: Id
    class_name: str | None = None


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


class Outbox(Addressed):
    # Checked one by one, so that a malformed event cannot jam those behind it.
    events: list[dict[str, Any]] = Field(max_length=100)


def routes(site: Site) -> list[Route]:
    return [
        route(site, "POST", "queue", QueueRequest, _queue),
        route(site, "GET", "cards/{region_id}", CardRequest, _one_card),
        route(site, "POST", "votes", Outbox, _votes),
    ]


def _queue(site: Site, request: QueueRequest) -> Json:
    found = next_regions(site.workspace, site.gallery.get(), **request.model_dump())
    taught = teaching(site.workspace)
    return {
        "cards": [_card(site, region, taught) for region in found],
        "progress": _progress(site, request.class_name),
    }


def _one_card(site: Site, request: CardRequest) -> Json:
    region = existing_region(site.workspace, request.region_id)
    return {
        "card": _card(site, region, teaching(site.workspace)),
        "progress": _progress(site, request.class_name),
    }


def _card(site: Site, region: Region, taught: Teaching) -> Json:
    pair = existing_pair(site, region.pair_id)
    judged_claim = None
    if region.verdict_of is None and len(region.claims) > 1:
        # A vote answers the region's own claim, which must not change on screen as the judge changes its mind.
        judged_claim = region_view(site, region)["claim"]
        region = replace(region, final_class=region.class_name, final_direction=region.direction)
    return {
        **picture_view(site, pair, region),
        "judged_claim": judged_claim,
        "held_out": pair.id in taught.held_out,
        "held_out_lifted": taught.lifted,
        "evidence": evidence_view(site, pair, region),
    }


def _progress(site: Site, class_name: str | None) -> Json:
    counts = summary.state_counts(site.workspace.db, class_name)
    return {
        "reviewed": sum(counts[state] for state in _REVIEWED),
        "waiting": sum(counts[state] for state in WAITING),
        "by_judge": counts[State.MACHINE_ACCEPTED] + counts[State.MACHINE_REJECTED],
    }


def _votes(site: Site, outbox: Outbox) -> Json:
    """One result for each event, in order, sent only once all are committed."""
    outbox.check(site)
    with site.workspace.db.transaction():
        results = [_take(site, event) for event in outbox.events]
        jobs.enqueue(site.workspace.db, "refresh")
    return {"results": results}


def _take(site: Site, event: Json) -> Json:
    try:
        vote = Vote(**VoteEvent.model_validate(event).model_dump())
        if len(json.dumps(vote.shown)) > _MAX_SHOWN_BYTES:
            raise RefusedError("The vote describes too much of the screen. Reload the page and vote again.")
        cast(site.workspace, vote)
    except ValidationError as error:
        return {"stored": False, "error": explained(error)}
    except RefusedError as error:
        return {"stored": False, "error": str(error)}
    return {"stored": True}
