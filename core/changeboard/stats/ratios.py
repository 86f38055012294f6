"""Shares of something that may be nothing, and are then None."""


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def precision_recall_f1(hits: int, claimed: int, actual: int) -> dict[str, float | None]:
    f1 = ratio(2 * hits, claimed + actual)
    return {"precision": ratio(hits, claimed), "recall": ratio(hits, actual), "f1": f1}
