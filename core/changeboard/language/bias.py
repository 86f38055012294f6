"""How far always giving the commonest answer gets (Chappuis et al., as used by Chessboard)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bias:
    n: int
    prior: float
    """The share of the commonest answer."""
    uniform: float
    """One over the number of distinct answers."""
    l_b: float
    """(prior - uniform) / (1 - uniform): 0 for even answers, and 1 if there is only one."""
    unique: int | None = None
    most_common: str | None = None


def bias_of(counts: Mapping[str, int]) -> Bias | None:
    """None without any answer."""
    given = {answer: count for answer, count in counts.items() if count}
    if not given:
        return None
    n, commonest = sum(given.values()), max(given, key=lambda answer: given[answer])
    prior, uniform = given[commonest] / n, 1 / len(given)
    l_b = (prior - uniform) / (1 - uniform) if len(given) > 1 else 1.0
    return Bias(n, prior, uniform, l_b, len(given), commonest)


def mean_bias(parts: Sequence[Bias], *, weighted: bool) -> Bias:
    """The paper's Average or, weighted by each part's size, its Overall."""
    weights = [part.n if weighted else 1 for part in parts]
    prior, uniform, l_b = (
        sum(weight * getattr(part, name) for weight, part in zip(weights, parts, strict=True)) / sum(weights)
        for name in ("prior", "uniform", "l_b")
    )
    return Bias(sum(part.n for part in parts), prior, uniform, l_b)
