"""Fit a head for a class, examine it against the one in use, and keep it if it is no worse."""

import uuid
from dataclasses import dataclass

import numpy as np

from changeboard.detect.learned_regions import HEAD_THRESHOLD
from changeboard.detect.proposing import Proposer
from changeboard.detect.regions import BOTH_WAYS
from changeboard.errors import ChangeboardError
from changeboard.models.head import ChangeHead, save_head
from changeboard.progress import Progress, silent
from changeboard.project.pairs.splits import fix_splits
from changeboard.project.runs.models import Models
from changeboard.project.runs.training_sets import MaskTrainingSet, TrainingSet, VerdictTrainingSet
from changeboard.project.workspace import Workspace
from changeboard.store import heads
from changeboard.taxonomy import LandClass
from changeboard.train.head_training import TrainingBlock, train_head
from changeboard.train.labels import exercises_of
from changeboard.types.pairs import Pair

# The features of this many pixels, about 1 GB, are held in memory while a head is fitted.
_PIXEL_BUDGET = 36 * 1024 * 1024


@dataclass(frozen=True)
class LearningReport:
    class_name: str
    source: str
    measure: str
    before: float
    after: float
    kept: bool
    verdicts: int

    @property
    def summary(self) -> str:
        fate = "kept" if self.kept else "not kept"
        marks = f"{self.measure} is {self.after:.2f} with it, {self.before:.2f} without"
        return f"{self.class_name}: the new head is {fate}; {marks}."


def learn(
    workspace: Workspace,
    toolkit: Models,
    progress: Progress = silent,
    *,
    class_name: str | None = None,
    from_masks: bool = False,
    seed: int = 0,
) -> list[LearningReport]:
    """A kept head proposes from the next run on."""
    if class_name is not None:
        workspace.taxonomy.require(class_name)
    with workspace.pipeline_lock(lambda: progress("Waiting for another run to finish", 0, 0)):
        fix_splits(workspace, progress)
        curricula: dict[str, TrainingSet]
        if from_masks:
            curricula = {
                workspace.taxonomy.require(class_name or "building").name: MaskTrainingSet(workspace)
            }
        else:
            names = [class_name] if class_name else workspace.taxonomy.target_names
            curricula = {name: VerdictTrainingSet(workspace, name) for name in names}
        ready = {name: curriculum for name, curriculum in curricula.items() if not curriculum.lacks()}
        if not ready:
            name = max(curricula, key=lambda name: curricula[name].verdicts)
            remedy = "Import train pairs with masks." if from_masks else "Review more regions first."
            raise ChangeboardError(
                f"Nothing can be learned yet for {name}: {curricula[name].lacks()}. {remedy}"
            )
        return [
            _teach(workspace, toolkit, workspace.taxonomy.get(name), found, seed, progress)
            for name, found in ready.items()
        ]


def roll_back(workspace: Workspace, class_name: str | None, progress: Progress = silent) -> str:
    """Drop the newest head in use, or that of one class, and return its class."""
    with workspace.pipeline_lock(lambda: progress("Waiting for another run to finish", 0, 0)):
        in_use = heads.in_use(workspace.db, workspace.settings.models.features).values()
        candidates = [head for head in in_use if class_name in (None, head.class_name)]
        if not candidates:
            raise ChangeboardError("No learned head is in use, so there is nothing to roll back.")
        newest = max(candidates, key=lambda head: head.id)
        heads.roll_back(workspace.db, newest)
    return newest.class_name


def _teach(
    workspace: Workspace,
    toolkit: Models,
    land_class: LandClass,
    curriculum: TrainingSet,
    seed: int,
    progress: Progress,
) -> LearningReport:
    exercises: list[TrainingBlock] = []
    used: list[Pair] = []
    budget = _PIXEL_BUDGET
    for done, pair in enumerate(curriculum.pairs):
        if budget <= 0:
            break
        progress(f"Gathering what is known of {land_class.name}", done, len(curriculum.pairs))
        proposer = Proposer(workspace, toolkit, pair)
        change = proposer.change(land_class)
        exercises += exercises_of(
            proposer, toolkit.backbone, change, curriculum.labels(pair, change), limit=budget // 1024**2 + 1
        )
        budget -= pair.bounds.width * pair.bounds.height
        used.append(pair)
    if not any(exercise.target.any() for exercise in exercises):
        raise ChangeboardError(
            f"No usable outline of {land_class.name} is known. Accept or redraw some, in images of 96 px or more."
        )
    head = train_head(exercises, seed=seed, progress=progress)
    del exercises

    before, after = _examine(workspace, toolkit, land_class, curriculum, used, head, progress)
    lesson = LearningReport(
        land_class.name,
        curriculum.source,
        curriculum.measure,
        before,
        after,
        after >= before,
        curriculum.verdicts,
    )
    file = f"heads/{uuid.uuid4().hex}.safetensors"
    if lesson.kept:
        save_head(head, workspace.root / file)
    heads.add(
        workspace.db,
        class_name=land_class.name,
        file=file,
        backbone=workspace.settings.models.features,
        taught_by=curriculum.source,
        kept=lesson.kept,
        report={**vars(lesson), "pairs": [pair.name for pair in used], "seed": seed},
    )
    return lesson


def _examine(
    workspace: Workspace,
    toolkit: Models,
    land_class: LandClass,
    curriculum: TrainingSet,
    used: list[Pair],
    head: ChangeHead,
    progress: Progress,
) -> tuple[float, float]:
    """The marks of whatever proposes now, and of the new head."""
    incumbent = toolkit.head(land_class.name)
    points = np.zeros((2, 2))
    for done, pair in enumerate(used):
        progress("Examining the new head", done, len(used))
        proposer = Proposer(workspace, toolkit, pair)
        change = proposer.change(land_class)
        for row, candidate in enumerate((incumbent, head)):
            seen = proposer.learned(change, candidate) if candidate else change
            threshold = HEAD_THRESHOLD if candidate else workspace.settings.regions.threshold
            points[row] += curriculum.examine(pair, {way: seen.gain(way) > threshold for way in BOTH_WAYS})
    before, after = points[:, 0] / np.maximum(points[:, 1], 1)
    return float(before), float(after)
