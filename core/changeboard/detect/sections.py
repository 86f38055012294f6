"""A large pair is worked on in overlapping sections, whose regions are joined at the seams."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from changeboard.imagery.opening import blocks_of
from changeboard.types.geometry import Box, Footprint, enclosing, paint
from changeboard.types.regions import Proposal

WHOLE_UP_TO, CORE, MARGIN = 4096, 3072, 128
_SAME_OBJECT = 0.3


@dataclass(frozen=True)
class Section:
    core: Box
    """The cores tile the pair."""
    window: Box


def sections_of(bounds: Box, scale: float = 1) -> list[Section]:
    """A section is small enough before and after it is resampled by `scale`, and its margin wide enough after."""
    if max(bounds.width, bounds.height) * max(scale, 1) <= WHOLE_UP_TO:
        return [Section(bounds, bounds)]
    margin = round(MARGIN / max(scale, 1 / 4))
    return [
        Section(core, core.padded(margin).clipped(bounds))
        for core in blocks_of(bounds, int(CORE / max(scale, 1)))
    ]


def home_of(footprint: Footprint, sections: Sequence[Section]) -> Section:
    """The section that holds most of it."""
    near = [section for section in sections if section.core.intersection(footprint.box)]
    return max(near, key=lambda section: _area_in(footprint, section.core))


def stitched(found: Sequence[tuple[Section, Proposal]]) -> list[Proposal]:
    """Proposals are in the pair's coordinates. Those that two sections made of one object become one."""
    kept = [(section, proposal) for section, proposal in found if _area_in(proposal.footprint, section.core)]
    if len({section for section, _ in kept}) < 2:
        return [proposal for _, proposal in kept]
    boxes = [shapely.box(box.x, box.y, box.right, box.bottom) for box in (p.footprint.box for _, p in kept)]
    links = [(a, b) for a, b in shapely.STRtree(boxes).query(boxes).T if a < b and _same(*kept[a], *kept[b])]
    graph = coo_array(
        (np.ones(len(links)), np.reshape(links, (-1, 2)).T.astype(int)), shape=(len(kept), len(kept))
    )
    groups = defaultdict(list)
    for (_, proposal), group in zip(kept, connected_components(graph, directed=False)[1], strict=True):
        groups[group].append(proposal)
    return list(map(_joined, groups.values()))


def _same(section: Section, proposal: Proposal, other_section: Section, other: Proposal) -> bool:
    shared = section.window.intersection(other_section.window)
    if (
        section == other_section
        or not shared
        or (proposal.class_name, proposal.direction) != (other.class_name, other.direction)
    ):
        return False
    seen_by_both = min(_area_in(proposal.footprint, shared), _area_in(other.footprint, shared))
    return proposal.footprint.overlap(other.footprint) > _SAME_OBJECT * seen_by_both


def _joined(parts: list[Proposal]) -> Proposal:
    """It keeps the measures of its largest part."""
    if len(parts) == 1:
        return parts[0]
    box = enclosing([part.footprint.box for part in parts])
    whole = Footprint(box, paint([part.footprint for part in parts], box))
    return replace(max(parts, key=lambda part: part.footprint.area), footprint=whole)


def _area_in(footprint: Footprint, window: Box) -> int:
    shared = footprint.box.intersection(window)
    return int(np.count_nonzero(footprint.mask[shared.relative_to(footprint.box).slices])) if shared else 0
