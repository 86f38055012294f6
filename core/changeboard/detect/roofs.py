"""SAM's outline of a building takes in its shadow and stops short of its sunlit eaves. This moves the edge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from changeboard.imagery.components import components
from changeboard.imagery.window import Window
from changeboard.types.geometry import Box, Floats, Footprint, Mask, paint
from changeboard.types.regions import Direction, Proposal

# In pixels. Anything smaller, such as a pool, would mostly gain its surroundings.
_LEAST_ROOF, _AROUND, _EAVES = 250, 10, 2
# Brightness runs from 0, the darkest thing around, to 1, the roof.
_SHADOW, _LIT, _TOO_BRIGHT, _CONTRAST = 0.3, 0.7, 4, 0.3
_LEAST_LEFT, _LEAST_PART = 0.4, 0.2


def with_roof_edges(proposals: Sequence[Proposal], window: Window) -> list[Proposal]:
    """A gap stays between neighbours."""
    taken, moved = paint([proposal.footprint for proposal in proposals], window.bounds), []
    for proposal in proposals:
        if proposal.direction is Direction.MODIFIED or proposal.footprint.area < _LEAST_ROOF:
            moved.append(proposal)
            continue
        box = proposal.footprint.box.padded(_AROUND).clipped(window.bounds)
        outline, pixels = proposal.footprint.within(box), window.image(proposal.direction.date).pixels
        near_others = ndimage.maximum_filter(taken[box.slices] & ~outline, 3)
        free = outline | (window.valid[box.slices] & ~near_others)
        roof = _roof(outline, ndimage.gaussian_filter(pixels[box.slices].mean(axis=2), 0.7), free)
        taken[box.slices] |= roof
        moved.append(replace(proposal, footprint=Footprint.of(roof, x=box.x, y=box.y)))
    return moved


def _roof(outline: Mask, grey: Floats, free: Mask) -> Mask:
    """A shadow goes on outside the outline; a solar panel does not."""
    darkest, usual = float(np.quantile(grey, 0.02)), float(np.quantile(grey[outline], 0.7))
    brightness = (grey - darkest) / max(usual - darkest, 1)
    dark = (brightness < _SHADOW) & (grey < (1 - _CONTRAST) * usual)
    lit = outline & ~ndimage.binary_propagation(dark & ~outline, mask=dark)
    if lit.sum() < _LEAST_LEFT * outline.sum():
        return outline
    parts = components(lit)
    least = _LEAST_PART * max(part.area for part in parts)
    body = paint([part for part in parts if part.area > least], Box(0, 0, *outline.shape[::-1]))
    eaves = (brightness > _LIT) & (brightness < _TOO_BRIGHT)
    grown = ndimage.binary_dilation(body, iterations=_EAVES, mask=free & eaves)
    smooth = ndimage.gaussian_filter(grown.astype(np.float32), 1.5) > 0.5
    smooth = (smooth | ndimage.binary_fill_holes(smooth) & outline) & free
    return np.asarray(smooth) if smooth.sum() >= _LEAST_LEFT * outline.sum() else outline
