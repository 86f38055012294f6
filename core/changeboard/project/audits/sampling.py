"""Start an audit: freeze a snapshot, and draw its sample."""

import math
import random
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from changeboard.errors import AuditError
from changeboard.files import checked_name
from changeboard.project.workspace import Workspace
from changeboard.stats.bounds import chance_to_pass, reviews_needed
from changeboard.stats.figures import Figure, Table, percent
from changeboard.store import accounts, audits, people, snapshots, summary
from changeboard.types.audits import Audit, AuditItem, Decision
from changeboard.types.regions import Source, State

ACCEPTED, REJECTED, DISCARDED, UNDECIDED = "accepted", "rejected", "discarded", "undecided"
STRATA = {
    State.MACHINE_ACCEPTED: ACCEPTED,
    State.MACHINE_REJECTED: REJECTED,
    State.ACCEPTED: ACCEPTED,
    State.REJECTED: REJECTED,
    State.DISCARDED: DISCARDED,
    State.AMBIGUOUS: UNDECIDED,
    State.PASSED: UNDECIDED,
}
ALLOWANCES = (0, 1, 2, 5, 10)


@dataclass(frozen=True)
class Plan:
    target: float = 0.95
    size: int | None = None
    """Machine-accepted regions. By default, enough to show the target with two wrong."""
    others: int | None = None
    """From each other stratum. By default, a fifth of `size`."""
    votes_each: int = 1
    seed: int | None = None

    @property
    def sizes(self) -> tuple[int, int]:
        size = self.size or reviews_needed(self.target, 2)
        return size, self.others or math.ceil(size / 5)


def planning_table(workspace: Workspace, target: float) -> Table:
    halfway = (1 + target) / 2
    rows = []
    for wrong in ALLOWANCES:
        drawn = reviews_needed(target, wrong)
        chances = (percent(chance_to_pass(drawn, wrong, truth)) for truth in (halfway, (1 + halfway) / 2))
        rows.append([Figure(f"{drawn:,}"), Figure(str(wrong)), *chances])
    headers = [
        "Reviews",
        "Wrong at most",
        *(f"Passes if truly {truth:.1%}" for truth in (halfway, (1 + halfway) / 2)),
    ]
    accepted = summary.accepted_unseen(workspace.db)
    caption = (
        f"There are {accepted:,} machine-accepted regions now. A sample of them all gives the exact share."
        " Rejected, discarded and undecided regions come on top, by default a fifth as many of each."
    )
    return Table(f"To show at least {100 * target:g}%, with 95% confidence", headers, rows, caption)


def start(workspace: Workspace, name: str, plan: Plan, source: Source = Source.HUMAN) -> Audit:
    db = workspace.db
    # Unless one is given, nobody can try seeds until the sample looks good.
    seed = secrets.randbelow(2**31) if plan.seed is None else plan.seed
    with db.transaction():
        if running := audits.running(db):
            raise AuditError(f"The audit {running.name} is still open. Close or abandon it first.")
        if snapshots.find(db, checked_name(name)):
            raise AuditError(f"There is an audit named {name} already. Choose another name.")
        excluded = people.annotators(db)
        voters = sum(not excluded.get(account.name or "") for account in accounts.every(db))
        if source is Source.HUMAN and accounts.exist(db) and plan.votes_each > voters:
            raise AuditError(
                f"Each region would need {plan.votes_each} people, and the accounts whose votes count are {voters}. "
                "Ask for fewer votes, or add accounts."
            )
        snapshot_id = snapshots.take(db, name, workspace.settings.model_dump(exclude={"team", "dataset"}))
        items = draw(snapshots.decisions(db, snapshot_id), *plan.sizes, seed, source)
        if not any(item.stratum == ACCEPTED for item in items):
            raise AuditError(
                "The machine has accepted no region, so there is nothing to audit. Review until the judge is at work."
            )
        drawn = [item for item in items if item.stratum == ACCEPTED]
        if drawn[0].weight > 1 and len(drawn) < (needed := reviews_needed(plan.target)):
            raise AuditError(
                f"{len(drawn)} reviews cannot show {100 * plan.target:g}%, even if all are right. "
                f"Draw at least {needed}, or lower the target."
            )
        audits.add(
            db, snapshot_id, items, seed=seed, target=plan.target, votes_each=plan.votes_each, source=source
        )
    return audits.every(db)[0]


def draw(
    decisions: Sequence[Decision], size: int, others: int, seed: int, source: Source = Source.HUMAN
) -> list[AuditItem]:
    """A simple random sample of each stratum, shuffled together.

    A region is in none if its verdict is its own, from people or from `source`. One that only inherited its verdict,
    or has a simulated one, was seen by nobody, and counts as the machine's.
    """
    chance, strata = random.Random(seed), defaultdict(list)
    for decision in decisions:
        seen = decision.source in (Source.HUMAN, source) and not decision.inherited
        if decision.state in STRATA and not seen:
            strata[STRATA[decision.state]].append(decision.region_id)
    items = []
    for stratum, members in sorted(strata.items()):
        drawn = chance.sample(members, min(size if stratum == ACCEPTED else others, len(members)))
        items += [AuditItem(region_id, stratum, len(members) / len(drawn)) for region_id in drawn]
    chance.shuffle(items)
    return items
