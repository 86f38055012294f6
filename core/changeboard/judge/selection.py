"""Which candidates to ask about: the least sure, the best, and those unlike anything that has a verdict."""

from collections.abc import Iterator

import numpy as np

from changeboard.judge.learner import Learner
from changeboard.types.appearance import Appearances
from changeboard.types.geometry import Floats

_CONTENDERS = 150
_TURNS = (
    "unsure",
    "unsure",
    "best",
    "unsure",
    "unsure",
    "unsure",
    "unexplained",
    "unsure",
    "unsure",
    "unsure",
)
# Until a class has some examples, finding more of them teaches most.
_FEW_EXAMPLES, _FIRST_TURNS = 12, ("best", "best", "unsure")
_SURE_ENOUGH = 0.25


def most_informative(learner: Learner, pool: Appearances, weights: Floats, asked: int) -> Iterator[int]:
    """Rows of the pool, best first. Its first `asked` rows await their answers, and the choice allows for them.

    An unsure candidate is chosen by how much its answer would say of the other unsure ones, each counting for its
    weight. So no two alike follow one another, and an oddity that stands for nothing else waits.
    """
    points, scores = learner.points(pool), learner.scores(pool)
    deviations = np.sqrt(learner.variances(points))
    starting = learner.accepted < _FEW_EXAMPLES
    turns = _FIRST_TURNS if starting else _TURNS
    ranks = {
        "unsure": np.abs(scores),
        "best": -scores if starting else -np.minimum(scores, _SURE_ENOUGH) - deviations,
        "unexplained": np.where(scores < 0, -deviations * pool.difference, 0),
    }
    contenders = {
        kind: set(
            (asked + np.argsort(rank[asked:])[: _CONTENDERS // (1 if kind == "unsure" else 6)]).tolist()
        )
        for kind, rank in ranks.items()
    }
    rows = [*range(asked), *sorted(set().union(*contenders.values()))]
    members = {kind: np.isin(rows, list(found)) for kind, found in contenders.items()}
    covariance = learner.covariance(points[rows])
    for turn in range(len(rows)):
        best, among = turn, members[turns[(turn - asked) % len(turns)]]
        if turn >= asked:
            if not among.any():
                continue
            told = covariance**2 @ (weights[rows] * among) / (np.diag(covariance) + learner.noise)
            yield rows[best := int(np.where(among, told, -1).argmax())]
        covariance -= np.outer(covariance[best], covariance[best]) / (covariance[best, best] + learner.noise)
        for found in members.values():
            found[best] = False


def most_changed(pool: Appearances, known: Appearances | None) -> Iterator[int]:
    """Rows of the pool, best first: strong changes that stand for many others, and are unlike the `known`."""
    rows = np.argsort(-pool.difference)[: max(_CONTENDERS, len(pool) // 5)]
    vectors = pool.embeddings[rows].reshape(len(rows), -1) / 2**0.5
    alike = vectors @ vectors.T
    covered = np.full(len(rows), np.median(alike))
    if known:
        for seen in (known, known.reversed()):
            covered = np.maximum(
                covered, (vectors @ seen.embeddings.reshape(len(seen), -1).T).max(axis=1) / 2**0.5
            )
    strength = pool.difference[rows] + 1e-6
    for _ in rows:
        best = int(((np.maximum(alike - covered, 0).sum(axis=1) + 1e-6) * strength).argmax())
        yield int(rows[best])
        covered, strength[best] = np.maximum(covered, alike[best]), -1
