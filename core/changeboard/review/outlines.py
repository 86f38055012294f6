"""The geometry of a person's edits: from what was drawn to footprints. Each function refuses what makes no sense."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from changeboard.errors import RefusedError
from changeboard.imagery.components import labelled_footprints
from changeboard.types.geometry import Box, Footprint, enclosing, paint

Points = Sequence[tuple[float, float]]
"""(x, y) in the pair's pixels."""
MIN_AREA = 16
LARGEST_SIDE = 4096
"""An outline's box may hold as many pixels as a square of this side."""


def fill_box(box: Box, bounds: Box) -> Footprint:
    """The pixels of the image's `bounds` that lie within a box."""
    inside = box.intersection(bounds)
    if inside is None or inside.width * inside.height < MIN_AREA:
        raise RefusedError("The box is too small, or outside the image. Draw it again.")
    _require_small(inside, "Draw a box around each part.")
    return Footprint.filling(inside)


def unite(footprints: Sequence[Footprint]) -> Footprint:
    window = enclosing([footprint.box for footprint in footprints])
    _require_small(window, "Merge regions that lie closer together.")
    return Footprint.of(paint(footprints, window), x=window.x, y=window.y)


def enclose(polygon: Points, bounds: Box) -> Footprint:
    """The pixels of the image's `bounds` that lie within a polygon."""
    window = enclosing([Box(math.floor(x), math.floor(y), 1, 1) for x, y in polygon]).intersection(bounds)
    if window:
        _require_small(window, "Draw it in parts.")
        canvas = Image.new("1", (window.width, window.height))
        ImageDraw.Draw(canvas).polygon([(x - window.x, y - window.y) for x, y in polygon], fill=1)
        if np.count_nonzero(mask := np.array(canvas)) >= MIN_AREA:
            return Footprint.of(mask, x=window.x, y=window.y)
    raise RefusedError("The outline is too small, or outside the image. Draw it again.")


def cut(footprint: Footprint, line: Points) -> list[Footprint]:
    """The two or more parts into which a line divides a footprint. No pixel is lost."""
    _require_small(footprint.box, "Reject the region, and draw its parts.")
    box, mask = footprint.box, footprint.mask
    canvas = Image.new("1", (box.width, box.height))
    # Pillow would walk every pixel of the line, however far outside.
    near = box.padded(2)
    clipped = shapely.clip_by_rect(shapely.linestrings(line), near.x, near.y, near.right, near.bottom)
    for piece in shapely.get_parts(clipped):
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


def _require_small(box: Box, remedy: str) -> None:
    if box.width * box.height > LARGEST_SIDE**2:
        raise RefusedError(
            f"The outline spans {box.width:,} x {box.height:,} px, and the most is "
            f"{LARGEST_SIDE:,} x {LARGEST_SIDE:,}, or as many pixels. {remedy}"
        )
