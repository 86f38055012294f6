"""From a pair's two images to its proposals."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from changeboard.detect.learned_regions import by_head, snapped, with_prior
from changeboard.detect.modified import with_modified
from changeboard.detect.outlines import OutlineInputs, by_outlines
from changeboard.detect.regions import ClassChange, by_difference, by_union, smallest_area
from changeboard.detect.sections import WHOLE_UP_TO, sections_of, stitched
from changeboard.files import replacing
from changeboard.imagery.tiles import coarsened, upsampled
from changeboard.models.backbone import STRIDE, seamless
from changeboard.models.head import ChangeHead
from changeboard.models.memory import within_memory
from changeboard.models.segmentation import NO_CLASS, Labels
from changeboard.progress import Progress
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import heads
from changeboard.taxonomy import LandClass
from changeboard.types.geometry import Box, Floats
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Proposal


class Proposer:
    """One pair, or a window of it, segmented on both dates. Coordinates are the window's."""

    def __init__(self, workspace: Workspace, toolkit: Models, pair: Pair, window: Box | None = None) -> None:
        self._workspace, self._toolkit, self.pair = workspace, toolkit, pair
        self._settings = workspace.settings.regions
        self._metres, window = pair.metres or self._settings.assumed_metres, window or pair.bounds
        self.images = {date: workspace.image(pair, date).part(window) for date in DATES}
        self.valid = self.images["before"].read().valid & self.images["after"].read().valid
        supplied = workspace.settings.segmenter.kind == "class_maps"
        self._segmentations = {
            date: toolkit.segmenter.segment(self.images[date], path if supplied else None)
            for date, path in zip(DATES, (pair.before_map, pair.after_map), strict=True)
        }

    def change(self, land_class: LandClass) -> ClassChange:
        index = self._workspace.taxonomy.names.index(land_class.name)
        before, after = (self._segmentations[date].probability(index) * self.valid for date in DATES)
        return ClassChange(land_class, before, after, self._metres)

    def propose(self, land_class: LandClass) -> list[Proposal]:
        change, head = self.change(land_class), self._toolkit.head(land_class.name)
        loose = self._toolkit.segmenter.loose
        fit = land_class.countable and self._settings.fit_outlines and loose
        if head:
            proposals = self._by_head(change, head, fit=fit)
        elif self._settings.rule == "paper":
            return by_union(change, self._settings)
        elif fit:
            proposals = by_outlines(change, self.scene, self._settings)
        else:
            proposals = by_difference(change, self._settings)
        # Loose components join neighbours, and every new neighbour would look like an extension.
        if land_class.countable and (fit or not loose):
            return with_modified(
                proposals, change, self.scene if fit else None, smallest_area(change, self._settings)
            )
        return proposals

    def learned(self, change: ClassChange, head: ChangeHead) -> ClassChange:
        """The head's view of a class: on each date, what is there on that date alone."""
        alone = head.predict(
            self._toolkit.backbone, list(self.images.values()), [change.before, change.after]
        )
        return replace(change, before=alone[0] * self.valid, after=alone[1] * self.valid)

    def labels(self, date: str) -> Labels:
        return np.where(self.valid, self._segmentations[date].labels(), NO_CLASS).astype(np.uint8)

    def _by_head(self, change: ClassChange, head: ChangeHead, *, fit: bool) -> list[Proposal]:
        record = heads.in_use(self._workspace.db, self._workspace.settings.models.features)[
            change.land_class.name
        ]
        learned = self.learned(change, head)
        # A head that has seen reference masks outlines better than SAM does.
        if fit and record.taught_by == heads.VERDICTS:
            learned = snapped(learned, by_outlines(change, self.scene, self._settings))
        return [with_prior(found, record.prior) for found in by_head(learned, self._settings)]

    @cached_property
    def scene(self) -> OutlineInputs:
        return OutlineInputs(self.images, self._toolkit.outliner, self._likeness())

    def _likeness(self) -> Floats:
        backbone, first = self._toolkit.backbone, self.images["before"]
        tiles = backbone.tiles(first)
        dates = zip(tiles, *(backbone.unit_patches(self.images[date], tiles) for date in DATES), strict=True)
        cosines = ((tile, (before * after).sum(dim=-1, keepdim=True)) for tile, before, after in dates)
        return upsampled(seamless(first, cosines)[..., 0], STRIDE, first.bounds)


@within_memory()
def propose_all(
    workspace: Workspace, toolkit: Models, pair: Pair, progress: Progress, *, maps_only: bool = False
) -> list[Proposal]:
    """Section by section. It also saves the class maps that Scenes shows, thinned if the pair is large."""
    sections, found = sections_of(pair.bounds), []
    step = 2 ** max(0, math.ceil(math.log2(max(pair.bounds.width, pair.bounds.height) / WHOLE_UP_TO)))
    thinned = coarsened(pair.bounds, step)
    maps = {date: np.empty((thinned.height, thinned.width), dtype=np.uint8) for date in DATES}
    for done, section in enumerate(sections):
        if len(sections) > 1:
            progress(pair.name, done, len(sections))
        proposer, corner = (
            Proposer(workspace, toolkit, pair, section.window),
            (section.window.x, section.window.y),
        )
        for date in DATES:
            core = proposer.labels(date)[section.core.relative_to(section.window).slices]
            maps[date][coarsened(section.core, step).slices] = core[::step, ::step]
        for land_class in () if maps_only else workspace.taxonomy.targets:
            found += [
                (section, replace(p, footprint=p.footprint.shifted(*corner)))
                for p in proposer.propose(land_class)
            ]
    for date, labels in maps.items():
        with replacing(workspace.class_map_path(pair, date)) as partial:
            Image.fromarray(labels).save(partial)
    return stitched(found)
