"""What a trainer is, and the detector that puts its results in the place of the base's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from changeboard.detect.detector import Detection, Detector, detect, scale_for, seeking
from changeboard.detect.learned_regions import with_prior
from changeboard.imagery.window import Window
from changeboard.plugins import name_of
from changeboard.progress import Progress
from changeboard.taxonomy import LandClass
from changeboard.train.labels import LabelledWindow

STUDENT = "student 1"
"""The built-in trainer's fingerprint."""


@dataclass(frozen=True, eq=False)
class TrainingTask:
    classes: Sequence[LandClass]
    """To be learned. `load` gets them in the same order as `fit` did, under the names that they have by then."""
    base: Detector
    """What proposes them without training."""
    imitated: Sequence[LandClass] = ()
    """The other classes, whose labels are the base's proposals. A detector that `imitates` them spares the base."""
    context: str = ""
    """A digest of the base, the taxonomy and the encoder."""
    earlier: Detector | None = None
    """What this trainer learned last."""
    seed: int = 0
    exact: bool = False
    """The labels are reference masks."""


class Trainer(Protocol):
    """`fingerprint` and `pixel_size` are as a Detector's. Its result is kept for each class where it is no worse."""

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
    trust: float
    """Up to 1, by its mark on the held-back ground."""


@dataclass(frozen=True)
class Plan:
    """Which classes are looked for in a pair, and by what. Any others keep the regions that they have."""

    by_base: frozenset[str]
    learned: frozenset[str]
    imitated: frozenset[str]
    estimates: bool
    """Whether a detector's estimates stand in for the encoder."""

    @property
    def classes(self) -> frozenset[str]:
        return self.by_base | self.learned | self.imitated


class CombinedDetector:
    """The base and the learned detectors, each at its own pixel size."""

    def __init__(self, base: Detector, learned: Mapping[str, Learned]) -> None:
        """`learned` is by class, oldest first."""
        self.base, self.learned = base, learned
        self._parts = [base, *(found.detector for found in learned.values())]
        self.imitated: dict[str, Detector] = {
            name: part for part in self._parts[1:] for name in getattr(part, "imitates", ())
        }
        self.reads_class_maps = any(getattr(found, "reads_class_maps", False) for found in self._parts)

    def scale(self, metres: float) -> float:
        """The most that any of them enlarges a window by."""
        return max(scale_for(part, metres) for part in self._parts)

    def detector_of(self, class_name: str, plan: Plan) -> Detector:
        if class_name in plan.learned:
            return self.learned[class_name].detector
        return self.imitated[class_name] if class_name in plan.imitated else self.base

    def detect(self, window: Window, classes: Sequence[LandClass], plan: Plan) -> list[tuple[str, Detection]]:
        """What each part found, with its name."""
        sought: dict[int, set[str]] = defaultdict(set)
        for land_class in (found for found in classes if found.name in plan.classes):
            sought[id(self.detector_of(land_class.name, plan))].add(land_class.name)
        parts = []
        for names in sought.values():
            detector = self.detector_of(min(names), plan)
            found = detect(detector, window, seeking(classes, names))
            if found.estimated and not plan.estimates:
                found = replace(found, scores={}, embeddings={}, estimated=False)
            weighed = {
                p: with_prior(p, self.learned[p.class_name].trust) if p.class_name in plan.learned else p
                for p in found.proposals
            }
            parts.append((name_of(detector), found.with_proposals(weighed)))
        return parts
