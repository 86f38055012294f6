"""Whether a colleague's answer could have swayed a vote, which then says nothing about agreement."""

from changeboard.project.review.blinding import overlap_of
from changeboard.project.workspace import Workspace
from changeboard.store import leases, names, sightings, votes
from changeboard.types.regions import Region, Source


def is_informed(workspace: Workspace, region: Region, annotator: str) -> bool:
    """The person has been shown a colleague's answer, or the veil over it has been off for them."""
    db = workspace.db
    if any(sightings.exists(db, annotator, shown) for shown in {region.id, region.verdict_of or region.id}):
        return True
    if region.id in leases.in_open_audit(db):
        return False
    is_own: dict[str, bool] = {}
    for vote in votes.on_region(db, region.id):
        if vote.undoes:
            is_own.pop(vote.undoes, None)
        elif vote.source is Source.HUMAN and not vote.on_gold:
            is_own[vote.event_id] = names.spelling(db, vote.annotator) == annotator
        # Their own vote lifted the blinding, and a mere count could then give the colleague's away.
        if len(set(is_own.values())) == 2:
            return True
    by_colleagues = any(is_own.get(vote.event_id) is False for vote in votes.counting(db, region.id))
    return by_colleagues and not leases.lacks_votes(db, overlap_of(workspace), region.id)
