"""How far annotators agree with each other."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

from changeboard.stats.agreement import (
    ENOUGH_CLUSTERS,
    NAMES,
    Agreement,
    Rating,
    agreement,
    by_item,
    cohen_kappa,
    shared_items,
)
from changeboard.stats.figures import Figure, Table, count_of, estimate_of, percent
from changeboard.stats.ratings import label_of, ratings_of
from changeboard.types.regions import Region, Source, State
from changeboard.types.votes import Answer, Opinion

_MOST_IN_MATRIX = 20


@dataclass(frozen=True)
class GroupAgreement:
    """The ratings of one class, one day or everything."""

    agreement: Agreement
    items: tuple[Hashable, ...]
    """Those with two ratings or more, the disagreements first."""


@dataclass(frozen=True)
class AnnotatorSummary:
    name: str
    votes: tuple[int, ...]
    unsure: tuple[int, ...]
    median_seconds: float | None
    gold_right: tuple[int, ...]
    gold_wrong: tuple[int, ...]
    excluded: bool


class AgreementReport:
    """The agreement within one set of ratings."""

    def __init__(self, ratings: Sequence[Rating], clustered_by: str = "pair") -> None:
        self.overall, self._clustered_by = _measure(ratings), clustered_by
        self.shared = shared_items(ratings)
        self.names = sorted({rating.annotator for rating in ratings})

    def with_colleagues(self, name: str) -> tuple[float | None, list[Hashable]]:
        """The share of an annotator's comparisons that agree, and the items with one that does not."""
        comparisons = [
            (item, a == b)
            for names, items in self.shared.items()
            if name in names
            for item, (a, b) in items.items()
        ]
        differing = list(dict.fromkeys(item for item, same in comparisons if not same))
        return (statistics.fmean(same for _, same in comparisons) if comparisons else None), differing

    def as_json(self) -> dict[str, Any]:
        kappas = [
            {"annotators": names, "items": len(items), "kappa": cohen_kappa(list(items.values())).value}
            for names, items in sorted(self.shared.items())
        ]
        by_annotator = {name: {"raw_agreement": self.with_colleagues(name)[0]} for name in self.names}
        return {**_as_json(self.overall.agreement), "cohen_kappa": kappas, "by_annotator": by_annotator}

    def headline(self) -> Table:
        found = self.overall.agreement
        shares = ", ".join(f"{label} {share:.0%}" for label, share in list(found.prevalence.items())[:6])
        intervals = f"95% intervals resample the {found.clusters:,} {self._clustered_by}s with overlap."
        if found.intervals_too_narrow:
            intervals += f" With under {ENOUGH_CLUSTERS} they are too narrow, or missing."
        row = [
            *(estimate_of(found.statistics[name], self.overall.items) for name in NAMES),
            count_of(self.overall.items),
        ]
        caption = (
            f"{found.ratings:,} ratings of {found.items:,} items. Prevalence: {shares or 'none'}. {intervals}"
        )
        return Table("Agreement", [*NAMES.values(), "Items with overlap"], [row], caption)

    def kappa_matrix(self) -> Table:
        overlap = {
            name: sum(len(items) for names, items in self.shared.items() if name in names)
            for name in self.names
        }
        names = sorted(
            sorted(filter(overlap.get, overlap), key=lambda name: -overlap[name])[:_MOST_IN_MATRIX]
        )

        @cache
        def cell(one: str, other: str) -> Figure:
            items = self.shared.get((one, other), {})
            kappa = cohen_kappa(list(items.values()))
            figure = estimate_of(kappa, sorted(items, key=lambda item: items[item][0] == items[item][1]))
            return (
                Figure("")
                if one == other
                else Figure(figure.text, figure.note or f"{len(items):,} items", figure.behind)
            )

        caption = f"The {_MOST_IN_MATRIX} annotators with most overlap." * (
            len(names) < sum(map(bool, overlap.values()))
        )
        return Table(
            "Cohen's kappa",
            ["", *names],
            [[Figure(one), *(cell(*sorted((one, o))) for o in names)] for one in names],
            caption,
        )


class TeamAgreement(AgreementReport):
    """The assisted or the blind votes of one source. Its tables do not list the `hidden` regions."""

    def __init__(
        self,
        opinions: Sequence[Opinion],
        source: Source,
        mode: str,
        gold: Iterable[Region],
        hidden: Collection[int],
    ) -> None:
        own = [
            one
            for one in opinions
            if one.source is source and (one.audit_id is not None) == (mode == "blind")
        ]
        counting = [one for one in own if not one.excluded and not one.on_gold]
        super().__init__(ratings_of(counting))
        self.source, self.mode, self._hidden = source, mode, hidden
        self.by_class = _measure_groups(counting, lambda opinion: opinion.class_name)
        last_vote = {opinion.region_id: opinion.at for opinion in counting}
        self.by_day = _measure_groups(
            counting, lambda one: f"{datetime.fromtimestamp(last_vote[one.region_id], UTC):%Y-%m-%d}"
        )
        self.seconds = [one.milliseconds / 1000 for one in counting if one.milliseconds is not None]
        truths = _gold_labels(gold)
        grouped = _group_by(own, lambda opinion: opinion.annotator)
        self.annotators = [_summarise(name, found, truths) for name, found in grouped.items()]

    def as_json(self) -> dict[str, Any]:
        groups = {"by_class": self.by_class, "by_day": self.by_day}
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
                key: {name: _as_json(group.agreement) for name, group in found.items()}
                for key, found in groups.items()
            },
            "by_annotator": by_annotator,
        }

    def tables(self) -> list[Table]:
        tables = [
            self.headline(),
            self._annotator_table(),
            self.kappa_matrix(),
            _group_table("By class", "Class", self.by_class),
            _group_table("Over time", "Day of the last vote (UTC)", self.by_day),
        ]
        return [table.without(self._hidden) for table in tables]

    def _annotator_table(self) -> Table:
        rows = []
        for one in self.annotators:
            tested = (*one.gold_wrong, *one.gold_right)
            rows.append(
                [
                    Figure(one.name, "excluded" * one.excluded),
                    count_of(one.votes),
                    count_of(one.unsure),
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


def _measure(ratings: Sequence[Rating]) -> GroupAgreement:
    paired = {item: labels for item, labels in by_item(ratings).items() if len(labels) > 1}
    return GroupAgreement(
        agreement(ratings), tuple(sorted(paired, key=lambda item: len(set(paired[item].values())) == 1))
    )


def _group_by(opinions: Sequence[Opinion], key: Callable[[Opinion], str]) -> dict[str, list[Opinion]]:
    groups = defaultdict(list)
    for opinion in opinions:
        groups[key(opinion)].append(opinion)
    return dict(sorted(groups.items()))


def _measure_groups(opinions: Sequence[Opinion], key: Callable[[Opinion], str]) -> dict[str, GroupAgreement]:
    return {name: _measure(ratings_of(found)) for name, found in _group_by(opinions, key).items()}


def _group_table(title: str, first: str, groups: dict[str, GroupAgreement]) -> Table:
    shown = ("alpha", "raw_agreement", "ac1")
    rows = [
        [
            Figure(name),
            *(estimate_of(group.agreement.statistics[key], group.items) for key in shown),
            percent(group.agreement.prevalence.get("accept", 0)),
            count_of(group.items),
        ]
        for name, group in groups.items()
    ]
    return Table(title, [first, *(NAMES[key] for key in shown), "Accepting", "Items with overlap"], rows)


def _as_json(found: Agreement) -> dict[str, Any]:
    named = found.statistics
    return {
        **{name: statistic.value for name, statistic in named.items()},
        "intervals": {name: statistic.interval for name, statistic in named.items()},
        "undefined": {
            name: statistic.why_undefined for name, statistic in named.items() if statistic.value is None
        },
        **{key: value for key, value in vars(found).items() if key != "statistics"},
    }


def _gold_labels(gold: Iterable[Region]) -> dict[int, str]:
    labels = {}
    for region in gold:
        if region.state is State.REJECTED:
            labels[region.id] = "reject"
        elif region.state is State.ACCEPTED:
            corrected = f"accept as {region.final_class} {region.final_direction}"
            labels[region.id] = corrected if len(region.claims) > 1 else "accept"
    return labels


def _summarise(name: str, opinions: Sequence[Opinion], truths: dict[int, str]) -> AnnotatorSummary:
    seconds = [one.milliseconds / 1000 for one in opinions if one.milliseconds is not None]
    tested = [
        (one.region_id, label_of(one) == truths[one.region_id])
        for one in opinions
        if one.on_gold and one.region_id in truths
    ]
    return AnnotatorSummary(
        name=name,
        votes=tuple(one.region_id for one in opinions),
        unsure=tuple(one.region_id for one in opinions if one.answer is Answer.UNSURE),
        median_seconds=statistics.median(seconds) if seconds else None,
        gold_right=tuple(region_id for region_id, right in tested if right),
        gold_wrong=tuple(region_id for region_id, right in tested if not right),
        excluded=opinions[0].excluded,
    )
