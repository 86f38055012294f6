from dataclasses import dataclass
from typing import Any

from changeboard.project.api import Project
from changeboard.project.audits.audits import Audits, SimulatedAudits


@dataclass(frozen=True)
class Plan:
    target: float = 0.95
    size: int | None = None
    others: int | None = None
    votes_each: int = 1
    seed: int | None = None


def start(workspace: Any, name: str, plan: Plan, source: str = "human") -> Any:
    audits = (Audits if source == "human" else SimulatedAudits)(Project(workspace))
    return audits.start(
        name, target=plan.target, size=plan.size, others=plan.others, votes=plan.votes_each, seed=plan.seed
    )
