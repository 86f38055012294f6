"""Fit a trained student to the models that it stands in for: the prompts of untaught classes, and the encoder."""

from collections.abc import Sequence

import numpy as np
import torch

from changeboard.progress import Progress
from changeboard.train.crops import TrainingWindow
from changeboard.train.labels import LabelledWindow
from changeboard.train.student_detector import StudentDetector

_FEWEST_DESCRIBED, _MOST_DESCRIBED, _RIDGE = 30, 1500, 0.03
_PIXELS_READ = 12_000_000
_LOGITS, _LEAST_F1 = np.arange(-8, 0.1, 0.25), 0.2


def fit_imitations(
    detector: StudentDetector, windows: Sequence[tuple[LabelledWindow, TrainingWindow]], progress: Progress
) -> dict[str, torch.Tensor]:
    """Moves the thresholds of the imitated classes, in place, and returns the estimators of the encoder."""
    card, rows, pixels = detector.student.card, list[torch.Tensor](), 0
    outputs = range(len(card.taught), len(card.taught) + len(card.imitated))
    counts = np.zeros((len(outputs), 2, len(_LOGITS) + 1))
    targets: dict[str, list[torch.Tensor]] = {"embedding": [], "scores": []}
    for done, (labelled, window) in enumerate(sorted(windows, key=lambda both: -len(both[0].described))):
        if pixels >= _PIXELS_READ:
            break
        progress("Fitting the student to the prompts and the encoder", done, len(windows))
        predicted, pixels = detector.predict(labelled.window), pixels + labelled.window.valid.size
        for row, output in enumerate(outputs):
            counts[row] += _counted(predicted.change[..., output], window, output)
        if labelled.described and len(targets["scores"]) < _MOST_DESCRIBED:
            rows.append(predicted.pooled(list(labelled.described)).flatten(0, 1))
            for found in labelled.described.values():
                targets["embedding"].append(torch.tensor(found.embedding))
                scores = [list(date.values()) for date in (found.scores or {}).values()]
                targets["scores"].append(torch.tensor(scores))
    for output, counted in zip(outputs, counts, strict=True):
        detector.student.network.coarse.get_parameter("bias").data[output] -= _best_threshold(counted)
    if len(targets["scores"]) < _FEWEST_DESCRIBED:
        return {}
    known = torch.cat(rows).double()
    inverse = torch.linalg.solve(known.T @ known + _RIDGE * torch.eye(known.shape[1]), known.T)
    return {name: (inverse @ torch.cat(values).double()).float() for name, values in targets.items()}


def _counted(logits: np.ndarray, window: TrainingWindow, output: int) -> np.ndarray:
    """The unchanged and the changed pixels between each two of `_LOGITS`."""
    changed, known = window.known(output)
    shared = tuple(slice(min(sides)) for sides in zip(logits.shape, known.shape, strict=True))
    bins, changed, known = np.searchsorted(_LOGITS, logits[shared]), changed[shared], known[shared]
    return np.stack(
        [np.bincount(bins[known & kind], minlength=len(_LOGITS) + 1) for kind in (~changed, changed)]
    )


def _best_threshold(counted: np.ndarray) -> float:
    """A class that counts little in training stays under the usual one. It is left there if it was not learned."""
    invented, found = np.cumsum(counted[:, :0:-1], axis=1)[:, ::-1]
    marks = 2 * found / np.maximum(found + invented + counted[1].sum(), 1)
    return float(_LOGITS[marks.argmax()]) if marks.max() >= _LEAST_F1 else 0.0
