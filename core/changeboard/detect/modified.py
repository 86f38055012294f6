"""Objects that stand on both dates, but much extended, reduced or altered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from changeboard.detect.outlines import OutlineInputs, is_clear
from changeboard.detect.regions import BOTH_WAYS, EXTENSION, ClassChange, mean_within, measure
from changeboard.imagery.components import components
from changeboard.types.geometry import Footprint, paint
from changeboard.types.regions import Direction, Proposal

if TYPE_CHECKING:
    from changeboard.models.outliner import Outline, Point

_STANDING, _CLEAR_GAIN, _BARELY = 0.6, 0.4, 0.1
_SURE_OUTLINE = 0.75
_ALTERED_LIKENESS = 0.35


def with_modified(
    proposals: Sequence[Proposal], change: ClassChange, inputs: OutlineInputs | None, min_area: int
) -> list[Proposal]:
    """Replace the proposals that are parts of a standing object by that object, as `modified`.

    With `inputs`, objects are SAM's outlines; without, they are components of the class.
    """
    wholes: list[Footprint] = []
    if inputs is None:
        wholes = _extended_components(change, proposals)
    else:
        parts = [*proposals, *_unproposed(change, proposals, min_area)]
        extended = [_extended_outline(part, change, inputs) for part in parts]
        for whole in [*filter(None, extended), *_altered(change, inputs, min_area)]:
            if not any(whole.overlap(other) for other in wholes):
                wholes.append(whole)
    covered = paint(wholes, change.bounds)
    kept = [proposal for proposal in proposals if mean_within(covered, proposal.footprint) < 0.5]
    return kept + [measure(change, Direction.MODIFIED, whole) for whole in wholes]


def _extended_components(change: ClassChange, proposals: Sequence[Proposal]) -> list[Footprint]:
    before, after = change.before > 0.5, change.after > 0.5
    proposed = paint([proposal.footprint for proposal in proposals], change.bounds)
    standing = before & after
    return [
        whole
        for whole in components(before | after)
        if EXTENSION[0] <= mean_within(standing, whole) <= EXTENSION[1]
        and mean_within(proposed, whole) >= 1 - EXTENSION[1]
    ]


def _unproposed(change: ClassChange, proposals: Sequence[Proposal], min_area: int) -> list[Proposal]:
    """A new wing has no outline of its own, and the whole house has changed too little to be proposed."""
    proposed = paint([proposal.footprint for proposal in proposals], change.bounds)
    return [
        Proposal(change.land_class.name, direction, part)
        for direction in BOTH_WAYS
        for part in components(change.gain(direction) > _CLEAR_GAIN, min_area=min_area)
        if mean_within(proposed, part) < _BARELY
    ]


def _extended_outline(proposal: Proposal, change: ClassChange, inputs: OutlineInputs) -> Footprint | None:
    """The whole object, if the proposal is part of one whose rest SAM finds on the other date too."""
    date, other = proposal.direction.date, proposal.direction.opposite.date
    nearby = proposal.footprint.box.padded(12).clipped(change.bounds)
    if change.on(other)[nearby.slices].max() < _STANDING:
        return None
    wholes = [proposal.footprint] + [
        outline.footprint
        for outline in _sure_outlines(inputs, date, proposal.footprint)
        if outline.footprint.overlap(proposal.footprint) > 0.7 * proposal.footprint.area
    ]
    for whole in wholes:
        stood = whole.mask & (change.on(other)[whole.box.slices] > _STANDING)
        if not stood.any():
            continue
        for old in _sure_outlines(inputs, other, Footprint.of(stood, x=whole.box.x, y=whole.box.y)):
            shared = old.footprint.overlap(whole)
            if (
                shared > 0.85 * old.footprint.area
                and EXTENSION[0] <= shared / whole.area <= EXTENSION[1]
                and min(mean_within(change.on(day), old.footprint) for day in (date, other)) > 0.5
            ):
                return whole
    return None


def _altered(change: ClassChange, inputs: OutlineInputs, min_area: int) -> list[Footprint]:
    """Objects whose place holds the class on both dates, but which look nothing alike."""
    standing = np.minimum(change.before, change.after)
    wholes = []
    for patch in components(
        (standing > _STANDING) & (inputs.likeness < _ALTERED_LIKENESS), min_area=min_area
    ):
        found = [
            outline.footprint
            for date in inputs.images
            for outline in _sure_outlines(inputs, date, patch)
            if mean_within(standing, outline.footprint) > _STANDING
            and mean_within(inputs.likeness, outline.footprint) < _ALTERED_LIKENESS
            and outline.footprint.area >= min_area
        ]
        if found:
            wholes.append(max(found, key=lambda footprint: footprint.area))
    return wholes


def _sure_outlines(inputs: OutlineInputs, date: str, footprint: Footprint) -> list[Outline]:
    outlines = inputs.outliner().at_points(inputs.images[date], [_innermost(footprint)])
    return [outline for outline in outlines if outline.quality >= _SURE_OUTLINE and is_clear(outline)]


def _innermost(footprint: Footprint) -> Point:
    depth = ndimage.distance_transform_edt(np.pad(footprint.mask, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return footprint.box.x + int(column), footprint.box.y + int(row)
