"""Seeded thinning, with which answers are balanced."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def capped(groups: NDArray[Any], caps: NDArray[Any], random: np.random.Generator) -> NDArray[np.intp]:
    """The positions, in order, of at most `caps[g]` random members of each group g."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(groups, minlength=len(caps)))[:-1])
    kept = [
        found if len(found) <= cap else random.choice(found, int(cap), replace=False)
        for found, cap in zip(members, caps, strict=True)
    ]
    return np.sort(np.concatenate(kept))


def median_count(counts: NDArray[Any]) -> int:
    """The median of the counts that are not zero, rounded up; 1 if there are none."""
    return int(np.ceil(np.median(counts[counts > 0]))) if counts.any() else 1
