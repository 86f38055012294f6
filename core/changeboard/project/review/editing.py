"""A person's outlines: draw a missed change, redraw, split or merge."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from changeboard.errors import RefusedError
from changeboard.imagery.components import labelled_footprints
from changeboard.project.review.voting import cast, existing_region, new_event_id
from changeboard.project.workspace import Workspace
from changeboard.store import lineage, pairs, regions
from changeboard.types.geometry import Box, Footprint, enclosing, paint
from changeboard.types.pairs import Pair
from changeboard.types.regions import Direction, Origin, Proposal, Region, State
from changeboard.types.votes import Answer, Vote

Path = Sequence[tuple[float, float]]
MIN_AREA = 16
LARGEST_SIDE = 4096
"""An outline's box may hold as many pixels as a square of this side."""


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
    _require_small(inside, "Draw a box around each part.")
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
    pair, _ = _editable(workspace, [region_id])
    footprint = _enclosed(polygon, pair.bounds)
    with workspace.db.transaction():
        [new_id] = _replace(workspace, [region_id], [footprint])
        cast(workspace, Vote(new_event_id(), new_id, annotator, Answer.ACCEPT))
    return new_id


def split(workspace: Workspace, region_id: int, line: Path) -> list[int]:
    _, [old] = _editable(workspace, [region_id])
    _require_small(old.footprint.box, "Reject the region, and draw its parts.")
    parts = _cut(old.footprint, line)
    with workspace.db.transaction():
        return _replace(workspace, [region_id], parts)


def merge(workspace: Workspace, region_ids: Sequence[int], annotator: str) -> int:
    """Whoever merges an accepted region with others accepts the whole."""
    with workspace.db.transaction():
        _, old = _editable(workspace, region_ids := list(dict.fromkeys(region_ids)))
        if len(old) < 2 or len({(r.pair_id, r.final_class, r.final_direction) for r in old}) > 1:
            raise RefusedError("Choose two or more regions of one pair, class and direction to merge.")
        states = {region.state for region in old}
        if {State.ACCEPTED, State.REJECTED} <= states:
            raise RefusedError(
                "One of these is accepted and another rejected. Change a verdict in Review first."
            )
        window = enclosing([region.footprint.box for region in old])
        _require_small(window, "Merge regions that lie closer together.")
        whole = Footprint.of(paint([region.footprint for region in old], window), x=window.x, y=window.y)
        [new_id] = _replace(workspace, region_ids, [whole])
        if State.ACCEPTED in states:
            cast(workspace, Vote(new_event_id(), new_id, annotator, Answer.ACCEPT))
    return new_id


def _editable(workspace: Workspace, region_ids: Sequence[int]) -> tuple[Pair, list[Region]]:
    found = [existing_region(workspace, region_id) for region_id in region_ids]
    if not all(region.is_current for region in found):
        raise RefusedError("Another outline has replaced this one meanwhile. Reload the page.")
    if not isinstance(pair := pairs.imagery_of(workspace.db, found[0].pair_id), Pair):
        raise RefusedError(
            "An imported example's outline cannot be edited. Retire it in the Gallery instead."
        )
    return pair, found


def _replace(workspace: Workspace, region_ids: Sequence[int], footprints: Sequence[Footprint]) -> list[int]:
    pair, old = _editable(workspace, region_ids)
    proposals = [Proposal(old[0].final_class, old[0].final_direction, footprint) for footprint in footprints]
    return lineage.supersede(workspace.db, pair, old, proposals, Origin.PERSON)


def _require_small(box: Box, remedy: str) -> None:
    if box.width * box.height > LARGEST_SIDE**2:
        raise RefusedError(
            f"The outline spans {box.width:,} x {box.height:,} px, and the most is "
            f"{LARGEST_SIDE:,} x {LARGEST_SIDE:,}, or as many pixels. {remedy}"
        )


def _enclosed(polygon: Path, bounds: Box) -> Footprint:
    window = enclosing([Box(math.floor(x), math.floor(y), 1, 1) for x, y in polygon]).intersection(bounds)
    if window:
        _require_small(window, "Draw it in parts.")
        canvas = Image.new("1", (window.width, window.height))
        ImageDraw.Draw(canvas).polygon([(x - window.x, y - window.y) for x, y in polygon], fill=1)
        if np.count_nonzero(mask := np.array(canvas)) >= MIN_AREA:
            return Footprint.of(mask, x=window.x, y=window.y)
    raise RefusedError("The outline is too small, or outside the image. Draw it again.")


def _cut(footprint: Footprint, line: Path) -> list[Footprint]:
    box, mask = footprint.box, footprint.mask
    canvas = Image.new("1", (box.width, box.height))
    # Pillow would walk every pixel of the line, however far outside.
    near = shapely.clip_by_rect(
        shapely.linestrings(line), box.x - 2, box.y - 2, box.right + 2, box.bottom + 2
    )
    for piece in shapely.get_parts(near):
        ImageDraw.Draw(canvas).line([(x - box.x, y - box.y) for x, y in piece.coords], fill=1)
    labels, _ = ndimage.label(mask & ~np.array(canvas))
    sizes = np.zeros(labels.max() + 1, dtype=np.int64)
    np.add.at(sizes, labels, 1)
    if np.count_nonzero(sizes[1:] >= MIN_AREA) < 2:
        raise RefusedError("The line does not cut the region in two. Start and end it outside the outline.")
    # The pixels under the line, and any crumbs, go to the nearest part.
    kept = (sizes >= MIN_AREA)[labels] & (labels > 0)
    edge, left_over = np.argwhere(kept & ~ndimage.binary_erosion(kept)), np.argwhere(mask & ~kept)
    _, nearest = spatial.KDTree(edge).query(left_over)
    labels[tuple(left_over.T)] = labels[tuple(edge[nearest].T)]
    return labelled_footprints(labels, x=box.x, y=box.y)
