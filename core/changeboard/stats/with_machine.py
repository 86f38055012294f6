"""How far the machine agrees with people."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from changeboard.stats.bounds import weighted_interval
from changeboard.stats.figures import Figure, Table, count_of, percent
from changeboard.stats.findings import Finding
from changeboard.stats.ratios import ratio
from changeboard.stats.sampling import STRATA
from changeboard.types.audits import AuditItem, Decision
from changeboard.types.regions import ACCEPTED, Region, State
from changeboard.types.votes import Opinion

BIASED = (
    "Biased: the queue picks the hard cases, and these votes were cast with the machine's output in view."
)
_THRESHOLDS = (3, 3.5, 4, 4.25, 4.5, 4.75, 4.9)
_BINS = 5
_JUDGED = "With Best-of-N"
_PIPELINES: dict[str, Callable[[Decision], bool]] = {
    "Segmentation only": lambda decision: True,
    "Encoder only": lambda decision: decision.screen is State.PASSED,
    "Segmentation and encoder": lambda decision: decision.screen is not State.DISCARDED,
    _JUDGED: lambda decision: decision.state in ACCEPTED,
}


@dataclass(frozen=True)
class ReviewedDecision:
    decision: Decision
    finding: Finding
    weight: float = 1.0
    right_as_proposed: bool | None = None
    """Set if the judge changed the class or direction, so that the finding is not about the proposal."""

    def is_right(self, *, as_proposed: bool) -> bool:
        changed = as_proposed and self.right_as_proposed is not None
        return bool(self.right_as_proposed) if changed else self.finding is Finding.RIGHT


@dataclass(frozen=True)
class RuleScore:
    """What one rule keeps, weighted by the chance of being drawn."""

    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float | None
    coverage: float | None
    mean_probability: float | None
    regions: tuple[int, ...]
    """Those that are not right come first."""


def audit_case(item: AuditItem, decision: Decision, opinions: Sequence[Opinion]) -> ReviewedDecision:
    """A drawn region of a closed audit, with the votes that counted."""
    proposed = opinions[0].class_name, opinions[0].direction
    upheld = 2 * sum(opinion.accepted_as == proposed for opinion in opinions) > len(opinions)
    as_proposed = None if proposed == (decision.class_name, decision.direction) else upheld
    return ReviewedDecision(decision, Finding(item.finding or ""), item.weight, as_proposed)


def queue_case(decision: Decision, region: Region) -> ReviewedDecision:
    """The machine's last word before a region got its verdict, which it had therefore not learned from."""
    same = (region.final_class, region.final_direction) == (decision.class_name, decision.direction)
    if region.state is not State.ACCEPTED:
        return ReviewedDecision(decision, Finding.WRONG, 1, False)
    finding = Finding.RIGHT if same else Finding.MISLABELLED
    return ReviewedDecision(decision, finding, 1, len(region.claims) == 1)


class MachineAgreement:
    """The machine's decisions against people's findings. Its tables do not list the `hidden` regions."""

    def __init__(self, cases: Sequence[ReviewedDecision], hidden: Collection[int] = ()) -> None:
        self._hidden = hidden
        self.cases = sorted(cases, key=lambda case: case.finding is Finding.RIGHT)
        self.pipelines = {
            name: self._score_rule(keeps, as_proposed=name != _JUDGED) for name, keeps in _PIPELINES.items()
        }
        self.thresholds = {threshold: self._score_range(threshold, 6) for threshold in _THRESHOLDS}
        edges = [1 + 4 * step / _BINS for step in range(_BINS)]
        self.calibration = {
            f"{step / _BINS:.0%} to {(step + 1) / _BINS:.0%}": self._score_range(low, high)
            for step, (low, high) in enumerate(zip(edges, [*edges[1:], 6], strict=True))
        }
        self.confusion: dict[str, dict[Finding, list[ReviewedDecision]]] = {
            stratum: {finding: [] for finding in Finding} for stratum in STRATA.values()
        }
        for case in self.cases:
            if case.decision.state in STRATA:
                self.confusion[STRATA[case.decision.state]][case.finding].append(case)

    def as_json(self) -> dict[str, Any]:
        def scores(rules: dict[Any, RuleScore]) -> dict[str, Any]:
            return {str(name): vars(score) | {"regions": len(score.regions)} for name, score in rules.items()}

        def counts(row: dict[Finding, list[ReviewedDecision]]) -> dict[str, Any]:
            return {key: {"regions": len(cases), "weighted": _weight(cases)} for key, cases in row.items()}

        return {
            "pipelines": scores(self.pipelines),
            "thresholds": scores(self.thresholds),
            "calibration": scores(self.calibration),
            "confusion": {stratum: counts(row) for stratum, row in self.confusion.items()},
        }

    def tables(self) -> list[Table]:
        def figure(score: RuleScore, share: str) -> Figure:
            interval = score.precision_interval if share == "precision" else None
            note = "{:.1%} to {:.1%}".format(*interval) if interval else ""
            return percent(getattr(score, share), score.regions, note)

        def rows(found: dict[Any, RuleScore], *shares: str) -> list[list[Figure]]:
            return [
                [Figure(str(name)), *(figure(score, share) for share in shares), count_of(score.regions)]
                for name, score in found.items()
            ]

        def cell(found: list[ReviewedDecision]) -> Figure:
            note = f"for {_weight(found):,.0f}" if _weight(found) != len(found) else ""
            return Figure(f"{len(found):,}", note, tuple(case.decision.region_id for case in found))

        tables = [
            Table(
                "The paper's table",
                ["Kept by", "Agreement", "Right ones kept", "Reviewed"],
                rows(self.pipelines, "precision", "recall"),
                "Agreement is the share of kept regions that are right, with its 95% interval. Encoder only keeps "
                "the proposals that the encoder passes by itself; with segmentation, also those that it finds "
                "ambiguous. An audit leaves out the regions that people had voted on, which are often the hard ones.",
            ),
            Table(
                "Confusion",
                ["The machine", *(finding.capitalize() for finding in Finding)],
                [[Figure(stratum), *map(cell, row.values())] for stratum, row in self.confusion.items()],
                "Reviewed regions, and how many of the snapshot's they stand for."
                * any(c.weight != 1 for c in self.cases),
            ),
            Table(
                "The judge's calibration",
                ["Probability", "Mean", "Right", "Reviewed"],
                rows(self.calibration, "mean_probability", "precision"),
            ),
            Table(
                "Precision against coverage",
                ["Threshold", "Precision", "Coverage", "Reviewed"],
                rows(self.thresholds, "precision", "coverage"),
            ),
        ]
        return [table.without(self._hidden) for table in tables]

    def _score_range(self, low: float, high: float) -> RuleScore:
        return self._score_rule(lambda decision: decision.score is not None and low <= decision.score < high)

    def _score_rule(self, keeps: Callable[[Decision], bool], *, as_proposed: bool = False) -> RuleScore:
        kept = [case for case in self.cases if keeps(case.decision)]
        right = _weight([case for case in kept if case.is_right(as_proposed=as_proposed)])
        all_right = _weight([case for case in self.cases if case.is_right(as_proposed=as_proposed)])
        scored = [(case.weight, case.decision.score) for case in kept if case.decision.score is not None]
        precision, weights = ratio(right, _weight(kept)), [case.weight for case in kept]
        probabilities = sum(weight * (score - 1) / 4 for weight, score in scored)
        return RuleScore(
            precision=precision,
            precision_interval=None if precision is None else weighted_interval(precision, weights),
            recall=ratio(right, all_right),
            coverage=ratio(_weight(kept), _weight(self.cases)),
            mean_probability=ratio(probabilities, sum(weight for weight, _ in scored)),
            regions=tuple(case.decision.region_id for case in kept),
        )


def _weight(cases: Sequence[ReviewedDecision]) -> float:
    return sum(case.weight for case in cases)
