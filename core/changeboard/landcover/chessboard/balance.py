"""The paper's balancing, for the questions of one type in one split."""

import numpy as np

from changeboard.landcover.chessboard.answers import ANSWERS, NO_AREA, WHOLE_AREA, YES
from changeboard.landcover.chessboard.legend import UNLABELLED
from changeboard.landcover.chessboard.questions import Rows
from changeboard.language.sampling import capped, median_count


def balanced(rows: Rows, kind: str, random: np.random.Generator, *, cap_presence: bool) -> Rows:
    if kind == "land_cover":
        return rows
    if kind == "presence":
        groups = 2 * rows["a"] + (rows["answer"] == YES)
        rarer = np.bincount(groups, minlength=2 * UNLABELLED).reshape(-1, 2).min(axis=1)
        # Uncapped, the few common classes make "yes" and "no" each a fifth of all answers.
        caps = (np.minimum(rarer, median_count(rarer)) if cap_presence else rarer).repeat(2)
    else:
        groups = rows["answer"]
        caps = np.bincount(groups, minlength=len(ANSWERS))
        if kind == "area":
            caps[[NO_AREA, WHOLE_AREA]] = median_count(caps[NO_AREA + 1 : WHOLE_AREA])
        else:
            caps[:] = median_count(caps)
    return rows[capped(groups, caps, random)]
