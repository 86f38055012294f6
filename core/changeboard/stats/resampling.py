"""Intervals from resampling whole clusters of observations."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Values = NDArray[np.float64]
_RESAMPLES, _DRAWS_AT_ONCE = 1000, 1_000_000


def cluster_intervals(
    sums: Values | sparse.csr_array, statistics: Callable[[Values], Sequence[Values]]
) -> list[tuple[float, float] | None]:
    """A seeded 95% percentile bootstrap of statistics that follow from sums over clusters.

    `sums` has the axes (cluster, term). `statistics` takes totals with the axes (term, resample), and gives each
    statistic's values. An interval is None if its statistic is undefined in most resamples.
    """
    from scipy.stats import bootstrap

    def resample(drawn: NDArray[np.intp], axis: int) -> Values:
        weights = np.array([np.bincount(row, minlength=sums.shape[0]) for row in drawn])
        return np.array(statistics(sums.T @ weights.T))

    # SciPy's warnings are about undefined resamples, which are left out below.
    with warnings.catch_warnings(action="ignore"):
        distributions = bootstrap(
            [np.arange(max(sums.shape[0], 2)) % sums.shape[0]],  # it takes no sample of one
            resample,
            n_resamples=_RESAMPLES,
            batch=max(1, _DRAWS_AT_ONCE // sums.shape[0]),
            method="percentile",
            rng=np.random.default_rng(0),
        ).bootstrap_distribution
    defined = (values[np.isfinite(values)] for values in distributions)
    return [
        tuple(np.percentile(values, [2.5, 97.5]).tolist()) if 2 * len(values) >= _RESAMPLES else None
        for values in defined
    ]
