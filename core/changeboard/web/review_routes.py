"""The review deck's routes: cards out, votes in."""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from starlette.routing import Route

from changeboard.errors import ForbiddenError, RefusedError
from changeboard.language.claims import claim
from changeboard.project.audits.findings import progress_of
from changeboard.project.gallery.teaching import Teaching, teaching
from changeboard.project.review.blinding import overlap_of
from changeboard.project.review.dealing import Hand, deal, deal_audit, deal_contested
from changeboard.project.review.queue import MACHINE_DECIDED, UNREVIEWED
from changeboard.project.review.voting import cast, existing_region, why_in_vain
from changeboard.review.verdicts import ruling_of
from changeboard.store import audits, jobs, leases, people, snapshots, summary, votes
from changeboard.types.actors import Role
from changeboard.types.jobs import RefreshJob
from changeboard.types.pairs import HELD_OUT_SPLITS, Imagery, Pair
from changeboard.types.regions import WAITING, Direction, Region, State
from changeboard.types.votes import Answer, Vote
from changeboard.web.endpoints import (
    Addressed,
    Id,
    Message,
    existing_imagery,
    explained,
    require_role,
    route,
    voter,
)
from changeboard.web.site import Site
from changeboard.web.views import Json, evidence_view, own_vote_views, picture_view, region_view, vote_views

_REVIEWED = (State.ACCEPTED, State.REJECTED, State.UNSURE, State.BAD_IMAGERY)
_MAX_SHOWN_BYTES = 10_000


class Pile(Message):
    pile: Literal["queue", "contested", "audit"] = "queue"
    class_name: str | None = None


class QueueRequest(Pile):
    states: list[State] = Field(default=list(UNREVIEWED), min_length=1, max_length=len(State))
    without: list[Id] = Field(default=[], max_length=20_000)
    count: int = Field(12, ge=1, le=50)


class CardRequest(Pile):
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
        route(site, "POST", "queue/release", Message, _release),
        route(site, "GET", "cards/{region_id}", CardRequest, _one_card),
        route(site, "POST", "votes", Outbox, _votes),
    ]


def _queue(site: Site, request: QueueRequest) -> Json:
    workspace, count, holding = site.workspace, request.count, set(request.without)
    if request.pile == "contested":
        require_role(site, Role.REVIEWER)
        hand = deal_contested(workspace, count=count, class_name=request.class_name, holding=holding)
    elif request.pile == "audit":
        audit = site.blinding.audit
        hand = deal_audit(workspace, audit, site.actor, count=count, holding=holding) if audit else Hand([])
    else:
        wanted = request.model_dump(include={"count", "class_name", "states"})
        hand = deal(workspace, site.gallery.get(), site.actor, holding=holding, **wanted)
    taught = teaching(workspace)
    return {
        "cards": [_card(site, region, taught, request.pile) for region in hand.regions],
        "held_by_colleagues": hand.held_by_colleagues,
        "progress": _progress(site, request),
    }


def _release(site: Site, request: Message) -> Json:
    if site.actor.name:
        leases.release_all(site.workspace.db, site.actor.name)
    return {}


def _one_card(site: Site, request: CardRequest) -> Json:
    region = existing_region(site.workspace, request.region_id)
    return {
        "card": _card(site, region, teaching(site.workspace), request.pile),
        "progress": _progress(site, request),
    }


def _card(site: Site, region: Region, taught: Teaching, pile: str) -> Json:
    pair, region = existing_imagery(site, region.pair_id), site.blinding.view(region)
    if site.blinding.audit and region.id in site.blinding.blind:
        return _blind_card(site, pair, region, site.blinding.audit.id)
    db, covered, judged_claim = site.workspace.db, site.blinding.hides(region), None
    counting = [] if covered else votes.counting(db, region.id)
    # A plain vote would not move such a verdict, so a reviewer's is a ruling.
    fixed = (
        None if covered else "gold" if people.is_gold(db, region.id) else ruling_of(counting) and "settled"
    )
    adjudicating = (pile == "contested" or fixed) and site.actor.role.covers(Role.REVIEWER) and not covered
    if region.verdict_of is None and len(region.claims) > 1:
        # A vote answers the region's own claim, which must not change on screen as the judge changes its mind.
        judged_claim = region_view(site, region)["claim"]
        region = replace(region, final_class=region.class_name, final_direction=region.direction)
    elif region.state is not State.ACCEPTED and pile != "contested":
        region = _as_last_accepted(region, counting)
    return {
        **picture_view(site, pair, region),
        "judged_claim": judged_claim,
        "held_out": not taught.teaches(pair.id, region.footprint.box),
        "held_out_lifted": taught.lifted and isinstance(pair, Pair) and pair.split in HELD_OUT_SPLITS,
        "evidence": evidence_view(site, pair, region),
        "own_votes": own_vote_views(site, region),
        "fixed": fixed,
        "votes": vote_views(site, region) if adjudicating else None,
    }


def _as_last_accepted(region: Region, counting: list[Vote]) -> Region:
    """A correction outlasts a rejection, so that accepting again brings it back."""
    last = next((vote for vote in reversed(counting) if vote.answer is Answer.ACCEPT), None)
    if last is None:
        return region
    return replace(
        region,
        final_class=last.class_name or region.class_name,
        final_direction=last.direction or region.direction,
    )


def _blind_card(site: Site, pair: Imagery, region: Region, audit_id: int) -> Json:
    """The images, the outline and the claim that the snapshot makes, and nothing else of the machine's."""
    card = {**picture_view(site, pair, region), "blind": True, "own_votes": own_vote_views(site, region)}
    # A sampled region's successor is in no snapshot; a vote on it waits for the audit to end.
    if audits.has_item(site.workspace.db, audit_id, region.id):
        [decision] = snapshots.decisions(site.workspace.db, audit_id, region.id)
        said = claim(site.workspace.taxonomy.get(decision.class_name), decision.direction)
        card |= {
            "class_name": decision.class_name,
            "direction": decision.direction,
            "claim": said,
            "audit_id": audit_id,
            "own_votes": own_vote_views(site, region, audit_id),
        }
    return card


def _progress(site: Site, request: Pile) -> Json:
    db = site.workspace.db
    if request.pile == "audit":
        given, needed = progress_of(db, site.blinding.audit) if site.blinding.audit else (0, 0)
        return {"done": given, "total": needed, "text": f"{given} of the audit's {needed} votes"}
    if request.pile == "contested":
        left = len(leases.contested(db, overlap_of(site.workspace)))
        return {"done": 0, "total": left, "text": f"{left} to adjudicate"}
    counts = summary.state_counts(db, request.class_name)
    reviewed, judged, waiting = (
        sum(counts[state] for state in states) for states in (_REVIEWED, MACHINE_DECIDED, WAITING)
    )
    text = f"{reviewed} with a verdict · {judged} judged · {waiting} waiting"
    if lacking := len(leases.wanting(db, overlap_of(site.workspace), None)):
        text += f" · {lacking} lack votes"
    return {"done": reviewed + judged, "total": reviewed + judged + waiting, "text": text}


def _votes(site: Site, outbox: Outbox) -> Json:
    """One result for each event, in order, sent only once all are committed."""
    outbox.check(site)
    with site.workspace.db.transaction():
        results = [_take(site, event) for event in outbox.events]
        jobs.enqueue(site.workspace.db, RefreshJob())
    return {"results": results}


def _take(site: Site, event: Json) -> Json:
    try:
        vote = Vote(**VoteEvent.model_validate(event).model_dump())
        if len(json.dumps(vote.shown)) > _MAX_SHOWN_BYTES:
            raise RefusedError("The vote describes too much of the screen. Reload the page and vote again.")
        try:
            voter(site, vote.annotator)
        except ForbiddenError as error:
            return {"stored": False, "error": str(error), "for_another": True}
        if vote.overrules:
            require_role(site, Role.REVIEWER)
        cast(site.workspace, vote)
    except ValidationError as error:
        return {"stored": False, "error": explained(error)}
    except RefusedError as error:
        return {"stored": False, "error": str(error)}
    # Gold that was dealt to an annotator is a test, and must pass for any other card.
    tell_gold = site.actor.role.covers(Role.REVIEWER) or bool(vote.shown.get("linked"))
    why = why_in_vain(site.workspace, vote.event_id, tell_gold=tell_gold)
    return {"stored": True, **({"in_vain": why} if why else {})}
