"""Take a vote: check it, log it once, and bring the verdict up to date."""

import unicodedata
import uuid
from dataclasses import replace

from changeboard.errors import RefusedError
from changeboard.review.veil import overlap_of
from changeboard.review.verdicts import verdict_of
from changeboard.store import accounts, audits, jobs, leases, lineage, people, regions, votes
from changeboard.store.records import Answer, Region, Source, Vote
from changeboard.workspace import Workspace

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
    vote = replace(vote, annotator=clean_name(vote.annotator))
    with db.transaction():
        if votes.find(db, vote.event_id):
            return
        region = existing_region(workspace, vote.region_id)
        _check(workspace, region, vote)
        _check_audit(workspace, vote)
        on_gold = not vote.overrules and not vote.audit_id and people.is_gold(db, region.id)
        others = any(
            other.annotator.lower() != vote.annotator.lower() and other.source is vote.source
            for other in votes.counting(db, region.id)
        )
        informed = (
            vote.source is Source.HUMAN
            and others
            and not on_gold
            and not leases.lacks_votes(db, overlap_of(workspace), region.id)
        )
        votes.append(db, replace(vote, on_gold=on_gold, informed=informed))
        leases.release(db, vote.annotator, region.id)
        leases.renew(db, vote.annotator, 60 * workspace.settings.team.lease_minutes)
        if not vote.audit_id:
            recount(workspace, region)


def recount(workspace: Workspace, region: Region) -> None:
    db = workspace.db
    votes.set_verdict(db, region.id, verdict_of(region, votes.counting(db, region.id)))
    lineage.follow_vote(db, region)


def set_excluded(workspace: Workspace, name: str, excluded: bool) -> int:
    """Set a person's votes aside, or restore them; returns how many regions that touches. The log keeps them."""
    db = workspace.db
    with db.transaction():
        name = clean_name(name)
        if name.lower() not in map(str.lower, people.annotators(db)) and not accounts.credentials(db, name):
            raise RefusedError(f"Nobody is named {name}. `changeboard users list` shows the names.")
        touched = people.set_excluded(db, name, excluded)
        for region_id in touched:
            recount(workspace, regions.get(db, region_id))
        leases.release_all(db, name)
        jobs.enqueue(db, "refresh")
    return len(touched)


def existing_region(workspace: Workspace, region_id: int) -> Region:
    try:
        return regions.get(workspace.db, region_id)
    except KeyError:
        raise RefusedError(f"There is no region {region_id} in this workspace. Reload the page.") from None


def _check(workspace: Workspace, region: Region, vote: Vote) -> None:
    if vote.answer is not Answer.ACCEPT and (vote.class_name or vote.direction or vote.wrong_outline):
        raise RefusedError("Only an accepting vote can correct a class, direction or outline. Vote again.")
    if vote.class_name and vote.class_name not in (region.class_name, region.final_class):
        workspace.taxonomy.require(vote.class_name)
    if (vote.answer is Answer.UNDO) != (vote.undoes is not None):
        raise RefusedError("An undo, and only an undo, names an earlier vote. Vote again.")
    if vote.undoes is not None:
        earlier = votes.find(workspace.db, vote.undoes)
        mine = earlier and (earlier.annotator.lower(), earlier.source) == (
            vote.annotator.lower(),
            vote.source,
        )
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
