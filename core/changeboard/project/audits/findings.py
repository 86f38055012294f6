"""What an audit's votes come to, region by region and as a whole."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from changeboard.errors import AuditError
from changeboard.naming import named
from changeboard.project.audits.sampling import ACCEPTED, DISCARDED, REJECTED
from changeboard.project.review.voting import recount
from changeboard.project.workspace import Workspace
from changeboard.stats.bounds import CONFIDENCE, at_least, lower_bound, upper_bound
from changeboard.store import audits, jobs, leases, people, regions, snapshots
from changeboard.store.database import Database
from changeboard.types.audits import ABANDONED, CLOSED, OPEN, Audit, AuditItem, Decision
from changeboard.types.jobs import RefreshJob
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
class Result:
    population: int
    drawn: int
    right: int
    unsure: int
    bound: float
    thrown_away: int
    """The rejected and discarded regions."""
    missed: float
    missed_low: float
    missed_high: float


def find_audit(db: Database, name: str) -> Audit:
    listed = {audit.name: audit for audit in audits.every(db)}
    if found := named(name, listed):
        return listed[found]
    raise AuditError(f"There is no audit named {name}. `changeboard audit list` shows them.")


def progress_of(db: Database, audit: Audit) -> tuple[int, int]:
    """The votes given, and the votes needed."""
    items = audits.items(db, audit.id)
    if audit.state == CLOSED:
        return (len(items) * audit.votes_each,) * 2
    return sum(map(len, audits.voters(db, audit).values())), len(items) * audit.votes_each


def finding_of(decision: Decision, opinions: Sequence[Opinion]) -> Finding:
    """What more than half of the votes say."""

    def said(opinion: Opinion) -> Finding:
        if opinion.accepted_as:
            return (
                Finding.RIGHT
                if opinion.accepted_as == (decision.class_name, decision.direction)
                else Finding.MISLABELLED
            )
        return Finding.WRONG if opinion.answer is Answer.REJECT else Finding.UNSURE

    [(finding, count)] = Counter(map(said, opinions)).most_common(1)
    return finding if 2 * count > len(opinions) else Finding.UNSURE


def end(workspace: Workspace, name: str, *, abandon: bool = False) -> Audit:
    """Closing fixes the findings for good. Either way, the votes then count as verdicts and teach."""
    db = workspace.db
    with db.transaction():
        audit = find_audit(db, name)
        if audit.state != OPEN:
            raise AuditError(f"The audit {audit.name} is {audit.state} already. Start a new one.")
        voters = {region_id: list(found.values()) for region_id, found in audits.voters(db, audit).items()}
        given, needed = progress_of(db, audit)
        if not abandon and given < needed:
            raise AuditError(f"The audit has {given:,} of its {needed:,} votes. Finish it, or abandon it.")
        held_back = leases.in_open_audit(db)
        audits.end(db, audit.id, ABANDONED if abandon else CLOSED)
        for region_id, vote_ids in () if abandon else voters.items():
            [decision] = snapshots.decisions(db, audit.id, region_id)
            audits.set_finding(
                db, audit.id, region_id, finding_of(decision, people.opinions(db, vote_ids)), vote_ids
            )
        for region_id in sorted(held_back):
            recount(workspace, regions.get(db, region_id))
        jobs.enqueue(db, RefreshJob())
    return find_audit(db, name)


def result_of(items: Sequence[AuditItem]) -> Result:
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
    right = findings[Finding.RIGHT]
    bound = lower_bound(right, drawn, population)
    return Result(
        population,
        drawn,
        right,
        findings[Finding.UNSURE],
        bound,
        sum(found[0] for found in thrown),
        missed,
        low,
        high,
    )


def status_of(db: Database, audit: Audit) -> str:
    """`open`, `abandoned`, `passed` or `failed`."""
    if audit.state != CLOSED:
        return audit.state
    return "passed" if result_of(audits.items(db, audit.id)).bound >= audit.target else "failed"


def statement(audit: Audit, result: Result) -> list[str]:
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
