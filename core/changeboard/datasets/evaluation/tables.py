"""Reports as tables, for the terminal and the Dataset page."""

from collections.abc import Sequence
from typing import Any

from changeboard.datasets.evaluation.metrics import MISSING, RIGHT, UNREADABLE, WRONG
from changeboard.stats.figures import Figure, Table, percent
from changeboard.types.questions import TYPE_NAMES, QuestionType

_CLOSED = (QuestionType.YES_NO, QuestionType.CHOICE)
_COUNTS = (RIGHT, WRONG, UNREADABLE, MISSING)
_METHOD = "Intervals are 95%. An unreadable or missing reply is not right."


def comparison(reports: Sequence[dict[str, Any]]) -> Table:
    headers = ["Run", "Questions", *map(TYPE_NAMES.__getitem__, _CLOSED), "BERTScore", "Cell F1"]
    headers += map(str.capitalize, _COUNTS[2:])
    return Table(
        "Runs", headers, list(map(_run_row, reports)), f"{_METHOD} Compare runs of the same set only."
    )


def _run_row(report: dict[str, Any]) -> list[Figure]:
    unscored = (sum(report.get(kind, {}).get(name, 0) for kind in QuestionType) for name in _COUNTS[2:])
    return [
        Figure(report["name"], f"{report['source']}, on {report['split']}"),
        Figure(f"{report['questions']:,}", f"set {report['question_set']}"),
        *(_accuracy(report.get(kind)) for kind in _CLOSED),
        _bertscore(report),
        _number((report["cells"] or {}).get("f1")),
        *(Figure(str(count)) for count in unscored),
    ]


def breakdowns(report: dict[str, Any]) -> list[Table]:
    tables = []
    for kind in filter(report.get, _CLOSED):
        parts = {"all": report[kind]}
        for group in ("answer", "class"):
            parts |= {f"{group} {name}": part for name, part in report[kind][f"by_{group}"].items()}
        rows = [
            [Figure(name), _accuracy(part), *(Figure(str(part[count])) for count in _COUNTS)]
            for name, part in parts.items()
        ]
        tables.append(Table(TYPE_NAMES[kind], ["", "Accuracy", *map(str.capitalize, _COUNTS)], rows))
    return tables


def _accuracy(found: dict[str, Any] | None) -> Figure:
    if not found:
        return Figure("-")
    return percent(found["accuracy"], note="{:.0%} to {:.0%}".format(*found["interval"]))


def _bertscore(report: dict[str, Any]) -> Figure:
    if not (found := report.get(QuestionType.OPEN, {})).get("interval"):
        return Figure("-")
    low, high = found["interval"]
    return _number(found["bertscore"], f"{low:.3f} to {high:.3f}, {report['bertscore_model']}")


def _number(value: float | None, note: str = "") -> Figure:
    return Figure("-" if value is None else f"{value:.3f}", note)
