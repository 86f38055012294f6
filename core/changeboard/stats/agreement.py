"""Agreement on nominal labels, with intervals from resampling clusters of items.

The formulas are those of Krippendorff (2011), Gwet (2008), Fleiss (1971) and Cohen (1960).
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

RESAMPLES = 1000
NAMES = {
    "alpha": "Krippendorff's alpha",
    "raw_agreement": "Raw agreement",
    "ac1": "Gwet's AC1",
    "fleiss_kappa": "Fleiss' kappa",
}
_NO_OVERLAP = "no item has two ratings"
_ONE_LABEL = "only one label is used, so chance alone would agree as well"
_FEWEST_CLUSTERS, ENOUGH_CLUSTERS = 3, 20


@dataclass(frozen=True)
class Rating:
    item: Hashable
    annotator: str
    label: str
    cluster: Hashable
    """Items that may err together, such as those of one pair."""


@dataclass(frozen=True)
class Statistic:
    value: float | None
    why_undefined: str | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Agreement:
    statistics: dict[str, Statistic]
    """By the keys of NAMES."""
    items: int
    overlapping_items: int
    ratings: int
    clusters: int
    """Those that have an item with two ratings."""
    prevalence: dict[str, float]
    intervals_too_narrow: bool


def agreement(ratings: Sequence[Rating]) -> Agreement:
    """An annotator rates an item at most once."""
    labels = Counter(rating.label for rating in ratings)
    rows, columns, groups = (
        _numbered([getattr(r, part) for r in ratings]) for part in ("item", "label", "cluster")
    )
    counts = sparse.coo_array((np.ones(len(ratings)), (rows, columns)), (len(set(rows)), len(labels))).tocsr()
    sizes, cluster_of = counts.sum(axis=1), np.zeros(counts.shape[0], dtype=np.intp)
    cluster_of[rows] = groups
    paired = sizes >= 2
    clusters = len(set(cluster_of[paired]))
    statistics = dict.fromkeys(NAMES, Statistic(None, _NO_OVERLAP))
    if clusters:
        sums = _sums_by_cluster(counts, cluster_of)
        reasons = dict.fromkeys(NAMES, _ONE_LABEL)
        values = _statistics(np.asarray(sums.sum(axis=0)), len(labels))
        if len(set(sizes[paired])) > 1:
            values["fleiss_kappa"], reasons["fleiss_kappa"] = (
                np.nan,
                "the items have different numbers of ratings",
            )
        resampled = _resampled(sums, len(labels)) if clusters >= _FEWEST_CLUSTERS else []
        statistics = {
            name: Statistic(float(value), None, _interval([found[name] for found in resampled]))
            if np.isfinite(value)
            else Statistic(None, reasons[name])
            for name, value in values.items()
        }
    prevalence = {label: count / len(ratings) for label, count in labels.most_common()}
    return Agreement(
        statistics,
        counts.shape[0],
        int(paired.sum()),
        len(ratings),
        clusters,
        prevalence,
        clusters < ENOUGH_CLUSTERS,
    )


def cohen_kappa(pairs: Sequence[tuple[str, str]]) -> Statistic:
    if not pairs:
        return Statistic(None, "they have no item in common")
    first, second = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    chance = sum(count * second[label] for label, count in first.items()) / len(pairs) ** 2
    if chance == 1:
        return Statistic(None, _ONE_LABEL)
    return Statistic((sum(one == other for one, other in pairs) / len(pairs) - chance) / (1 - chance))


def by_item(ratings: Sequence[Rating]) -> dict[Hashable, dict[str, str]]:
    found: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for rating in ratings:
        found[rating.item][rating.annotator] = rating.label
    return found


def shared_items(ratings: Sequence[Rating]) -> dict[tuple[str, str], dict[Hashable, tuple[str, str]]]:
    """For any two annotators, in alphabetical order, their labels on each item that both rated."""
    found: dict[tuple[str, str], dict[Hashable, tuple[str, str]]] = defaultdict(dict)
    for item, labels in by_item(ratings).items():
        for one, other in itertools.combinations(sorted(labels), 2):
            found[one, other][item] = labels[one], labels[other]
    return found


def _numbered(values: Sequence[Hashable]) -> NDArray[np.intp]:
    """Sorted, so that the order of a file's rows does not move the intervals."""
    numbers = {value: number for number, value in enumerate(sorted(set(values), key=str))}
    return np.array([numbers[value] for value in values], dtype=np.intp)


def _sums_by_cluster(counts: sparse.csr_array, cluster_of: NDArray[np.intp]) -> sparse.csr_array:
    """Every statistic is a function of these sums, so a resample only weighs their rows."""
    sizes = counts.sum(axis=1)
    paired = (sizes >= 2).astype(float)
    agreeing = (counts.power(2).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1)
    scalars = sparse.csr_array(np.column_stack([paired, agreeing, agreeing * sizes]))
    terms = sparse.hstack([scalars, counts * paired[:, None], counts * (1 / sizes)[:, None]])
    return sparse.csr_array((np.ones(len(sizes)), (cluster_of, np.arange(len(sizes))))) @ terms


def _statistics(sums: NDArray[np.float64], labels: int) -> dict[str, float]:
    (paired, agreeing, matches), totals, shares = sums[:3], sums[3 : 3 + labels], sums[3 + labels :]
    with np.errstate(divide="ignore", invalid="ignore"):
        n, raw, shares = totals.sum(), agreeing / paired, shares / shares.sum()
        by_chance = (totals**2).sum() / n**2
        gwet_chance = (shares * (1 - shares)).sum() / (labels - 1)
        return {
            "alpha": 1 - (n - 1) * (n - matches) / (n**2 - (totals**2).sum()),
            "raw_agreement": raw,
            "ac1": (raw - gwet_chance) / (1 - gwet_chance),
            "fleiss_kappa": (raw - by_chance) / (1 - by_chance),
        }


def _resampled(sums: sparse.csr_array, labels: int) -> list[dict[str, float]]:
    random, clusters, columns = np.random.default_rng(0), sums.shape[0], sums.T.tocsr()
    draws = (
        np.bincount(random.integers(clusters, size=clusters), minlength=clusters) for _ in range(RESAMPLES)
    )
    return [_statistics(columns @ weights, labels) for weights in draws]


def _interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The middle 95% of the resamples in which the statistic is defined, if most are."""
    defined = [value for value in values if np.isfinite(value)]
    if len(defined) < RESAMPLES / 2:
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    # Resamples that all agree show only that the data is too uniform to resample.
    return (float(low), float(high)) if high > low else None
