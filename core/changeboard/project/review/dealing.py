"""Deal cards to one person of a team: second opinions, new regions and gold, or an audit's sample."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from changeboard.judge.gallery import Gallery
from changeboard.project.review.blinding import Blinding, overlap_of
from changeboard.project.review.queue import UNREVIEWED, next_regions
from changeboard.project.workspace import Workspace
from changeboard.store import audits, leases, people, regions
from changeboard.types.actors import Actor, Role
from changeboard.types.audits import Audit
from changeboard.types.regions import WAITING, Region, State

_ATTEMPTS = 3


@dataclass(frozen=True)
class Hand:
    regions: list[Region]
    held_by_colleagues: int = 0


def deal(
    workspace: Workspace,
    gallery: Gallery,
    actor: Actor,
    *,
    count: int,
    class_name: str | None = None,
    states: Sequence[State] = UNREVIEWED,
    holding: Collection[int] = (),
) -> Hand:
    """`holding` is what the person's browser has; their other leases are given up."""
    db, overlap, blinding = workspace.db, overlap_of(workspace), Blinding(workspace, actor)
    if actor.name:
        leases.release_all(db, actor.name, keeping=holding)
    if not set(states) <= set(UNREVIEWED):  # looking through decided regions takes no lease
        without = [*holding, *blinding.hidden]
        found = next_regions(
            workspace, gallery, count=count, class_name=class_name, states=states, without=without
        )
        return Hand([region for region in found if not blinding.hides(region)])

    dealt: list[Region] = []
    passed = {*holding, *leases.voted_in_vain(db, actor.name)}
    for attempt in range(1, _ATTEMPTS + 1):
        full, wanted = leases.full(db, overlap, actor.name), count - len(dealt)
        # Everyone competes for the same second opinions, so the last attempt settles for new regions.
        again = (
            _second_opinions(workspace, actor, class_name, passed | full, wanted)
            if set(WAITING) <= set(states) and attempt < _ATTEMPTS
            else []
        )
        offered = again + next_regions(
            workspace,
            gallery,
            count=wanted - len(again),
            class_name=class_name,
            states=states,
            without=[*passed, *full],
            # Colleagues who ask at the same moment should not all want the same regions.
            seed=random.Random(actor.name).randrange(10_000) if actor.signed_in else 0,
        )
        won = _lease(workspace, actor, offered)
        dealt += won
        passed.update(region.id for region in offered)
        if len(won) == len(offered):
            break
    held = leases.askable(
        db, overlap, actor.name or "", list(leases.full(db, overlap, actor.name) - set(holding))
    )
    return Hand(_with_gold(workspace, actor, dealt, class_name, holding), len(held))


def deal_audit(
    workspace: Workspace, audit: Audit, actor: Actor, *, count: int, holding: Collection[int] = ()
) -> Hand:
    db = workspace.db
    with db.transaction():
        voters, leased = audits.voters(db, audit), audits.leased_to_others(db, audit.id, actor.name)
        done = audits.voted_by(db, audit.id, actor.name) | set(holding)
        places = {
            item.region_id: free
            for item in audits.items(db, audit.id)
            if item.region_id not in done and (free := audit.votes_each - len(voters[item.region_id]))
        }
        available = [region_id for region_id, free in places.items() if free > leased.get(region_id, 0)]
        if actor.name:
            leases.release_all(db, actor.name, keeping=holding)
            leases.take(db, actor.name, audit.id, available[:count], _lease_seconds(workspace))
    return Hand([regions.get(db, region_id) for region_id in available[:count]], len(places) - len(available))


def deal_contested(
    workspace: Workspace, *, count: int, class_name: str | None, holding: Collection[int] = ()
) -> Hand:
    found = leases.contested(workspace.db, overlap_of(workspace))
    return Hand([r for r in found if r.id not in holding and class_name in (None, r.class_name)][:count])


def _second_opinions(
    workspace: Workspace, actor: Actor, class_name: str | None, passed: set[int], count: int
) -> list[Region]:
    found: list[Region] = []
    for region_id in leases.wanting(workspace.db, overlap_of(workspace), actor.name):
        if len(found) == count:
            break
        if region_id not in passed:
            region = regions.get(workspace.db, region_id)
            found += [region] * (class_name in (None, region.class_name))
    return found


def _lease(workspace: Workspace, actor: Actor, offered: list[Region]) -> list[Region]:
    """Choosing is slow and holds no lock, so each choice is checked again under one."""
    if not actor.name or not offered:
        return offered
    db, overlap = workspace.db, overlap_of(workspace)
    with db.transaction():
        free = leases.askable(db, overlap, actor.name, [region.id for region in offered])
        free -= leases.full(db, overlap, actor.name)
        leases.take(db, actor.name, leases.QUEUE, free, _lease_seconds(workspace))
    return [region for region in offered if region.id in free]


def _with_gold(
    workspace: Workspace, actor: Actor, dealt: list[Region], class_name: str | None, holding: Collection[int]
) -> list[Region]:
    if not actor.name or actor.role.covers(Role.REVIEWER):
        return dealt
    gold = [
        found
        for found in people.unanswered_gold(workspace.db, actor.name, class_name)
        if found not in holding
    ]
    random.shuffle(gold)
    share, mixed = workspace.settings.team.gold_share, []
    for region in dealt:
        if gold and random.random() < share / (1 - share):
            mixed.append(regions.get(workspace.db, gold.pop()))
        mixed.append(region)
    return mixed


def _lease_seconds(workspace: Workspace) -> float:
    return 60 * workspace.settings.team.lease_minutes
