"""Find a pair's regions section by section, here or on a cluster, and store them."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from PIL import Image

from changeboard.detect.encoding import DescribedDetection, Description, Encoder, RegionFinder
from changeboard.detect.sections import WHOLE_UP_TO, Section, sections_of, stitched
from changeboard.files import digest, file_digest, replacing
from changeboard.imagery.crops import is_whole_png
from changeboard.imagery.window import Window
from changeboard.models.segmentation import NO_CLASS
from changeboard.project.review import lineage
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, pairs
from changeboard.train.trainer import CombinedDetector
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Proposal, Stage

_WORDING_AND_DISPLAY = {"colour", "noun", "plural", "built", "width"}


class Proposer:
    def __init__(self, workspace: Workspace, detector: CombinedDetector, encoder: Encoder) -> None:
        self._workspace, self._detector = workspace, detector
        self.finder = RegionFinder(detector, encoder, workspace.taxonomy.classes)
        taxonomy = workspace.taxonomy.model_dump(exclude={"classes": {"__all__": _WORDING_AND_DISPLAY}})
        described = {
            "regions": workspace.settings.regions.model_dump(include={"assumed_metres"}),
            "taxonomy": taxonomy,
        }
        self._stage = Stage("segment", detector.name, described | detector.fingerprint)

    def is_due(self, pair: Pair) -> bool:
        """Opening an image that is missing or has changed raises, also for a pair that is done."""
        for date in DATES:
            self._workspace.image(pair, date)
        maps = (self._workspace.class_map_path(pair, date) for date in DATES)
        return self._key(pair) != pair.proposal_key or not all(map(is_whole_png, maps))

    def sections(self, pair: Pair) -> list[Section]:
        return sections_of(pair.bounds, self._scale(pair))

    def window(self, pair: Pair, section: Section) -> Window:
        return self._workspace.window(pair, section.window, self.finder.detector)

    def store(
        self, pair: Pair, found: Iterable[tuple[Section, DescribedDetection]]
    ) -> dict[int, Description]:
        """Returns what is known of the regions, by id. The class maps that Scenes shows are thinned if large."""
        step = 2 ** max(0, math.ceil(math.log2(max(pair.bounds.width, pair.bounds.height) / WHOLE_UP_TO)))
        shape = math.ceil(pair.bounds.height / step), math.ceil(pair.bounds.width / step)
        maps = {date: np.full(shape, NO_CLASS, dtype=np.uint8) for date in DATES}
        placed: dict[Proposal, tuple[Section, Description]] = {}
        for section, detection in found:
            box, core = section.window, section.core
            rows, columns = (np.arange(-(-part.start // step), -(-part.stop // step)) for part in core.slices)
            for date, labels in detection.class_maps.items():
                maps[date][np.ix_(rows, columns)] = labels[
                    np.ix_(rows * step - box.y, columns * step - box.x)
                ]
            for proposal, description in detection.proposals.items():
                placed[replace(proposal, footprint=proposal.footprint.shifted(box.x, box.y))] = (
                    section,
                    description,
                )
        for date, labels in maps.items():
            with replacing(self._workspace.class_map_path(pair, date)) as partial:
                Image.fromarray(labels).save(partial)
        if (key := self._key(pair)) == pair.proposal_key:
            return {}
        db, proposals = self._workspace.db, stitched([(section, p) for p, (section, _) in placed.items()])
        with db.transaction():
            taken = lineage.replace_proposals(db, pair, proposals)
            for region_id, proposal in taken:
                evidence.add(db, region_id, self._stage, proposal.measures)
            pairs.set_proposal_key(db, pair.id, key)
        return {region_id: placed[p][1] if p in placed else Description() for region_id, p in taken}

    def _scale(self, pair: Pair) -> float:
        return self._detector.scale(self._workspace.metres_of(pair))

    def _key(self, pair: Pair) -> str:
        maps = [file_digest(path) for path in (pair.before_map, pair.after_map) if path and path.is_file()]
        key, scale = digest(evidence.key_of(self._stage), maps, pair.metres), self._scale(pair)
        return key if scale == 1 else digest(key, scale)
