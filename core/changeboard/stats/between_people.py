"""How far annotators agree with each other."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import combinations
from typing import Any

from changeboard.stats.agreement import ENOUGH_CLUSTERS, NAMES, Rating, agreement, cohen_kappa
from changeboard.stats.figures import Figure, Table, count_of, estimate_of, group_by, percent
from changeboard.stats.ratings import label_of, ratings_of
from changeboard.stats.ratios import ratio
from changeboard.types.regions import Region, Source, State
from changeboard.types.votes import Answer, Opinion

_MOST_IN_MATRIX = 20


class AgreementReport:
    """The agreement within one set of ratings."""

    def __init__(self, ratings: Sequence[Rating], clustered_by: str = "pair") -> None:
        self.agreement, self._clustered_by = agreement(ratings), clustered_by
        self.names = sorted({rating.annotator for rating in ratings})
        self._labels: dict[Hashable, dict[str, str]] = defaultdict(dict)
        for rating in ratings:
            self._labels[rating.item][rating.annotator] = rating.label
        paired = (item for item, labels in self._labels.items() if len(labels) > 1)
        self.overlapping = sorted(paired, key=lambda item: len(set(self._labels[item].values())) == 1)
        """The items with two ratings or more, the disagreements first."""

    @cached_property
    def _shared(self) -> dict[tuple[str, str], dict[Hashable, tuple[str, str]]]:
        """For any two annotators, in alphabetical order, their labels on each item that both rated."""
        found: dict[tuple[str, str], dict[Hashable, tuple[str, str]]] = defaultdict(dict)
        for item, labels in self._labels.items():
            for one, other in combinations(sorted(labels), 2):
                found[one, other][item] = labels[one], labels[other]
        return found

    def with_colleagues(self, name: str) -> tuple[float | None, list[Hashable]]:
        """The share of an annotator's comparisons that agree, and the items with one that does not."""
        own = (items for names, items in self._shared.items() if name in names)
        comparisons = [(item, a == b) for items in own for item, (a, b) in items.items()]
        differing = list(dict.fromkeys(item for item, same in comparisons if not same))
        return (statistics.fmean(same for _, same in comparisons) if comparisons else None), differing

    def as_json(self) -> dict[str, Any]:
        kappas = [
            {"annotators": names, "items": len(items), "kappa": cohen_kappa(list(items.values())).value}
            for names, items in sorted(self._shared.items())
        ]
        by_annotator = {name: {"raw_agreement": self.with_colleagues(name)[0]} for name in self.names}
        return {**self.agreement.as_json(), "cohen_kappa": kappas, "by_annotator": by_annotator}

    def estimates(self, names: Iterable[str]) -> list[Figure]:
        return [estimate_of(self.agreement.statistics[name], self.overlapping) for name in names]

    def headline(self) -> Table:
        found, row = self.agreement, [*self.estimates(NAMES), count_of(self.overlapping)]
        shares = ", ".join(f"{label} {share:.0%}" for label, share in list(found.prevalence.items())[:6])
        caption = f"{found.ratings:,} ratings of {found.items:,} items. Prevalence: {shares or 'none'}. "
        caption += f"95% intervals resample the {found.clusters:,} {self._clustered_by}s with overlap."
        if found.intervals_too_narrow:
            caption += f" With under {ENOUGH_CLUSTERS} they are too narrow, or missing."
        return Table("Agreement", [*NAMES.values(), "Items with overlap"], [row], caption)

    def kappa_matrix(self) -> Table:
        overlap = Counter(dict.fromkeys(self.names, 0))
        for both, items in self._shared.items():
            overlap.update(dict.fromkeys(both, len(items)))
        names = sorted(name for name, _ in (+overlap).most_common(_MOST_IN_MATRIX))

        @cache
        def cell(one: str, other: str) -> Figure:
            items = self._shared.get((one, other), {})
            differing_first = sorted(items, key=lambda item: items[item][0] == items[item][1])
            figure = estimate_of(cohen_kappa(list(items.values())), differing_first)
            note = figure.note or f"{len(items):,} items"
            return Figure("") if one == other else replace(figure, note=note)

        rows = [[Figure(one), *(cell(*sorted((one, other))) for other in names)] for one in names]
        caption = f"The {_MOST_IN_MATRIX} annotators with most overlap." if len(+overlap) > len(names) else ""
        return Table("Cohen's kappa", ["", *names], rows, caption)


class AnnotatorRecord:
    """The regions that one annotator voted on. `gold` has the right label of each gold region."""

    def __init__(self, opinions: Sequence[Opinion], gold: dict[int, str]) -> None:
        self.votes = [one.region_id for one in opinions]
        self.unsure = [one.region_id for one in opinions if one.answer is Answer.UNSURE]
        self.median_seconds = statistics.median(seconds) if (seconds := _seconds(opinions)) else None
        tested = [one for one in opinions if one.on_gold and one.region_id in gold]
        self.gold_right = [one.region_id for one in tested if label_of(one) == gold[one.region_id]]
        self.gold_wrong = [one.region_id for one in tested if label_of(one) != gold[one.region_id]]
        self.excluded = opinions[0].excluded

    def as_json(self) -> dict[str, Any]:
        return {key: len(value) if isinstance(value, list) else value for key, value in vars(self).items()}


class TeamAgreement(AgreementReport):
    """The assisted or the blind votes of one source. Its tables do not list the `hidden` regions."""

    def __init__(
        self,
        opinions: Sequence[Opinion],
        source: Source,
        blind: bool,
        gold: list[Region],
        hidden: Collection[int],
    ) -> None:
        own = [one for one in opinions if one.source is source and (one.audit_id is not None) == blind]
        counting = [one for one in own if not one.excluded and not one.on_gold]
        super().__init__(ratings_of(counting))
        self.source, self.mode, self._hidden = source, "blind" if blind else "assisted", hidden
        last_vote = {one.region_id: datetime.fromtimestamp(one.at, UTC) for one in counting}
        self.by_class = _reports(counting, lambda one: one.class_name)
        self.by_day = _reports(counting, lambda one: last_vote[one.region_id].date().isoformat())
        self.seconds = _seconds(counting)
        labels = {region.id: _gold_label(region) for region in gold}
        by_name = group_by(own, lambda one: one.annotator)
        self.annotators = {name: AnnotatorRecord(found, labels) for name, found in by_name.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "mode": self.mode,
            **super().as_json(),
            "by_class": {name: report.agreement.as_json() for name, report in self.by_class.items()},
            "by_day": {day: report.agreement.as_json() for day, report in self.by_day.items()},
            "by_annotator": {
                name: {"name": name, **record.as_json(), "raw_agreement": self.with_colleagues(name)[0]}
                for name, record in self.annotators.items()
            },
        }

    def tables(self) -> list[Table]:
        headers = ["Votes", "Unsure", "Agrees with colleagues", "Right on gold", "Median seconds"]
        tables = [
            self.headline(),
            Table("By annotator", ["Annotator", *headers], list(map(self._annotator_row, self.annotators))),
            self.kappa_matrix(),
            _group_table("By class", "Class", self.by_class),
            _group_table("Over time", "Day of the last vote (UTC)", self.by_day),
        ]
        return [table.without(self._hidden) for table in tables]

    def _annotator_row(self, name: str) -> list[Figure]:
        one = self.annotators[name]
        tested = one.gold_wrong + one.gold_right
        return [
            Figure(name, "excluded" * one.excluded),
            count_of(one.votes),
            count_of(one.unsure),
            percent(*self.with_colleagues(name)),
            percent(ratio(len(one.gold_right), len(tested)), tested, f"of {len(tested)}" if tested else ""),
            Figure("-" if one.median_seconds is None else f"{one.median_seconds:.1f}"),
        ]


def _reports(opinions: Sequence[Opinion], key: Callable[[Opinion], str]) -> dict[str, AgreementReport]:
    return {name: AgreementReport(ratings_of(found)) for name, found in group_by(opinions, key).items()}


def _group_table(title: str, first: str, reports: dict[str, AgreementReport]) -> Table:
    shown, rows = ("alpha", "raw_agreement", "ac1"), []
    for name, report in reports.items():
        accepting = percent(report.agreement.prevalence.get("accept", 0))
        rows.append([Figure(name), *report.estimates(shown), accepting, count_of(report.overlapping)])
    return Table(title, [first, *(NAMES[key] for key in shown), "Accepting", "Items with overlap"], rows)


def _seconds(opinions: Sequence[Opinion]) -> list[float]:
    return [one.milliseconds / 1000 for one in opinions if one.milliseconds is not None]


def _gold_label(region: Region) -> str:
    if region.state is State.REJECTED:
        return "reject"
    return f"accept as {region.final_class} {region.final_direction}" if len(region.claims) > 1 else "accept"
