"""Whose verdict a region has, when several outlines of one change have been voted on."""

from collections.abc import Sequence

from changeboard.types.regions import SAME_CHANGE, Region, Source, State
from changeboard.types.votes import VotedRegion

SAME_OUTLINE = 0.8
_ENCLOSING = 1 / 3


def verdict_givers(regions: Sequence[Region], voted: Sequence[VotedRegion]) -> list[Region | None]:
    """For each of a pair's `regions`, the one of `voted` whose verdict it takes, or None.

    A region without votes inherits when half of it lies in superseded regions of its class and direction
    that share one verdict. A region with votes keeps their verdict, unless another outline of the same
    change got a different one from a better source, or from the same source later.
    """
    overruling = {own.region.id: _overruling(own, voted) for own in voted}
    superseded = [own for own in voted if not own.region.is_current and not overruling[own.region.id]]
    return [overruling[r.id] if r.id in overruling else _predecessor(r, superseded) for r in regions]


def _authority(voted: VotedRegion) -> tuple[int, int]:
    return -list(Source).index(voted.source), voted.last_vote


def _applies_to(voted: VotedRegion, other: Region) -> bool:
    claims = (voted.claim, (voted.region.class_name, voted.region.direction))
    return (other.class_name, other.direction) in claims and other.footprint.overlap(
        voted.region.footprint
    ) > 0


def _overruling(own: VotedRegion, voted: Sequence[VotedRegion]) -> Region | None:
    footprint = own.region.footprint
    same = [
        other
        for other in voted
        if not (own.region.is_current and other.region.is_current)
        and _applies_to(other, own.region)
        and footprint.overlap(other.region.footprint)
        >= SAME_CHANGE * max(footprint.area, other.region.footprint.area)
    ]
    last = max([own, *same], key=_authority)
    return last.region if (last.outcome, last.claim) != (own.outcome, own.claim) else None


def _predecessor(region: Region, superseded: Sequence[VotedRegion]) -> Region | None:
    nearby = [old for old in superseded if _applies_to(old, region)]
    if not nearby:
        return None
    closest = max(nearby, key=lambda old: (region.footprint.overlap(old.region.footprint), _authority(old)))
    share = region.footprint.share_in(
        [old.region.footprint for old in nearby if old.outcome == closest.outcome]
    )
    # A looser outline around an accepted object is still that object; one around a rejected speck is not the speck.
    enclosed = closest.region.footprint.share_in([region.footprint]) >= SAME_OUTLINE
    least = _ENCLOSING if enclosed and closest.outcome is State.ACCEPTED else SAME_CHANGE
    return closest.region if share >= least else None
