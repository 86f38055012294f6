"""How regions supersede each other."""

from collections.abc import Sequence

from changeboard.store import examples, regions
from changeboard.store.database import Database
from changeboard.store.inheritance import inherit
from changeboard.types.geometry import Footprint
from changeboard.types.pairs import Pair
from changeboard.types.regions import SAME_CHANGE, Direction, Origin, Proposal, Region, State

KEPT_BY_HEIRS = 1 / 3
"""The share of an accepted region that its heirs must cover before they may replace it."""

_BY_PEOPLE = "SELECT old_id FROM supersessions WHERE by_person"


def replace_proposals(db: Database, pair: Pair, proposals: Sequence[Proposal]) -> list[tuple[int, Proposal]]:
    """Make these the machine's current regions of a pair, and return those taken, with their ids."""
    with db.transaction():
        present = regions.current(db, pair_id=pair.id)
        drawn = [r for r in present if r.origin is not Origin.MACHINE and r.state is not State.REJECTED]
        replaced = regions.select(
            db, f"pair_id = ? AND origin = 'machine' AND id IN ({_BY_PEOPLE})", (pair.id,)
        )
        taken = [
            (regions.add(db, pair, proposal, Origin.MACHINE), proposal)
            for proposal in proposals
            if proposal.footprint.share_in(_claiming(proposal, drawn)) < SAME_CHANGE
            and all(proposal.footprint.iou(old) < SAME_CHANGE for old in _claiming(proposal, replaced))
        ]
        taken_ids = {region_id for region_id, _ in taken}
        outgoing = [
            region for region in present if region.origin is Origin.MACHINE and region.id not in taken_ids
        ]
        regions.set_current(db, [region.id for region in outgoing], False)
        inherit(db, pair.id)
        successors = _without_twins(
            db, [r for r in regions.current(db, pair_id=pair.id) if r.id in taken_ids]
        )
        for old in outgoing:
            if old.state is State.ACCEPTED and _stays(db, old, successors):
                continue
            for new in successors:
                if new.class_name == old.class_name and new.footprint.overlap(old.footprint):
                    _link(db, old.id, new.id, by_person=False)
    return taken


def supersede(
    db: Database, pair: Pair, old: Sequence[Region], new: Sequence[Proposal], origin: Origin
) -> list[int]:
    """Put outlines that a person drew or asked for in the place of `old`."""
    with db.transaction():
        regions.set_current(db, [region.id for region in old], False)
        new_ids = [regions.add(db, pair, proposal, origin) for proposal in new]
        for region in old:
            for new_id in new_ids:
                if new_id != region.id:
                    _link(db, region.id, new_id, by_person=True)
        inherit(db, pair.id)
        examples.mark_changed(db, pair.id)
    return new_ids


def follow_vote(db: Database, region: Region) -> None:
    """Pass a new verdict on. A card can be accepted after a run has dropped it, which brings it back."""
    box = region.footprint.box
    inherit(db, region.pair_id, near=box.padded(max(box.width, box.height)))
    if not region.is_current and region.origin is Origin.MACHINE and region.id not in replaced_by_people(db):
        voted = regions.get(db, region.id)
        if voted.state is State.ACCEPTED:
            _stays(db, voted, regions.current(db, pair_id=region.pair_id))


def without_heirs(db: Database, pair_id: int, until: float) -> list[Region]:
    """The machine's regions of a pair up to that time which nothing had replaced, current or not."""
    return regions.select(
        db,
        """id IN (SELECT id FROM regions old WHERE pair_id = ? AND origin = 'machine' AND created_at <= ?
               AND NOT EXISTS (SELECT 1 FROM supersessions JOIN regions new ON new.id = new_id
                               WHERE old_id = old.id AND new.created_at <= ?)) ORDER BY id""",
        (pair_id, until, until),
    )


def replaced_by_people(db: Database) -> set[int]:
    return {row["old_id"] for row in db.rows(_BY_PEOPLE)}


def _stays(db: Database, accepted: Region, successors: Sequence[Region]) -> bool:
    """Keep an accepted change in the dataset when the new proposals miss most of it."""
    alike = [
        region
        for region in successors
        if region.final_class == accepted.final_class
        and region.final_direction in (accepted.final_direction, Direction.MODIFIED)
        and region.footprint.overlap(accepted.footprint)
    ]
    if (
        accepted.footprint.share_in([r.footprint for r in alike if r.state is State.ACCEPTED])
        >= KEPT_BY_HEIRS
    ):
        return False
    inside = [
        r
        for r in alike
        if r.origin is Origin.MACHINE and r.footprint.share_in([accepted.footprint]) >= SAME_CHANGE
    ]
    regions.set_current(db, [region.id for region in inside], False)
    regions.set_current(db, [accepted.id], True)
    return True


def _without_twins(db: Database, successors: Sequence[Region]) -> list[Region]:
    """A building that was corrected to a road may be proposed as both again; only the road goes on."""
    twins = [
        region
        for region in successors
        if region.state is State.ACCEPTED
        and (region.class_name, region.direction) != (region.final_class, region.final_direction)
        and any(
            (other.class_name, other.direction, other.state)
            == (region.final_class, region.final_direction, region.state)
            and region.footprint.share_in([other.footprint]) >= SAME_CHANGE
            for other in successors
        )
    ]
    regions.set_current(db, [region.id for region in twins], False)
    return [region for region in successors if region not in twins]


def _claiming(proposal: Proposal, candidates: Sequence[Region]) -> list[Footprint]:
    return [
        region.footprint
        for region in candidates
        if (proposal.class_name, proposal.direction) in region.claims
    ]


def _link(db: Database, old_id: int, new_id: int, *, by_person: bool) -> None:
    db.execute("INSERT OR IGNORE INTO supersessions VALUES (?, ?, ?)", (old_id, new_id, by_person))
