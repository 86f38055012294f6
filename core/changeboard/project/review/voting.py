"""Take a vote: check it, log it once, and bring the verdict up to date."""

import unicodedata
import uuid
from dataclasses import replace

from changeboard.errors import RefusedError
from changeboard.project.review.independence import is_informed
from changeboard.project.workspace import Workspace
from changeboard.review.verdicts import ruling_of, verdict_of
from changeboard.store import accounts, audits, jobs, leases, lineage, names, people, regions, votes
from changeboard.types.jobs import RefreshJob
from changeboard.types.regions import Region, Source
from changeboard.types.votes import Answer, Vote

MAX_NAME_LENGTH = 60


def new_event_id() -> str:
    return uuid.uuid4().hex


def clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise RefusedError(f"A name needs 1 to {MAX_NAME_LENGTH} printable characters. Give another.")
    return name


def cast(workspace: Workspace, vote: Vote) -> None:
    """Store a vote. One whose event id is known is a resend, and changes nothing."""
    db = workspace.db
    name, by_person = clean_name(vote.annotator), vote.source is Source.HUMAN
    with db.transaction():
        if votes.find(db, vote.event_id):
            return
        vote = replace(vote, annotator=names.spelling(db, name) if by_person else name)
        region = existing_region(workspace, vote.region_id)
        _check(workspace, region, vote)
        _check_audit(workspace, vote)
        on_gold = not vote.overrules and not vote.audit_id and people.is_gold(db, region.id)
        informed = by_person and not on_gold and is_informed(workspace, region, vote.annotator)
        votes.append(db, replace(vote, on_gold=on_gold, informed=informed))
        leases.release(db, vote.annotator, region.id)
        leases.renew(db, vote.annotator, 60 * workspace.settings.team.lease_minutes)
        if not vote.audit_id:
            recount(workspace, region)


def why_in_vain(workspace: Workspace, event_id: str, *, tell_gold: bool) -> str | None:
    """For the person whose stored vote cannot move the verdict."""
    db = workspace.db
    vote = votes.find(db, event_id)
    if vote is None or vote.answer is Answer.UNDO:
        return None
    if people.annotators(db).get(vote.annotator):
        return "An admin has set your votes aside. Ask them to restore them."
    if vote.on_gold:
        return "This region is gold, and keeps its verdict. A reviewer can change it." if tell_gold else None
    ruling = ruling_of(votes.counting(db, vote.region_id))
    if ruling and ruling.annotator != vote.annotator:
        return "This region is settled by a ruling, which stands. A reviewer can change it."
    return None


def recount(workspace: Workspace, region: Region) -> None:
    db = workspace.db
    votes.set_verdict(db, region.id, verdict_of(region, votes.counting(db, region.id)))
    lineage.follow_vote(db, region)


def set_excluded(workspace: Workspace, name: str, excluded: bool) -> int:
    """Set a person's votes aside, or restore them; returns how many regions that touches. The log keeps them."""
    db = workspace.db
    with db.transaction():
        name = names.spelling(db, clean_name(name))
        if name not in people.annotators(db) and not accounts.credentials(db, name):
            raise RefusedError(f"Nobody is named {name}. `changeboard users list` shows the names.")
        touched = people.set_excluded(db, name, excluded)
        for region_id in touched:
            recount(workspace, regions.get(db, region_id))
        leases.release_all(db, name)
        jobs.enqueue(db, RefreshJob())
    return len(touched)


def existing_region(workspace: Workspace, region_id: int) -> Region:
    try:
        return regions.get(workspace.db, region_id)
    except KeyError:
        raise RefusedError(f"There is no region {region_id} in this workspace. Reload the page.") from None


def _same_person(workspace: Workspace, one: Vote, other: Vote) -> bool:
    return names.spelling(workspace.db, one.annotator) == names.spelling(workspace.db, other.annotator)


def _check(workspace: Workspace, region: Region, vote: Vote) -> None:
    if vote.answer is not Answer.ACCEPT and (vote.class_name or vote.direction or vote.wrong_outline):
        raise RefusedError("Only an accepting vote can correct a class, direction or outline. Vote again.")
    if vote.class_name and vote.class_name not in (region.class_name, region.final_class):
        workspace.taxonomy.require(vote.class_name)
    if (vote.answer is Answer.UNDO) != (vote.undoes is not None):
        raise RefusedError("An undo, and only an undo, names an earlier vote. Vote again.")
    if vote.undoes is not None:
        earlier = votes.find(workspace.db, vote.undoes)
        mine = earlier and earlier.source is vote.source and _same_person(workspace, earlier, vote)
        if not earlier or not mine or earlier.region_id != region.id or earlier.answer is Answer.UNDO:
            raise RefusedError(
                "You can undo only a vote of your own on this region. Vote on it again instead."
            )


def _check_audit(workspace: Workspace, vote: Vote) -> None:
    undone = votes.find(workspace.db, vote.undoes) if vote.undoes else None
    audit_id = undone.audit_id if undone else vote.audit_id
    if audit_id is None:
        return
    audit = audits.running(workspace.db)
    if audit is None or audit.id != audit_id:
        raise RefusedError(
            "That audit has ended, and its votes are final. Vote on the region in the queue instead."
        )
    if (
        vote.overrules
        or vote.source is not audit.source
        or not audits.has_item(workspace.db, audit_id, vote.region_id)
    ):
        raise RefusedError("This vote does not belong to the audit. Reload the page.")
