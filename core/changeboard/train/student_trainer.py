"""The built-in trainer: one small network for all classes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file

from changeboard.errors import ChangeboardError
from changeboard.models.networks import COARSEST, PIXEL_SIZE, Networks
from changeboard.models.student import PRETRAINED, StudentNetwork
from changeboard.models.student_file import Student, StudentCard, load_student, save_student
from changeboard.progress import Progress
from changeboard.train.crops import TrainingWindow
from changeboard.train.imitation import fit_imitations
from changeboard.train.labels import LabelledWindow
from changeboard.train.schedule import steps_for
from changeboard.train.student_detector import StudentDetector
from changeboard.train.student_training import train_student
from changeboard.train.trainer import STUDENT, TrainingTask


class StudentTrainer:
    fingerprint, pixel_size, coarsest = STUDENT, PIXEL_SIZE, COARSEST

    def __init__(self, networks: Networks) -> None:
        self._networks = networks

    def fit(
        self, windows: Iterable[LabelledWindow], task: TrainingTask, progress: Progress
    ) -> StudentDetector:
        taught, imitated = ([found.name for found in some] for some in (task.classes, task.imitated))
        gathered, described = [], []
        for labelled in windows:
            gathered.append(TrainingWindow.of(labelled, taught + imitated))
            described.append(replace(labelled, labels={}))
        for output, name in enumerate(taught):
            if not any(window.known(output)[0].any() for window in gathered):
                raise ChangeboardError(
                    f"No change of {name} is known on the ground that teaches. Accept some more."
                )
        if not any(window.labels[:, len(taught) :].any() for window in gathered):
            imitated = []  # the untrained detector has read none of this ground
            gathered = [replace(window, labels=window.labels[:, : len(taught)]) for window in gathered]
        steps = steps_for(sum(window.pixels[0, 0].numel() for window in gathered), exact=task.exact)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(task.seed)
            network = self._start(task, taught + imitated)
        runtime = self._networks.runtime
        train_student(
            network,
            gathered,
            taught=len(taught),
            built=[found.built for found in (*task.classes, *task.imitated[: len(imitated)])],
            steps=steps,
            seed=task.seed,
            runtime=runtime,
            progress=progress,
        )
        card = StudentCard(taught=taught, imitated=imitated, context=task.context)
        plain = self._detector(Student(card, network, {}), task)
        estimators = fit_imitations(plain, list(zip(described, gathered, strict=True)), progress)
        return self._detector(Student(card, network, estimators), task)

    def save(self, detector: StudentDetector, path: Path) -> None:
        save_student(detector.student, path)

    def load(self, path: Path, task: TrainingTask) -> StudentDetector:
        return self._detector(load_student(path, "Put it back, or run `changeboard learn --rollback`."), task)

    def _detector(self, student: Student, task: TrainingTask) -> StudentDetector:
        return StudentDetector(student, [found.name for found in task.classes], self._networks, task.context)

    def _start(self, task: TrainingTask, names: Sequence[str]) -> StudentNetwork:
        """From the student in use, so that rounds add up; otherwise from ImageNet's backbone."""
        network, earlier = StudentNetwork(len(names)), task.earlier
        if isinstance(earlier, StudentDetector):
            own, known = network.state_dict(), earlier.student.network.state_dict()
            count = len(known["coarse.bias"])
            for key, weights in own.items():
                if not key.startswith(("fine.", "coarse.", "presence.")):
                    weights.copy_(known[key])
                    continue
                for output, name in enumerate(names):
                    if name in earlier.outputs:
                        weights.chunk(len(names))[output].copy_(
                            known[key].chunk(count)[earlier.outputs[name]]
                        )
            return network
        from changeboard.models.pretrained import (
            read,  # transformers is slow to import, and inference needs none
        )

        weights = read(
            self._networks.weights(PRETRAINED), lambda folder: load_file(folder / "model.safetensors")
        )
        network.backbone.load_state_dict({key: weights[key] for key in network.backbone.state_dict()})
        return network
