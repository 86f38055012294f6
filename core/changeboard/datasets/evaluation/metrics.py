"""From replies to figures."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import binomtest

from changeboard.datasets.evaluation.items import EvaluationItem
from changeboard.datasets.evaluation.replies import answer_in
from changeboard.progress import Progress
from changeboard.stats.figures import group_by
from changeboard.stats.ratios import precision_recall_f1
from changeboard.stats.resampling import cluster_intervals
from changeboard.types.questions import QuestionType

RIGHT, WRONG, UNREADABLE, MISSING, SCORED = "right", "wrong", "unreadable", "missing", "scored"
_BREAKDOWNS = {"by_class": "item.class_name", "by_answer": "item.answer"}


@dataclass(frozen=True)
class Outcome:
    item: EvaluationItem
    reply: str | None
    read_as: str | None
    cells: tuple[str, ...] | None = None
    bertscore: float | None = None

    @property
    def kind(self) -> str:
        if self.read_as is None:
            return MISSING if self.reply is None else UNREADABLE
        if self.item.type is QuestionType.OPEN:
            return SCORED
        return RIGHT if self.read_as == self.item.answer else WRONG


def outcome_of(item: EvaluationItem, reply: str | None, cells: tuple[str, ...] | None) -> Outcome:
    return Outcome(item, reply, None if reply is None else answer_in(reply, item), cells)


def add_bertscores(
    outcomes: Sequence[Outcome],
    references: dict[str, list[str]] | None,
    load: Callable[[], Callable[[str, list[str]], float]],
    progress: Progress,
) -> list[Outcome]:
    """Open answers are held against `references` or, without any, the dataset's. The model is loaded only for them."""
    known = references or {outcome.item.id: [outcome.item.answer] for outcome in outcomes}
    wanted = [at for at, one in enumerate(outcomes) if one.kind == SCORED and one.item.id in known]
    scored, load = list(outcomes), cache(load)
    for done, at in enumerate(wanted):
        progress("Scoring open answers", done, len(wanted))
        said, item = outcomes[at].read_as or "", outcomes[at].item
        scored[at] = replace(outcomes[at], bertscore=load()(said, known[item.id]))
    return scored


def figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for kind, chosen in group_by(outcomes, lambda one: one.item.type).items():
        found[kind] = _open(chosen) if kind == QuestionType.OPEN else _accuracy(chosen)
        for key, field in () if kind == QuestionType.OPEN else _BREAKDOWNS.items():
            parts = group_by(chosen, attrgetter(field))
            found[kind][key] = {name: _accuracy(part) for name, part in parts.items()}
    return {**found, "cells": _cells(outcomes)}


def _accuracy(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The interval spans Wilson's and a bootstrap by group, since each is too narrow where the other is not."""
    kinds = Counter(outcome.kind for outcome in outcomes)
    wilson = binomtest(kinds[RIGHT], len(outcomes)).proportion_ci(method="wilson")
    low, high = _bootstrap(outcomes, [outcome.kind == RIGHT for outcome in outcomes])
    return {
        "questions": len(outcomes),
        "accuracy": kinds[RIGHT] / len(outcomes),
        "interval": [min(low, float(wilson.low)), max(high, float(wilson.high))],
        **{kind: kinds[kind] for kind in (RIGHT, WRONG, UNREADABLE, MISSING)},
    }


def _open(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    kinds = Counter(outcome.kind for outcome in outcomes)
    scored = [outcome for outcome in outcomes if outcome.bertscore is not None]
    scores = [outcome.bertscore or 0.0 for outcome in scored]
    return {
        "questions": len(outcomes),
        "bertscore": fmean(scores) if scores else None,
        "interval": _bootstrap(scored, scores) if scores else None,
        **{kind: kinds[kind] for kind in (UNREADABLE, MISSING)},
    }


def _cells(outcomes: Sequence[Outcome]) -> dict[str, Any] | None:
    """Pooled over the questions for which cells were predicted."""
    cells = ((one.cells, one.item.cells) for one in outcomes)
    both = [(set(said), set(true)) for said, true in cells if said is not None and true is not None]
    if not both:
        return None
    hits = sum(len(said & true) for said, true in both)
    said, true = (sum(map(len, column)) for column in zip(*both, strict=True))
    return {"questions": len(both), **precision_recall_f1(hits, said, true)}


def _bootstrap(outcomes: Sequence[Outcome], values: Sequence[float]) -> list[float]:
    _, groups = np.unique([outcome.item.group for outcome in outcomes], return_inverse=True)
    sums = np.column_stack([np.bincount(groups, np.asarray(values, dtype=float)), np.bincount(groups)])
    [interval] = cluster_intervals(sums, lambda totals: [totals[0] / totals[1]])
    return list(interval or ())
