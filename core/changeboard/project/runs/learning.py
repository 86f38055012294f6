"""Train a detector for a class, examine it against the one in use, and keep it if it is no worse."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from changeboard.detect.detector import Detector, changed_pixels, scale_for
from changeboard.errors import ChangeboardError, ModelError, RefusedError
from changeboard.files import replacing
from changeboard.models.memory import within_memory
from changeboard.progress import Progress, silent
from changeboard.project.gallery.teaching import teaching
from changeboard.project.pairs.splits import Splits
from changeboard.project.runs.training_sets import (
    MaskTrainingSet,
    TrainingSet,
    VerdictTrainingSet,
    fits_memory,
)
from changeboard.project.service import Service, needs
from changeboard.store import heads
from changeboard.store.heads import HeadRecord
from changeboard.train.labels import LabelledWindow
from changeboard.train.trainer import CombinedDetector, Learned, Trainer, TrainingTask
from changeboard.types.actors import Role
from changeboard.types.pairs import Imagery


@dataclass(frozen=True)
class LearningReport:
    """`before` and `after` are the marks, by `measure`, of what proposed until now and of the new head."""

    class_name: str
    source: str
    measure: str
    before: float
    after: float
    kept: bool
    verdicts: int

    @property
    def summary(self) -> str:
        marks = f"{self.measure} is {self.after:.2f} with it, {self.before:.2f} without"
        return f"{self.class_name}: the new head is {'kept' if self.kept else 'not kept'}; {marks}."


class Learning(Service):
    @needs(Role.ADMIN)
    def learn(
        self,
        *,
        class_name: str | None = None,
        from_masks: bool = False,
        seed: int = 0,
        detector: Detector | None = None,
        trainer: Trainer | None = None,
        progress: Progress = silent,
    ) -> list[LearningReport]:
        """A kept head proposes from the next run on."""
        workspace, models = self._workspace, self._project._models
        names = [class_name or "building"] if class_name or from_masks else workspace.taxonomy.target_names
        classes = list(map(workspace.taxonomy.require, names))
        with (
            workspace.pipeline_lock(lambda: progress("Waiting for another run to finish", 0, 0)),
            within_memory(),
        ):
            Splits(workspace).fix(progress)
            models.encoder()  # settles the key of the embeddings
            base, gallery = models.detector(detector), self._project._gallery.get()
            sets: dict[str, TrainingSet] = {
                name: MaskTrainingSet(workspace)
                if from_masks
                else VerdictTrainingSet(workspace, gallery, name)
                for name in names
            }
            if all(found.lacks() for found in sets.values()):
                name = max(sets, key=lambda name: sets[name].verdicts)
                remedy = "Import train pairs with masks." if from_masks else "Review more regions first."
                raise ChangeboardError(
                    f"Nothing can be learned yet for {name}: {sets[name].lacks()}. {remedy}"
                )
            tasks = [
                TrainingTask(found, base, from_masks, seed)
                for found in classes
                if not sets[found.name].lacks()
            ]
            return [
                self._train(models.trainer(trainer), task, sets[task.land_class.name], progress)
                for task in tasks
            ]

    def detector(self, own: Detector | None = None, trainer: Trainer | None = None) -> CombinedDetector:
        """The base detector, with the heads in use in its place for their classes."""
        models, learned = self._project._models, {}
        base = models.detector(own)
        for name, record in self._in_use().items():
            if (found := self._loaded(record, models.trainer(trainer), base)) is None:
                raise ModelError(
                    f"The head of {name} was learned by the trainer {record.trainer}. Use that trainer, "
                    "or drop the head with `roll_back()` or `changeboard learn --rollback`."
                )
            learned[name] = Learned(found, record.file, record.prior)
        return CombinedDetector(base, learned)

    def newest_head(self, class_name: str | None = None) -> HeadRecord | None:
        in_use = [head for head in self._in_use().values() if class_name in (None, head.class_name)]
        return max(in_use, key=lambda head: head.id, default=None)

    @needs(Role.ADMIN)
    def roll_back(
        self,
        class_name: str | None = None,
        *,
        head_id: int | None = None,
        wait: bool = True,
        progress: Progress = silent,
    ) -> str:
        """Drop the newest head in use, or that of one class, and return its class. `head_id` is the one meant."""

        def on_wait() -> None:
            if not wait:
                raise RefusedError("A run is using that head. Roll back when it has finished.")
            progress("Waiting for another run to finish", 0, 0)

        with self._workspace.pipeline_lock(on_wait):
            if (newest := self.newest_head(class_name)) is None or head_id not in (None, newest.id):
                raise ChangeboardError("No such learned head is in use, so there is nothing to roll back.")
            heads.roll_back(self._db, newest)
        return newest.class_name

    def _in_use(self) -> dict[str, HeadRecord]:
        return heads.in_use(self._db, self._workspace.settings.models.features)

    def _loaded(self, record: HeadRecord, trainer: Trainer, base: Detector) -> Detector | None:
        """None if another trainer made it."""
        task = TrainingTask(
            self._workspace.taxonomy.get(record.class_name), base, record.taught_by == heads.MASKS
        )
        return (
            trainer.load(self._workspace.root / record.file, task)
            if record.trainer == trainer.fingerprint
            else None
        )

    def _train(
        self, trainer: Trainer, task: TrainingTask, taught: TrainingSet, progress: Progress
    ) -> LearningReport:
        workspace, name, used = self._workspace, task.land_class.name, list[Imagery]()
        readers = (trainer, task.base)
        usable = [
            pair
            for pair in taught.imagery
            if workspace.serves(pair, *readers)
            and fits_memory(pair, scale_for(trainer, workspace.metres_of(pair)))
        ]

        def windows() -> Iterator[LabelledWindow]:
            for pair in usable:
                progress(f"Gathering what is known of {name}", len(used), len(usable))
                used.append(pair)
                held_out = teaching(workspace).held_out_in(pair)
                window = workspace.window(pair, pair.bounds, *readers).without(held_out)
                yield LabelledWindow(window, taught.labels(pair)).scaled(scale_for(trainer, window.metres))

        trained, record = trainer.fit(windows(), task, progress), self._in_use().get(name)
        present = (record and self._loaded(record, trainer, task.base)) or task.base
        before, after = self._examine([present, trained], task, taught, used or usable, progress)
        report = LearningReport(
            name, taught.source, taught.measure, before, after, before <= after > 0, taught.verdicts
        )
        file = f"heads/{uuid.uuid4().hex}.safetensors"
        if report.kept:
            with replacing(workspace.root / file) as partial:
                trainer.save(trained, partial)
                if not partial.is_file():
                    raise ModelError(
                        "The trainer saved nothing at its path. Write one file under that very name."
                    )
        about = {"pairs": [pair.name for pair in used], "seed": task.seed, "trainer": trainer.fingerprint}
        heads.add(
            self._db,
            class_name=name,
            file=file,
            backbone=workspace.settings.models.features,
            taught_by=taught.source,
            kept=report.kept,
            report=vars(report) | about,
        )
        return report

    def _examine(
        self,
        detectors: Sequence[Detector],
        task: TrainingTask,
        taught: TrainingSet,
        used: Sequence[Imagery],
        progress: Progress,
    ) -> list[float]:
        """Each one's mark on the held-back part."""
        points, classes = np.zeros((len(detectors), 2)), self._workspace.taxonomy.classes
        for done, pair in enumerate(used):
            progress("Examining the new head", done, len(used))
            window = self._workspace.window(pair, pair.bounds, *detectors)
            points += [
                taught.examine(pair, changed_pixels(each, window, classes, task.land_class))
                for each in detectors
            ]
        return list(map(float, points[:, 0] / np.maximum(points[:, 1], 1)))
