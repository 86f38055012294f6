"""Tables of figures that a page, a terminal and a report can all show."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from changeboard.stats.agreement import Statistic


@dataclass(frozen=True)
class Figure:
    text: str
    note: str = ""
    behind: tuple[Hashable, ...] = ()
    """The items that it rests on, those most worth a look first."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[Figure]]
    caption: str = ""

    def transposed(self) -> "Table":
        headers, *rows = (
            [Figure(name), *(row[at] for row in self.rows)] for at, name in enumerate(self.headers)
        )
        return Table(self.title, [figure.text for figure in headers], rows, self.caption)


def counted(items: Iterable[Hashable]) -> Figure:
    behind = tuple(items)
    return Figure(f"{len(behind):,}", behind=behind)


def percent(share: float | None, behind: Iterable[Hashable] = (), note: str = "") -> Figure:
    return Figure("-" if share is None else f"{share:.1%}", note, tuple(behind))


def stated(statistic: Statistic, behind: Iterable[Hashable] = ()) -> Figure:
    if statistic.value is None:
        return Figure("undefined", statistic.why_undefined or "")
    interval = "{:.2f} to {:.2f}".format(*statistic.interval) if statistic.interval else ""
    return Figure(f"{statistic.value:.3f}", interval, tuple(behind))
