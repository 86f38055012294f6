"""How far annotators agree with each other."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

from changeboard.stats.agreement import (
    ENOUGH_CLUSTERS,
    NAMES,
    Agreement,
    Rating,
    Statistic,
    agreement,
    by_item,
    cohen_kappa,
    shared_items,
)
from changeboard.stats.figures import Figure, Table, counted, percent, stated
from changeboard.stats.ratings import label_of, ratings_of
from changeboard.store import people, regions
from changeboard.store.database import Database
from changeboard.types.regions import Source, State
from changeboard.types.votes import Answer, Opinion

MODES = ("assisted", "blind")
_MOST_IN_MATRIX = 20


@dataclass(frozen=True)
class Part:
    """The ratings of one class, one day or everything."""

    agreement: Agreement
    items: tuple[Hashable, ...]
    """Those with two ratings or more, the disagreements first."""


@dataclass(frozen=True)
class Annotator:
    name: str
    votes: tuple[int, ...]
    unsure: tuple[int, ...]
    median_seconds: float | None
    gold_right: tuple[int, ...]
    gold_wrong: tuple[int, ...]
    excluded: bool


class Panel:
    """The agreement within one set of ratings."""

    def __init__(self, ratings: Sequence[Rating], clustered_by: str = "pair") -> None:
        self.whole, self._clustered_by = _part(ratings), clustered_by
        self.shared = shared_items(ratings)
        self.names = sorted({rating.annotator for rating in ratings})

    def with_colleagues(self, name: str) -> tuple[float | None, list[Hashable]]:
        """The share of an annotator's comparisons that agree, and the items with one that does not."""
        met = [
            (item, a == b)
            for names, items in self.shared.items()
            if name in names
            for item, (a, b) in items.items()
        ]
        differing = list(dict.fromkeys(item for item, same in met if not same))
        return (statistics.fmean(same for _, same in met) if met else None), differing

    def as_json(self) -> dict[str, Any]:
        kappas = [
            {"annotators": names, "items": len(items), "kappa": cohen_kappa(list(items.values())).value}
            for names, items in sorted(self.shared.items())
        ]
        by_annotator = {name: {"raw_agreement": self.with_colleagues(name)[0]} for name in self.names}
        return {**_as_json(self.whole.agreement), "cohen_kappa": kappas, "by_annotator": by_annotator}

    def headline(self) -> Table:
        found = self.whole.agreement
        shares = ", ".join(f"{label} {share:.0%}" for label, share in list(found.prevalence.items())[:6])
        intervals = f"95% intervals resample the {found.clusters:,} {self._clustered_by}s with overlap."
        if found.intervals_too_narrow:
            intervals += f" With under {ENOUGH_CLUSTERS} they are too narrow, or missing."
        row = [
            *(stated(found.statistics[name], self.whole.items) for name in NAMES),
            counted(self.whole.items),
        ]
        caption = (
            f"{found.ratings:,} ratings of {found.items:,} items. Prevalence: {shares or 'none'}. {intervals}"
        )
        return Table("Agreement", [*NAMES.values(), "Items with overlap"], [row], caption)

    def kappa_matrix(self) -> Table:
        load = {
            name: sum(len(items) for names, items in self.shared.items() if name in names)
            for name in self.names
        }
        names = sorted(sorted(filter(load.get, load), key=lambda name: -load[name])[:_MOST_IN_MATRIX])

        @cache
        def cell(one: str, other: str) -> Figure:
            items = self.shared.get((one, other), {})
            kappa = cohen_kappa(list(items.values()))
            figure = stated(kappa, sorted(items, key=lambda item: items[item][0] == items[item][1]))
            return (
                Figure("")
                if one == other
                else Figure(figure.text, figure.note or f"{len(items):,} items", figure.behind)
            )

        caption = f"The {_MOST_IN_MATRIX} annotators with most overlap." * (
            len(names) < sum(map(bool, load.values()))
        )
        return Table(
            "Cohen's kappa",
            ["", *names],
            [[Figure(one), *(cell(*sorted((one, o))) for o in names)] for one in names],
            caption,
        )


class TeamPanel(Panel):
    """The assisted or the blind votes of one source, in a workspace."""

    def __init__(self, db: Database, opinions: Sequence[Opinion], source: Source, mode: str) -> None:
        own = [
            one
            for one in opinions
            if one.source is source and (one.audit_id is not None) == (mode == "blind")
        ]
        counting = [one for one in own if not one.excluded and not one.on_gold]
        super().__init__(ratings_of(counting))
        self.source, self.mode = source, mode
        self.by_class = _parts(counting, lambda opinion: opinion.class_name)
        last_vote = {opinion.region_id: opinion.at for opinion in counting}
        self.by_day = _parts(
            counting, lambda one: f"{datetime.fromtimestamp(last_vote[one.region_id], UTC):%Y-%m-%d}"
        )
        self.seconds = [one.milliseconds / 1000 for one in counting if one.milliseconds is not None]
        truths = _gold_labels(db)
        grouped = _grouped(own, lambda opinion: opinion.annotator)
        self.annotators = [_annotator(name, found, truths) for name, found in grouped.items()]

    def as_json(self) -> dict[str, Any]:
        parts = {"by_class": self.by_class, "by_day": self.by_day}
        by_annotator = {
            one.name: {
                **{
                    key: len(value) if isinstance(value, tuple) else value
                    for key, value in asdict(one).items()
                },
                "raw_agreement": self.with_colleagues(one.name)[0],
            }
            for one in self.annotators
        }
        return {
            "source": self.source,
            "mode": self.mode,
            **super().as_json(),
            **{
                key: {name: _as_json(part.agreement) for name, part in found.items()}
                for key, found in parts.items()
            },
            "by_annotator": by_annotator,
        }

    def tables(self) -> list[Table]:
        return [
            self.headline(),
            self._annotator_table(),
            self.kappa_matrix(),
            _parts_table("By class", "Class", self.by_class),
            _parts_table("Over time", "Day of the last vote (UTC)", self.by_day),
        ]

    def _annotator_table(self) -> Table:
        rows = []
        for one in self.annotators:
            tested = (*one.gold_wrong, *one.gold_right)
            rows.append(
                [
                    Figure(one.name, "excluded" * one.excluded),
                    counted(one.votes),
                    counted(one.unsure),
                    percent(*self.with_colleagues(one.name)),
                    percent(len(one.gold_right) / len(tested), tested, f"of {len(tested)}")
                    if tested
                    else Figure("-"),
                    Figure("-" if one.median_seconds is None else f"{one.median_seconds:.1f}"),
                ]
            )
        headers = [
            "Annotator",
            "Votes",
            "Unsure",
            "Agrees with colleagues",
            "Right on gold",
            "Median seconds",
        ]
        return Table("By annotator", headers, rows)


def _part(ratings: Sequence[Rating]) -> Part:
    paired = {item: labels for item, labels in by_item(ratings).items() if len(labels) > 1}
    return Part(
        agreement(ratings), tuple(sorted(paired, key=lambda item: len(set(paired[item].values())) == 1))
    )


def _grouped(opinions: Sequence[Opinion], key: Callable[[Opinion], str]) -> dict[str, list[Opinion]]:
    groups = defaultdict(list)
    for opinion in opinions:
        groups[key(opinion)].append(opinion)
    return dict(sorted(groups.items()))


def _parts(opinions: Sequence[Opinion], key: Callable[[Opinion], str]) -> dict[str, Part]:
    return {name: _part(ratings_of(found)) for name, found in _grouped(opinions, key).items()}


def _parts_table(title: str, first: str, parts: dict[str, Part]) -> Table:
    shown = ("alpha", "raw_agreement", "ac1")
    rows = [
        [
            Figure(name),
            *(stated(part.agreement.statistics[key], part.items) for key in shown),
            percent(part.agreement.prevalence.get("accept", 0)),
            counted(part.items),
        ]
        for name, part in parts.items()
    ]
    return Table(title, [first, *(NAMES[key] for key in shown), "Accepting", "Items with overlap"], rows)


def _as_json(found: Agreement) -> dict[str, Any]:
    named: dict[str, Statistic] = found.statistics
    return {
        **{name: statistic.value for name, statistic in named.items()},
        "intervals": {name: statistic.interval for name, statistic in named.items()},
        "undefined": {
            name: statistic.why_undefined for name, statistic in named.items() if statistic.value is None
        },
        **{key: value for key, value in vars(found).items() if key != "statistics"},
    }


def _gold_labels(db: Database) -> dict[int, str]:
    labels = {}
    for region in (regions.get(db, region_id) for region_id in people.gold(db)):
        if region.state is State.REJECTED:
            labels[region.id] = "reject"
        elif region.state is State.ACCEPTED:
            corrected = f"accept as {region.final_class} {region.final_direction}"
            labels[region.id] = corrected if len(region.claims) > 1 else "accept"
    return labels


def _annotator(name: str, opinions: Sequence[Opinion], truths: dict[int, str]) -> Annotator:
    seconds = [one.milliseconds / 1000 for one in opinions if one.milliseconds is not None]
    tested = [
        (one.region_id, label_of(one) == truths[one.region_id])
        for one in opinions
        if one.on_gold and one.region_id in truths
    ]
    return Annotator(
        name=name,
        votes=tuple(one.region_id for one in opinions),
        unsure=tuple(one.region_id for one in opinions if one.answer is Answer.UNSURE),
        median_seconds=statistics.median(seconds) if seconds else None,
        gold_right=tuple(region_id for region_id, right in tested if right),
        gold_wrong=tuple(region_id for region_id, right in tested if not right),
        excluded=opinions[0].excluded,
    )
