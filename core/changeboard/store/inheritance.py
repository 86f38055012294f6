"""Whose verdict a region has, when several outlines of one change have been voted on."""

from collections.abc import Sequence
from dataclasses import dataclass

from changeboard.store import examples, regions
from changeboard.store.database import Database
from changeboard.types.geometry import Box
from changeboard.types.regions import SAME_CHANGE, Region, Source, State

_SAME_OUTLINE = 0.8
_ENCLOSING = 1 / 3
_REACH = 1024


@dataclass(frozen=True)
class _Voted:
    """A region with the verdict of its own votes."""

    region: Region
    outcome: str
    claim: tuple[str, str]
    authority: tuple[int, int]
    """People before simulations, then the later vote."""

    def speaks_of(self, other: Region) -> bool:
        about = (self.claim, (self.region.class_name, self.region.direction))
        return (other.class_name, other.direction) in about and bool(
            other.footprint.overlap(self.region.footprint)
        )


def inherit(db: Database, pair_id: int, near: Box | None = None) -> None:
    """Point each region of a pair, or those `near` a place, at the region whose verdict it takes.

    A region without votes inherits when half of it lies in superseded regions of its class and direction
    that share one verdict. A region with votes keeps their verdict, unless another outline of the same
    change got a different one with more authority.
    """
    if not db.row(
        "SELECT 1 FROM region_view WHERE pair_id = ? AND (NOT is_current OR inherits_from NOTNULL) LIMIT 1",
        (pair_id,),
    ):
        return
    rows = db.rows(
        "SELECT v.* FROM verdicts v JOIN regions r ON r.id = region_id WHERE pair_id = ?", (pair_id,)
    )
    around = near.padded(_REACH) if near else Box(0, 0, 2**31, 2**31)
    members = regions.select(
        db,
        """pair_id = ? AND (is_current OR id IN (SELECT region_id FROM verdicts))
           AND x < ? AND y < ? AND x + width > ? AND y + height > ?""",
        (pair_id, around.right, around.bottom, around.x, around.y),
    )
    by_id = {region.id: region for region in members}
    voted = {
        row["region_id"]: _Voted(
            by_id[row["region_id"]],
            row["outcome"],
            (row["class_name"], row["direction"]),
            (-list(Source).index(Source(row["source"])), row["last_vote"]),
        )
        for row in rows
        if row["region_id"] in by_id
    }
    overruled = {
        region_id: found
        for region_id, own in voted.items()
        if (found := _overruling(own, list(voted.values())))
    }
    elders = [
        own for region_id, own in voted.items() if not own.region.is_current and region_id not in overruled
    ]
    for region in members:
        if near and not near.intersection(region.footprint.box):
            continue
        elder = overruled.get(region.id) if region.id in voted else _elder(region, elders)
        elder_id = elder.region.id if elder else None
        if elder_id != region.inherits_from:
            same_outline = elder is not None and region.footprint.iou(elder.region.footprint) >= _SAME_OUTLINE
            db.execute(
                "UPDATE standings SET inherits_from = ?, same_outline = ? WHERE region_id = ?",
                (elder_id, same_outline, region.id),
            )
            examples.mark_changed(db, pair_id)


def _overruling(own: _Voted, voted: Sequence[_Voted]) -> _Voted | None:
    footprint = own.region.footprint
    same = [
        other
        for other in voted
        if other.authority > own.authority
        and not (own.region.is_current and other.region.is_current)
        and other.speaks_of(own.region)
        and footprint.overlap(other.region.footprint)
        >= SAME_CHANGE * max(footprint.area, other.region.footprint.area)
    ]
    last = max(same, key=lambda other: other.authority, default=own)
    return last if (last.outcome, last.claim) != (own.outcome, own.claim) else None


def _elder(region: Region, elders: Sequence[_Voted]) -> _Voted | None:
    nearby = [elder for elder in elders if elder.speaks_of(region)]
    if not nearby:
        return None
    closest = max(
        nearby, key=lambda elder: (region.footprint.overlap(elder.region.footprint), elder.authority)
    )
    agreeing = [elder.region.footprint for elder in nearby if elder.outcome == closest.outcome]
    share = region.footprint.share_in(agreeing)
    # A looser outline around an accepted object is still that object; one around a rejected speck is not the speck.
    enclosed = (
        closest.outcome == State.ACCEPTED
        and closest.region.footprint.share_in([region.footprint]) >= _SAME_OUTLINE
    )
    return closest if share >= (_ENCLOSING if enclosed else SAME_CHANGE) else None
