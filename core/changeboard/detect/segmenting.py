"""The built-in detectors: segment both dates, and propose where a class came or went."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from changeboard.detect.detector import Detection
from changeboard.detect.modified import with_modified
from changeboard.detect.outlines import OutlineInputs, by_outlines
from changeboard.detect.regions import BOTH_WAYS, ClassChange, by_difference, by_union, smallest_area
from changeboard.imagery.window import Window
from changeboard.models.networks import COARSEST, PIXEL_SIZE, Networks
from changeboard.models.segmentation import NO_CLASS, Segmentation
from changeboard.taxonomy import LandClass
from changeboard.types.geometry import Mask
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction, Proposal

Outlining = Callable[[LandClass], OutlineInputs | None]


class SegmentationDetector:
    """For a segmenter whose edges follow objects. A checkpoint's own pixel size is unknown, so none is asked for."""

    pixel_size: float | None = None
    coarsest = COARSEST

    def __init__(self, networks: Networks) -> None:
        self.networks, self.settings = networks, networks.settings.regions
        self.reads_class_maps = networks.settings.segmenter.kind == "class_maps"
        self.name = "supplied class maps" if self.reads_class_maps else networks.settings.segmenter.model

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        settings = self.networks.settings
        return {
            "segmenter": settings.segmenter.model_dump(),
            "regions": settings.regions.model_dump(),
            "backbone": settings.models.backbone_features,
            "outliner": settings.models.outliner,
            "fingerprints": [weights.label for weights in self.networks.proposing_weights],
        }

    def detect(self, window: Window, classes: Sequence[LandClass]) -> Detection:
        segmented, outlining, proposals = self._segment(window), self.outlining(window), []
        for land_class in (found for found in classes if not found.background):
            change = self.change(window, land_class, segmented)
            if self.settings.rule == "paper":
                proposals += by_union(change, self.settings)
                continue
            inputs = outlining(land_class)
            found = (
                by_outlines(change, inputs, self.settings) if inputs else by_difference(change, self.settings)
            )
            proposals += self.with_modified(found, change, inputs)
        maps = (np.where(window.valid, found.labels(), NO_CLASS).astype(np.uint8) for found in segmented)
        return Detection(proposals, dict(zip(DATES, maps, strict=True)))

    def changed_pixels(self, window: Window, land_class: LandClass) -> dict[Direction, Mask]:
        change = self.change(window, land_class)
        return {way: change.gain(way) > self.settings.threshold for way in BOTH_WAYS}

    def change(
        self, window: Window, land_class: LandClass, segmented: Sequence[Segmentation] = ()
    ) -> ClassChange:
        index = self.networks.taxonomy.names.index(land_class.name)
        before, after = (
            found.probability(index) * window.valid for found in segmented or self._segment(window)
        )
        return ClassChange(land_class, before, after, window.metres)

    def outlining(self, window: Window) -> Outlining:
        """For each class, what SAM needs to outline it, or None if the segmenter's own edges serve."""
        return lambda land_class: None

    def with_modified(
        self, found: list[Proposal], change: ClassChange, inputs: OutlineInputs | None
    ) -> list[Proposal]:
        if not change.land_class.countable:
            return found
        return with_modified(found, change, inputs, smallest_area(change, self.settings))

    def _segment(self, window: Window) -> list[Segmentation]:
        return [
            self.networks.segmenter.segment(window.image(date), window.class_maps.get(date)) for date in DATES
        ]


class OpenVocabularyDetector(SegmentationDetector):
    """Its segmenter's edges follow a grid of patches, so SAM outlines the countable objects."""

    pixel_size = PIXEL_SIZE

    def outlining(self, window: Window) -> Outlining:
        @cache
        def inputs() -> OutlineInputs:
            likeness = self.networks.backbone.likeness(window.before, window.after)
            return OutlineInputs(
                {date: window.image(date) for date in DATES}, self.networks.outliner, likeness
            )

        return lambda land_class: inputs() if land_class.countable and self.settings.fit_outlines else None

    def with_modified(
        self, found: list[Proposal], change: ClassChange, inputs: OutlineInputs | None
    ) -> list[Proposal]:
        # Components of patches join neighbours, and every new neighbour would look like an extension.
        return super().with_modified(found, change, inputs) if inputs else found
