"""The built-in trainer: a light head on the frozen backbone's features and the segmenter's probability."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from changeboard.detect.detector import Detection
from changeboard.detect.learned_regions import HEAD_THRESHOLD, by_head, snapped
from changeboard.detect.outlines import by_outlines
from changeboard.detect.regions import BOTH_WAYS, ClassChange, mean_within
from changeboard.detect.segmenting import SegmentationDetector
from changeboard.errors import ChangeboardError
from changeboard.imagery.components import components
from changeboard.imagery.window import Window
from changeboard.models.backbone import STRIDE
from changeboard.models.head import OUTPUT_STRIDE, ChangeHead, blocks, load_head, save_head, view_of
from changeboard.progress import Progress
from changeboard.taxonomy import LandClass
from changeboard.train.head_training import CROP_CELLS, TrainingBlock, train_head
from changeboard.train.labels import LabelledWindow
from changeboard.train.trainer import TrainingTask
from changeboard.types.geometry import Box, Mask, paint
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction

# The features of this many pixels, about 1 GB, are held in memory while a head is fitted.
_PIXEL_BUDGET = 36 * 1024 * 1024
# Where nothing was proposed and the segmenter's probability rose by less, a pixel counts as unchanged.
_QUIET = 0.3


@dataclass(frozen=True, eq=False)
class HeadDetector:
    head: ChangeHead
    segmenting: SegmentationDetector
    task: TrainingTask

    def __getattr__(self, name: str) -> Any:
        if name in ("fingerprint", "pixel_size", "coarsest", "reads_class_maps"):
            return getattr(self.segmenting, name)
        raise AttributeError(name)

    def detect(self, window: Window, classes: Sequence[LandClass]) -> Detection:
        segmenting, land_class = self.segmenting, self.task.land_class
        change, inputs = segmenting.change(window, land_class), segmenting.outlining(window)(land_class)
        learned = self._predict(window, change)
        # A head that has seen reference masks outlines better than SAM does.
        if inputs and not self.task.from_masks:
            learned = snapped(learned, by_outlines(change, inputs, segmenting.settings))
        return Detection(segmenting.with_modified(by_head(learned, segmenting.settings), change, inputs))

    def changed_pixels(self, window: Window, land_class: LandClass) -> dict[Direction, Mask]:
        learned = self._predict(window, self.segmenting.change(window, land_class))
        return {way: learned.gain(way) > HEAD_THRESHOLD for way in BOTH_WAYS}

    def _predict(self, window: Window, change: ClassChange) -> ClassChange:
        """On each date, what is there on that date alone."""
        backbone = self.segmenting.networks.backbone
        before, after = self.head.predict(
            backbone, [window.before, window.after], [change.before, change.after]
        )
        return replace(change, before=before * window.valid, after=after * window.valid)


class HeadTrainer:
    def __init__(self, segmenting: SegmentationDetector) -> None:
        self._segmenting, self.fingerprint = segmenting, segmenting.networks.settings.models.backbone_features
        self.pixel_size, self.coarsest = segmenting.pixel_size, segmenting.coarsest
        self.reads_class_maps = segmenting.reads_class_maps

    def fit(self, windows: Iterable[LabelledWindow], task: TrainingTask, progress: Progress) -> HeadDetector:
        gathered: list[TrainingBlock] = []
        budget = _PIXEL_BUDGET
        for labelled in windows:
            gathered += self._blocks(labelled, task, limit=budget // 1024**2 + 1)
            if (budget := budget - labelled.window.valid.size) <= 0:
                break
        if not any(block.target.any() for block in gathered):
            raise ChangeboardError(
                f"No usable outline of {task.land_class.name} is known. "
                "Accept or redraw some, in images of 96 px or more."
            )
        return HeadDetector(train_head(gathered, seed=task.seed, progress=progress), self._segmenting, task)

    def save(self, detector: HeadDetector, path: Path) -> None:
        save_head(detector.head, path)

    def load(self, path: Path, task: TrainingTask) -> HeadDetector:
        return HeadDetector(load_head(path), self._segmenting, task)

    def _blocks(self, labelled: LabelledWindow, task: TrainingTask, limit: int) -> list[TrainingBlock]:
        """The `limit` blocks of a window that hold most change, each in both orders of its dates."""
        window, backbone = labelled.window, self._segmenting.networks.backbone
        change, targets = self._segmenting.change(window, task.land_class), {}
        for way, found in labelled.labels.items():
            known = found.changed | found.unchanged | found.unproposed & (change.gain(way) < _QUIET)
            targets[way] = _directed(found.changed, change, way) if task.from_masks else found.changed, known
        changed = np.logical_or.reduce([target for target, _ in targets.values()])
        large = [box for box in blocks(window.bounds) if min(box.width, box.height) >= CROP_CELLS * STRIDE]
        made = []
        for box in sorted(large, key=lambda box: -int(changed[box.slices].sum()))[:limit]:
            views = {date: view_of(backbone, window.image(date), change.on(date), box) for date in DATES}
            for way, (target, known) in targets.items():
                made.append(
                    TrainingBlock(
                        views[way.date], views[way.opposite.date], _halved(target, box), _halved(known, box)
                    )
                )
        return made


def _directed(changed: Mask, change: ClassChange, way: Direction) -> Mask:
    """A mask has no direction, so each object takes that of the segmenter's probability."""
    rise = change.gain(Direction.APPEARED)
    found = [
        item for item in components(changed) if (mean_within(rise, item) >= 0) == (way is Direction.APPEARED)
    ]
    return paint(found, change.bounds)


def _halved(mask: Mask, block: Box) -> torch.Tensor:
    inside = torch.from_numpy(mask[block.slices].astype(np.float32))
    whole = functional.pad(inside, (0, block.width - inside.shape[1], 0, block.height - inside.shape[0]))
    return functional.avg_pool2d(whole[None], OUTPUT_STRIDE)[0].half()
