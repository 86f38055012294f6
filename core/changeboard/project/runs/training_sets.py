"""What a head learns from, and the held-back part that examines it: verdicts, or reference masks."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from changeboard.datasets.scoring import TRUE_SHARE
from changeboard.detect.regions import BOTH_WAYS, mean_within
from changeboard.imagery.tiles import tile_grid
from changeboard.judge.best_of_n import Hypothesis, with_hypotheses
from changeboard.judge.gallery import Gallery
from changeboard.judge.gallery_judge import GalleryJudge
from changeboard.project.gallery.teaching import teaching
from changeboard.project.pairs.references import pairs_with_masks, reference_of
from changeboard.project.runs.judging import case_of
from changeboard.project.workspace import Workspace
from changeboard.store import examples, heads, lineage, pairs, regions
from changeboard.train.labels import Labels, Mark, labels_from_marks
from changeboard.types.geometry import Mask, paint
from changeboard.types.pairs import Imagery, Pair
from changeboard.types.regions import SAME_CHANGE, Direction, Origin, Region, State

MIN_ACCEPTED = 10
_SURE_SCORE = 4.2


class TrainingSet(Protocol):
    source: str
    measure: str
    verdicts: int
    imagery: Sequence[Imagery]
    """The most instructive first."""

    def lacks(self) -> str | None:
        """Why there is too little to learn from, if so."""

    def labels(self, pair: Imagery) -> Mapping[Direction, Labels]: ...

    def examine(self, pair: Imagery, claimed: Mapping[Direction, Mask]) -> tuple[int, int]:
        """Points scored, and points possible, on the pair's held-back part."""


class VerdictTrainingSet:
    """Verdicts teach directly, and through the judge, which labels the unreviewed regions that it is sure of."""

    source = heads.VERDICTS
    measure = "F1 on the held-back verdicts"

    def __init__(self, workspace: Workspace, gallery: Gallery, class_name: str) -> None:
        self._workspace, self._class_name = workspace, class_name
        self._ground, self._replaced = teaching(workspace), lineage.replaced_by_people(workspace.db)
        self._voted = [
            region
            for region in examples.decided(workspace.db)
            if class_name in (region.class_name, region.final_class)
            and region.final_direction is not Direction.MODIFIED
            and not region.retired
            and self._ground.teaches(region.pair_id, region.footprint.box)
        ]
        self.verdicts = len(self._voted)
        # A fifth, chosen by id, so that no earlier head has learned from them either.
        self._held_back = {
            region.id for region in self._voted if zlib.crc32(str(region.id).encode()) % 5 == 0
        }
        taught = Gallery([e for e in gallery.examples if e.region_id not in self._held_back])
        self._settings = workspace.settings.judge.model_copy(update={"n": 1})
        self._gallery, self._judge = taught, GalleryJudge(self._settings)
        self._judge.fit(taught)
        counts = Counter(region.pair_id for region in self._voted)
        processed = [pair for pair in pairs.scenes(workspace.db) if pair.proposal_key and _can_teach(pair)]
        crops = [
            crop for crop in pairs.example_crops(workspace.db) if counts[crop.id] and crop.before.is_file()
        ]
        usable = [found for found in (*processed, *crops) if found.id not in self._ground.held_out]
        self.imagery: Sequence[Imagery] = sorted(usable, key=lambda found: (-counts[found.id], found.id))

    def lacks(self) -> str | None:
        accepted = [region for region in self._voted if self._is_right(region)]
        if len(accepted) < MIN_ACCEPTED:
            return f"it has {len(accepted)} of the {MIN_ACCEPTED} accepted regions that learning needs"
        if len({region.id in self._held_back for region in accepted}) < 2:
            return "it needs a few more accepted regions, so that some can be held back"
        return None

    def labels(self, pair: Imagery) -> dict[Direction, Labels]:
        voted = [region for region in self._voted if region.pair_id == pair.id]
        held_back = paint([region.footprint for region in voted if region.id in self._held_back], pair.bounds)
        held_back |= self._ground.held_out_in(pair)
        marked = [*self._voted_marks(voted), *self._other_marks(pair, voted)]
        labels = {}
        for direction in BOTH_WAYS:
            marks = [
                (r.footprint, mark)
                for r, mark in marked
                if r.final_direction in (direction, Direction.MODIFIED)
            ]
            labels[direction] = labels_from_marks(marks, pair.bounds).without(held_back)
        return labels

    def _voted_marks(self, voted: Sequence[Region]) -> Iterator[tuple[Region, Mark]]:
        for region in voted:
            if region.id in self._held_back:
                continue
            if not self._is_right(region):
                yield region, Mark.WRONG
            elif region.id not in self._replaced:
                yield region, Mark.UNKNOWN if region.wrong_outline else Mark.RIGHT

    def _other_marks(self, pair: Imagery, voted: Sequence[Region]) -> Iterator[tuple[Region, Mark]]:
        answered = paint([region.footprint for region in voted], pair.bounds)
        for region in regions.current(self._workspace.db, pair_id=pair.id, class_name=self._class_name):
            if any(region.id == other.id for other in voted):
                continue
            if region.final_direction is Direction.MODIFIED or region.retired:
                yield region, Mark.UNKNOWN
            elif region.origin is not Origin.MACHINE and self._is_right(region):
                yield region, Mark.RIGHT
            elif mean_within(answered, region.footprint) < SAME_CHANGE:
                yield region, self._judged_mark(pair, region)

    def examine(self, pair: Imagery, claimed: Mapping[Direction, Mask]) -> tuple[int, int]:
        asked = [
            region for region in self._voted if region.pair_id == pair.id and region.id in self._held_back
        ]
        said = [mean_within(claimed[r.final_direction], r.footprint) >= TRUE_SHARE for r in asked]
        right = list(map(self._is_right, asked))
        # F1, since by accuracy a head that proposes nothing would pass wherever most verdicts reject.
        return 2 * sum(a and b for a, b in zip(said, right, strict=True)), sum(said) + sum(right)

    def _is_right(self, region: Region) -> bool:
        return region.state is State.ACCEPTED and region.final_class == self._class_name

    def _judged_mark(self, pair: Imagery, region: Region) -> Mark:
        if region.verdict_of is not None or not (case := case_of(self._workspace, pair, region)):
            return Mark.UNKNOWN
        case = replace(case, proposed=Hypothesis(region.final_class, region.final_direction))
        case = with_hypotheses(case, self._gallery, [], self._settings, self._settings.k)
        score = self._judge.score([case])[0][0].score or 3
        return Mark.RIGHT if score > _SURE_SCORE else Mark.WRONG if score < 6 - _SURE_SCORE else Mark.UNKNOWN


class MaskTrainingSet:
    source = heads.MASKS
    measure = "pixel F1 on the held-back squares"
    verdicts = 0

    def __init__(self, workspace: Workspace) -> None:
        self._ground = teaching(workspace)
        self._pairs = {
            pair.id: pair
            for pair in pairs_with_masks(workspace, None)
            if pair.id not in self._ground.held_out and _can_teach(pair)
        }
        self.imagery: Sequence[Imagery] = list(self._pairs.values())

    def lacks(self) -> str | None:
        return None if self._pairs else "only held-out or very large pairs have reference masks"

    def labels(self, pair: Imagery) -> dict[Direction, Labels]:
        reference = reference_of(self._pairs[pair.id])
        labels = Labels(reference, ~reference, np.zeros_like(reference))
        return dict.fromkeys(
            BOTH_WAYS, labels.without(self._held_back(pair) | self._ground.held_out_in(pair))
        )

    def examine(self, pair: Imagery, claimed: Mapping[Direction, Mask]) -> tuple[int, int]:
        squares = self._held_back(pair) & ~self._ground.held_out_in(pair)
        reference, predicted = (
            reference_of(self._pairs[pair.id])[squares],
            np.logical_or.reduce(list(claimed.values()))[squares],
        )
        return 2 * int((reference & predicted).sum()), int(reference.sum() + predicted.sum())

    def _held_back(self, pair: Imagery) -> Mask:
        """An eighth of the pair's 128 px squares."""
        mask = np.zeros((pair.bounds.height, pair.bounds.width), dtype=bool)
        for number, square in enumerate(tile_grid(pair.bounds, size=128, overlap=0)):
            mask[square.slices] |= zlib.crc32(f"{pair.scene} {number}".encode()) % 8 == 0
        return mask


def fits_memory(imagery: Imagery, scale: float = 1) -> bool:
    """Learning holds a whole pair, enlarged by `scale`."""
    return imagery.bounds.width * imagery.bounds.height * scale**2 <= 8192**2


def _can_teach(pair: Pair) -> bool:
    return not pair.error and fits_memory(pair)
