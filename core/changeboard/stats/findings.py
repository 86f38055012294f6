"""What an audit's votes come to, region by region and as a whole."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from changeboard.stats.bounds import CONFIDENCE, at_least, lower_bound, upper_bound
from changeboard.stats.figures import Figure, Table
from changeboard.stats.sampling import ACCEPTED, DISCARDED, REJECTED
from changeboard.types.audits import Audit, AuditItem, Decision
from changeboard.types.regions import Source
from changeboard.types.votes import Answer, Opinion


class Finding(StrEnum):
    RIGHT = "right"
    MISLABELLED = "mislabelled"
    """A real change, of another class or direction."""
    WRONG = "wrong"
    UNSURE = "unsure"
    """Unsure, bad imagery, or no majority."""


REAL = (Finding.RIGHT, Finding.MISLABELLED)


@dataclass(frozen=True)
class AuditResult:
    """Of `population` machine-accepted regions, at least the share `bound` is right, with 95% confidence."""

    population: int
    drawn: int
    right: int
    unsure: int
    bound: float
    thrown_away: int
    """The rejected and discarded regions."""
    missed: float
    """How many of those are true changes, with a 95% interval below."""
    missed_low: float
    missed_high: float


@dataclass(frozen=True)
class AuditSummary(Audit):
    """An audit with its progress and, once it is closed, its result."""

    votes: int
    votes_needed: int
    result: AuditResult | None

    @property
    def status(self) -> str:
        """`open`, `abandoned`, `passed` or `failed`."""
        if self.result is None:
            return self.state
        return "passed" if self.result.bound >= self.target else "failed"

    @property
    def statement(self) -> list[str]:
        """The result in sentences; none without a result."""
        return _statement(self, self.result) if self.result else []

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "state": self.status, "statement": self.statement or None}


def finding_of(decision: Decision, opinions: Sequence[Opinion]) -> Finding:
    """What more than half of the votes say."""

    def said(opinion: Opinion) -> Finding:
        if opinion.accepted_as:
            as_claimed = opinion.accepted_as == (decision.class_name, decision.direction)
            return Finding.RIGHT if as_claimed else Finding.MISLABELLED
        return Finding.WRONG if opinion.answer is Answer.REJECT else Finding.UNSURE

    [(finding, count)] = Counter(map(said, opinions)).most_common(1)
    return finding if 2 * count > len(opinions) else Finding.UNSURE


def result_of(items: Sequence[AuditItem]) -> AuditResult:
    """Unsure counts against the machine: as not right if accepted, and in the upper limit of what was missed."""

    def counts(stratum: str) -> tuple[int, int, Counter[str | None]]:
        drawn = [item for item in items if item.stratum == stratum]
        return round(sum(item.weight for item in drawn)), len(drawn), Counter(item.finding for item in drawn)

    thrown = [found for found in map(counts, (REJECTED, DISCARDED)) if found[1]]
    missed = low = high = 0.0
    for population, drawn, findings in thrown:
        real, risk = sum(findings[finding] for finding in REAL), (1 - CONFIDENCE) / 2 / len(thrown)
        missed += population * real / drawn
        low += population * lower_bound(real, drawn, population, risk=risk)
        high += population * upper_bound(real + findings[Finding.UNSURE], drawn, population, risk=risk)
    population, drawn, findings = counts(ACCEPTED)
    right, unsure = findings[Finding.RIGHT], findings[Finding.UNSURE]
    bound, thrown_away = lower_bound(right, drawn, population), sum(found[0] for found in thrown)
    return AuditResult(population, drawn, right, unsure, bound, thrown_away, missed, low, high)


def audit_table(audits: Sequence[AuditSummary]) -> Table:
    rows = []
    for audit in audits:
        votes, target = f"{audit.votes:,} of {audit.votes_needed:,}", f"{100 * audit.target:g}%"
        bound = at_least(audit.result.bound, 2) if audit.result else "-"
        name = Figure(audit.name, "simulated" * (audit.source is Source.SIMULATED))
        rows.append([name, *map(Figure, (utc_minute(audit.created_at), audit.status, votes, target, bound))])
    headers = ["Audit", "Started (UTC)", "State", "Votes", "Target", "Bound"]
    return Table("Every audit of this project", headers, rows)


def utc_minute(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"


def _statement(audit: Audit, result: AuditResult) -> list[str]:
    simulated = "By simulated votes, at" if audit.source is Source.SIMULATED else "At"
    met = "meets" if result.bound >= audit.target else "misses"
    lines = [
        f"{simulated} least {at_least(result.bound)} of this snapshot's {result.population:,} "
        "machine-accepted regions are right, with 95% confidence.",
        f"{result.right:,} of the {result.drawn:,} drawn were right; {result.unsure:,} were unsure, "
        f"which counts as wrong. That {met} the target of {100 * audit.target:g}%.",
    ]
    if not result.thrown_away:
        return [*lines, "The machine rejected and discarded nothing."]
    return [
        *lines,
        f"About {result.missed:,.0f} of the {result.thrown_away:,} rejected and discarded regions are true changes "
        f"(95% interval {math.floor(round(result.missed_low, 6)):,} to {math.ceil(round(result.missed_high, 6)):,}). "
        "Changes that were never proposed are not counted.",
    ]
