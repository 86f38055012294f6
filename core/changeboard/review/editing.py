"""A person's outlines: draw a missed change, redraw, split or merge."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from changeboard.errors import RefusedError
from changeboard.imagery.components import labelled_footprints
from changeboard.imagery.geometry import Box, Footprint, enclosing, paint
from changeboard.review.voting import cast, existing_region, new_event_id
from changeboard.store import lineage, pairs, regions
from changeboard.store.records import Answer, Direction, Origin, Pair, Proposal, Region, State, Vote
from changeboard.workspace import Workspace

Path = Sequence[tuple[float, float]]
MIN_AREA = 16


def draw_box(
    workspace: Workspace,
    pair: Pair,
    box: Box,
    class_name: str,
    direction: Direction,
    annotator: str,
    *,
    fit: bool,
    may_overrule: bool = True,
) -> int:
    """The box becomes an accepted region. With `fit`, the worker then fits it to the object inside."""
    workspace.taxonomy.require(class_name)
    inside = box.intersection(pair.bounds)
    if inside is None or inside.width * inside.height < MIN_AREA:
        raise RefusedError("The box is too small, or outside the image. Draw it again.")
    proposal = Proposal(class_name, direction, Footprint.filling(inside))
    with workspace.db.transaction():
        # A region that fills a fair part of the box is what the box was drawn around.
        boxed = [
            region
            for region in regions.current(workspace.db, pair_id=pair.id)
            if (class_name, direction) in region.claims
            and region.footprint.overlap(proposal.footprint)
            >= max(region.footprint.area / 2, proposal.footprint.area / 4)
        ]
        if not may_overrule and any(region.verdict_of for region in boxed):
            raise RefusedError(
                "There is a region here already. Click it to vote on it, or ask a reviewer to redraw it."
            )
        [region_id] = lineage.supersede(
            workspace.db, pair, boxed, [proposal], Origin.BOX if fit else Origin.PERSON
        )
        cast(workspace, Vote(new_event_id(), region_id, annotator, Answer.ACCEPT))
    return region_id


def redraw(workspace: Workspace, region_id: int, polygon: Path, annotator: str) -> int:
    """Whoever outlines a change accepts it."""
    with workspace.db.transaction():
        pair, [old] = _editable(workspace, [region_id])
        canvas = Image.new("1", (pair.bounds.width, pair.bounds.height))
        ImageDraw.Draw(canvas).polygon(list(polygon), fill=1)
        mask = np.array(canvas)
        if mask.sum() < MIN_AREA:
            raise RefusedError("The outline is too small, or outside the image. Draw it again.")
        [new_id] = _replace(workspace, pair, [old], [Footprint.of(mask)])
        cast(workspace, Vote(new_event_id(), new_id, annotator, Answer.ACCEPT))
    return new_id


def split(workspace: Workspace, region_id: int, line: Path) -> list[int]:
    with workspace.db.transaction():
        pair, [old] = _editable(workspace, [region_id])
        box, mask = old.footprint.box, old.footprint.mask
        canvas = Image.new("1", (box.width, box.height))
        ImageDraw.Draw(canvas).line([(x - box.x, y - box.y) for x, y in line], fill=1)
        cut = np.array(canvas) & mask
        labels, _ = ndimage.label(mask & ~cut)
        labels[np.bincount(labels.ravel())[labels] < MIN_AREA] = 0
        if len(np.unique(labels[labels > 0])) < 2:
            raise RefusedError(
                "The line does not cut the region in two. Start and end it outside the outline."
            )
        # The pixels under the line, and any crumbs, go to the nearest part.
        nearest = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
        parts = labelled_footprints(labels[tuple(nearest)] * mask, x=box.x, y=box.y)
        return _replace(workspace, pair, [old], parts)


def merge(workspace: Workspace, region_ids: Sequence[int], annotator: str) -> int:
    """Whoever merges an accepted region with others accepts the whole."""
    with workspace.db.transaction():
        pair, old = _editable(workspace, list(dict.fromkeys(region_ids)))
        if len(old) < 2 or len({(r.pair_id, r.final_class, r.final_direction) for r in old}) > 1:
            raise RefusedError("Choose two or more regions of one pair, class and direction to merge.")
        states = {region.state for region in old}
        if {State.ACCEPTED, State.REJECTED} <= states:
            raise RefusedError(
                "One of these is accepted and another rejected. Change a verdict in Review first."
            )
        window = enclosing([region.footprint.box for region in old])
        whole = Footprint.of(paint([region.footprint for region in old], window), x=window.x, y=window.y)
        [new_id] = _replace(workspace, pair, old, [whole])
        if State.ACCEPTED in states:
            cast(workspace, Vote(new_event_id(), new_id, annotator, Answer.ACCEPT))
    return new_id


def _editable(workspace: Workspace, region_ids: Sequence[int]) -> tuple[Pair, list[Region]]:
    found = [existing_region(workspace, region_id) for region_id in region_ids]
    if not all(region.is_current for region in found):
        raise RefusedError("Another outline has replaced this one meanwhile. Reload the page.")
    return pairs.get(workspace.db, found[0].pair_id), found


def _replace(
    workspace: Workspace, pair: Pair, old: Sequence[Region], footprints: Sequence[Footprint]
) -> list[int]:
    proposals = [Proposal(old[0].final_class, old[0].final_direction, footprint) for footprint in footprints]
    return lineage.supersede(workspace.db, pair, old, proposals, Origin.PERSON)
