"""What a trainer is, and the detector that puts its results in the place of the base's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from changeboard.detect.detector import Detection, Detector, detect, scale_for, seeking
from changeboard.detect.learned_regions import with_prior
from changeboard.imagery.window import Window
from changeboard.plugins import description_of, name_of
from changeboard.progress import Progress
from changeboard.taxonomy import LandClass
from changeboard.train.labels import LabelledWindow


@dataclass(frozen=True, eq=False)
class TrainingTask:
    land_class: LandClass
    base: Detector
    """What proposes the class without training."""
    from_masks: bool = False
    """A mask has no direction, so both directions then have the same labels."""
    seed: int = 0


class Trainer(Protocol):
    """Learns one class. `fingerprint` and `pixel_size` are as a Detector's. Its result is kept if it is no worse."""

    @property
    def fingerprint(self) -> str: ...

    @property
    def pixel_size(self) -> float | None: ...

    def fit(self, windows: Iterable[LabelledWindow], task: TrainingTask, progress: Progress) -> Detector:
        """Windows are read as they are asked for, the most instructive first, and a trainer may stop early."""

    def save(self, detector: Any, path: Path) -> None:
        """Write what `fit` returned to one file."""

    def load(self, path: Path, task: TrainingTask) -> Detector: ...


@dataclass(frozen=True, eq=False)
class Learned:
    detector: Detector
    file: str
    log_odds: float
    """Of its mark on the held-back data."""


class CombinedDetector:
    """A learned detector for each class that has one, and the base for the rest. Each has its own pixel size."""

    pixel_size = None

    def __init__(self, base: Detector, learned: Mapping[str, Learned]) -> None:
        self._base, self._learned, self.name = base, learned, name_of(base)
        self.fingerprint = {
            **description_of(base),
            "heads": {name: found.file for name, found in learned.items()},
        }
        self._parts = [base, *(found.detector for found in learned.values())]
        self.reads_class_maps = any(getattr(found, "reads_class_maps", False) for found in self._parts)

    def scale(self, metres: float) -> float:
        """The most that any of them enlarges a window by."""
        return max(scale_for(part, metres) for part in self._parts)

    def detect(self, window: Window, classes: Sequence[LandClass]) -> Detection:
        sought = [land_class.name for land_class in classes if not land_class.background]
        parts = [detect(self._base, window, seeking(classes, set(sought) - self._learned.keys()))]
        for name in self._learned.keys() & sought:
            learned = self._learned[name]
            found = detect(learned.detector, window, seeking(classes, {name}))
            parts.append(found.with_proposals({p: with_prior(p, learned.log_odds) for p in found.proposals}))
        return replace(
            parts[0],
            proposals=sorted(
                (p for part in parts for p in part.proposals), key=lambda p: sought.index(p.class_name)
            ),
            scores={p: scores for part in parts for p, scores in part.scores.items()},
            embeddings={p: vector for part in parts for p, vector in part.embeddings.items()},
        )
