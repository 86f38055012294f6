"""How regions supersede each other, and which verdicts their successors inherit."""

from collections.abc import Sequence

from changeboard.imagery.geometry import Footprint, paint
from changeboard.store import regions
from changeboard.store.database import Database
from changeboard.store.records import Origin, Pair, Proposal, Region, State

SAME_CHANGE = 0.5
"""The share of a region that must lie in others for it to be the same change."""

KEPT_BY_HEIRS = 1 / 3
"""The share of an accepted region that its heirs must cover before they may replace it."""


def replace_proposals(db: Database, pair: Pair, proposals: Sequence[Proposal]) -> list[tuple[int, Proposal]]:
    """Make these the machine's current regions of a pair, and return those taken, with their ids."""
    with db.transaction():
        before = [r for r in regions.current(db, pair_id=pair.id) if r.origin is Origin.MACHINE]
        settled = _settled_by_people(db, pair.id)
        taken = [
            (regions.add(db, pair, proposal, Origin.MACHINE), proposal)
            for proposal in proposals
            if _share(proposal.footprint, _of_class(settled, proposal.class_name)) < SAME_CHANGE
        ]
        taken_ids = {region_id for region_id, _ in taken}
        outgoing = [region for region in before if region.id not in taken_ids]
        regions.set_current(db, [region.id for region in outgoing], False)
        inherit(db, pair.id)
        successors = [region for region in regions.current(db, pair_id=pair.id) if region.id in taken_ids]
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
    return new_ids


def inherit(db: Database, pair_id: int) -> None:
    """Point each current region at the superseded one, if any, whose verdict it takes.

    It inherits when half of it lies in superseded regions of its class and direction that share one
    verdict. A box passes its verdict to the outline fitted to it in the same way.
    """
    in_use = regions.in_use(db, pair_id)
    elders = [region for region in in_use if not region.is_current]
    for region in in_use:
        if region.is_current:
            elder = _elder(region, elders)
            db.execute(
                "UPDATE standings SET inherits_from = ? WHERE region_id = ?",
                (elder.id if elder else None, region.id),
            )


def _elder(region: Region, elders: Sequence[Region]) -> Region | None:
    claim = (region.class_name, region.direction)
    overlaps = {
        elder: shared
        for elder in elders
        if claim in ((elder.class_name, elder.direction), (elder.final_class, elder.final_direction))
        and (shared := region.footprint.overlap(elder.footprint))
    }
    if not overlaps:
        return None
    closest = max(overlaps, key=lambda elder: (overlaps[elder], elder.id))
    agreeing = [elder.footprint for elder in overlaps if elder.state is closest.state]
    return closest if _share(region.footprint, agreeing) >= SAME_CHANGE else None


def _stays(db: Database, accepted: Region, successors: Sequence[Region]) -> bool:
    """Keep an accepted change in the dataset when the new proposals miss most of it."""
    heirs = [
        region
        for region in successors
        if region.state is State.ACCEPTED
        and region.final_class == accepted.final_class
        and region.footprint.overlap(accepted.footprint)
    ]
    if _share(accepted.footprint, [heir.footprint for heir in heirs]) >= KEPT_BY_HEIRS:
        return False
    inside = [heir for heir in heirs if _share(heir.footprint, [accepted.footprint]) >= SAME_CHANGE]
    regions.set_current(db, [heir.id for heir in inside], False)
    regions.set_current(db, [accepted.id], True)
    return True


def replaced_by_people(db: Database) -> set[int]:
    return {row["old_id"] for row in db.rows("SELECT old_id FROM supersessions WHERE by_person")}


def _settled_by_people(db: Database, pair_id: int) -> list[Region]:
    """Outlines that people drew, and those that they replaced: the machine proposes neither again."""
    return regions.select(
        db,
        """pair_id = ? AND ((is_current AND origin != 'machine' AND state != 'rejected')
           OR (origin = 'machine' AND id IN (SELECT old_id FROM supersessions WHERE by_person)))""",
        (pair_id,),
    )


def _of_class(candidates: Sequence[Region], class_name: str) -> list[Footprint]:
    return [
        region.footprint for region in candidates if class_name in (region.class_name, region.final_class)
    ]


def _share(footprint: Footprint, others: Sequence[Footprint]) -> float:
    return float((paint(others, footprint.box) & footprint.mask).sum() / footprint.area)


def _link(db: Database, old_id: int, new_id: int, *, by_person: bool) -> None:
    db.execute("INSERT OR IGNORE INTO supersessions VALUES (?, ?, ?)", (old_id, new_id, by_person))
