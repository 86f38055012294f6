"""Which regions of a pair a rerun may add, and which it may replace."""

from collections.abc import Sequence

from changeboard.types.geometry import Footprint
from changeboard.types.regions import SAME_CHANGE, Direction, Origin, Proposal, Region, State

_KEPT_BY_HEIRS = 1 / 3


def admitted(
    proposals: Sequence[Proposal], current: Sequence[Region], replaced: Sequence[Region]
) -> list[Proposal]:
    """The proposals that neither lie in a person's outline, nor repeat a region that a person has `replaced`."""
    drawn = [r for r in current if r.origin is not Origin.MACHINE and r.state is not State.REJECTED]

    def alike(new: Proposal, regions: Sequence[Region]) -> list[Footprint]:
        return [region.footprint for region in regions if (new.class_name, new.direction) in region.claims]

    return [
        new
        for new in proposals
        if new.footprint.share_in(alike(new, drawn)) < SAME_CHANGE
        and all(new.footprint.iou(old) < SAME_CHANGE for old in alike(new, replaced))
    ]


def is_duplicate(region: Region, successors: Sequence[Region]) -> bool:
    """A building that was corrected to a road may be proposed as both again; only the road goes on."""
    corrected = region.state is State.ACCEPTED and len(region.claims) > 1
    return corrected and any(
        (other.class_name, other.direction, other.state)
        == (region.final_class, region.final_direction, region.state)
        and region.footprint.share_in([other.footprint]) >= SAME_CHANGE
        for other in successors
    )


def displaced_by(old: Region, successors: Sequence[Region]) -> list[Region] | None:
    """The successors that give way to a superseded region, or None if it stays superseded.

    An accepted region returns unless accepted successors cover a third of it, so a rerun drops no confirmed change.
    """
    if old.state is not State.ACCEPTED:
        return None
    directions = (old.final_direction, Direction.MODIFIED)
    alike = [r for r in successors if r.final_class == old.final_class and r.final_direction in directions]
    if old.footprint.share_in([r.footprint for r in alike if r.state is State.ACCEPTED]) >= _KEPT_BY_HEIRS:
        return None
    touching = (r for r in alike if r.origin is Origin.MACHINE and r.footprint.overlap(old.footprint))
    return [r for r in touching if r.footprint.share_in([old.footprint]) >= SAME_CHANGE]


def succeeds(new: Region, old: Region) -> bool:
    return new.class_name == old.class_name and new.footprint.overlap(old.footprint) > 0
