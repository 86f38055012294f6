"""The paper's figures for maps, answers and cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from changeboard.landcover.checkmate.reader import Reading
from changeboard.landcover.chessboard.answers import ANSWER_INDEX, LABELS, NO_AREA
from changeboard.landcover.chessboard.dataset import LandCoverQuestion
from changeboard.landcover.chessboard.questions import TYPES
from changeboard.language.grid import CELLS
from changeboard.stats.ratios import precision_recall_f1, ratio
from changeboard.types.geometry import Mask, Pixels

Asked = Sequence[LandCoverQuestion]
Readings = Sequence[Reading]
_RESAMPLES = 2000


def confusion(reference: Pixels, predicted: Pixels) -> NDArray[np.int64]:
    """(reference label, predicted label)."""
    pairs = reference.astype(np.intp) * LABELS + predicted
    return np.bincount(pairs.ravel(), minlength=LABELS**2).reshape(LABELS, LABELS)


def segmentation_figures(matrix: NDArray[np.int64]) -> dict[str, float]:
    """MPA is over the labels in the reference; the other means are over those in the reference or the prediction."""
    counts = np.stack([matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)])
    hits, actual, claimed = counts[:, counts.any(axis=0)]
    accuracy, iou = hits.sum() / actual.sum(), hits / (actual + claimed - hits)
    recall = hits / np.maximum(actual, 1)
    figures = {
        "pa": accuracy,
        "mpa": recall[actual > 0].mean(),
        "miou": iou.mean(),
        "fwiou": iou @ actual / actual.sum(),
        # With one label a pixel, every miss is also a false claim, so the micro figures equal the accuracy.
        **dict.fromkeys(("micro_precision", "micro_recall", "micro_f1"), accuracy),
        "macro_precision": (hits / np.maximum(claimed, 1)).mean(),
        "macro_recall": recall.mean(),
        "macro_f1": (2 * hits / (actual + claimed)).mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def is_right(question: LandCoverQuestion, reading: Reading) -> bool:
    return set(reading.answer) == set(question.answer)


def answer_figures(questions: Asked, readings: Readings) -> dict[str, Any]:
    """A figure that no question defines is None."""
    pairs = list(zip(questions, readings, strict=True))
    by_type = {kind: [(q, r) for q, r in pairs if q.type == kind] for kind in TYPES}
    accuracy = {kind: _mean([is_right(q, r) for q, r in found]) for kind, found in by_type.items()}
    listed = [(set(q.answer), set(r.answer)) for q, r in by_type["land_cover"]]
    actual, claimed = _cell_matrix(questions), _cell_matrix(readings)
    shared, named = sum(len(a & b) for a, b in listed), sum(len(a) + len(b) for a, b in listed)
    return {
        "questions": {kind: len(found) for kind, found in by_type.items()},
        "accuracy": {
            **accuracy,
            "average": _mean([value for value in accuracy.values() if value is not None]),
            "overall": _mean([is_right(q, r) for q, r in pairs]),
        },
        "land_cover_micro_f1": ratio(2 * shared, named),
        "cells": {
            **precision_recall_f1((actual & claimed).sum(), claimed.sum(), actual.sum()),
            "exact": _mean((actual == claimed).all(axis=1).tolist()),
            "correlation": _correlation(claimed),
            "reference_correlation": _correlation(actual),
        },
        "area_errors": _area_errors([(q, r) for q, r in by_type["area"] if not is_right(q, r)]),
    }


def margins(questions: Asked, ours: Readings, theirs: Readings, seed: int) -> dict[str, dict[str, float]]:
    """Our lead in presence accuracy and in cell F1, with 95% intervals from resampling whole patches."""
    patches = np.unique([question.patch for question in questions], return_inverse=True)[1]
    count, actual = patches.max() + 1, _cell_matrix(questions)
    presence = np.array([question.type == "presence" for question in questions])

    def parts(readings: Readings) -> NDArray[np.float64]:
        right, claimed = np.array(list(map(is_right, questions, readings))), _cell_matrix(readings)
        sums = (right & presence, presence, 2 * (actual & claimed).sum(1), actual.sum(1) + claimed.sum(1))
        return np.array([np.bincount(patches, values, count) for values in sums], dtype=np.float64)

    both, random = np.stack([parts(ours), parts(theirs)]), np.random.default_rng(seed)

    def lead(chosen: NDArray[np.intp]) -> NDArray[np.float64]:
        sums = both[..., chosen].sum(axis=-1)
        return np.asarray(np.subtract(*(sums[:, ::2] / np.maximum(sums[:, 1::2], 1))))

    resampled = [lead(random.integers(count, size=count)) for _ in range(_RESAMPLES)]
    found = zip(lead(np.arange(count)), *np.percentile(resampled, [2.5, 97.5], axis=0), strict=True)
    return {
        name: dict(zip(("margin", "low", "high"), map(float, values), strict=True))
        for name, values in zip(("presence_accuracy", "cell_f1"), found, strict=True)
    }


def _area_errors(wrong: Sequence[tuple[LandCoverQuestion, Reading]]) -> dict[str, Any]:
    given = [(ANSWER_INDEX[q.answer[0]], ANSWER_INDEX.get("".join(r.answer), 0)) for q, r in wrong]
    distances = np.array([abs(true - said) for true, said in given if said >= NO_AREA], dtype=np.intp)
    return {
        "wrong": len(wrong),
        "not_an_area": len(wrong) - len(distances),
        "mode": int(np.bincount(distances).argmax()) if len(distances) else None,
        "median": float(np.median(distances)) if len(distances) else None,
        "within_5": _mean((distances <= 5).tolist()),
    }


def _cell_matrix(answered: Asked | Readings) -> Mask:
    return np.array([[cell in one.cells for cell in CELLS] for one in answered], dtype=bool)


def _correlation(cells: Mask) -> float | None:
    """The mean Pearson correlation between any two cells that vary."""
    varying = cells[:, cells.any(axis=0) & ~cells.all(axis=0)]
    count = varying.shape[1]
    return float(np.asarray(np.corrcoef(varying.T))[np.triu_indices(count, 1)].mean()) if count > 1 else None


def _mean(values: Sequence[float]) -> float | None:
    return ratio(sum(values), len(values))
