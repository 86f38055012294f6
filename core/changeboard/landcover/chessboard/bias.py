"""Counts of answers and cells, and the paper's bias table from them."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from changeboard.landcover.chessboard.answers import ANSWERS
from changeboard.landcover.chessboard.legend import UNLABELLED
from changeboard.landcover.chessboard.questions import SEVERAL, Census, Rows
from changeboard.language.bias import Bias, bias_of, mean_bias
from changeboard.language.grid import CELLS

Counts = dict[str, dict[str, int]]
"""For `answers` and for `cells`, how often each occurs."""


def counted(rows: Rows, census: Census) -> Counts:
    """Each class of a land-cover answer counts once, as in the paper's Table 1."""
    several = rows["answer"] == SEVERAL
    answers = np.bincount(rows["answer"][~several], minlength=len(ANSWERS))
    answers[:UNLABELLED] += (census.totals[rows["patch"][several]] > 0).sum(axis=0)
    patterns = np.bincount(rows["cells"], minlength=2 ** len(CELLS))
    return {
        "answers": {answer: int(count) for answer, count in zip(ANSWERS, answers, strict=True) if count},
        "cells": {
            cell: int(patterns @ (np.arange(len(patterns)) >> bit & 1)) for bit, cell in enumerate(CELLS)
        },
    }


def bias_table(by_type: Mapping[str, Mapping[str, int]]) -> dict[str, Bias]:
    """A row for each type that has answers, then `all` pooled, `average` and `overall`."""
    rows = {kind: found for kind, counts in by_type.items() if (found := bias_of(counts))}
    pooled = bias_of(sum(map(Counter, by_type.values()), Counter[str]()))
    if pooled is None:
        return {}
    parts = list(rows.values())
    return {
        **rows,
        "all": pooled,
        "average": mean_bias(parts, weighted=False),
        "overall": mean_bias(parts, weighted=True),
    }
