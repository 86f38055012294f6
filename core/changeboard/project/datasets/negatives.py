from typing import Any

from changeboard.project.api import Project
from changeboard.project.datasets.checks import NegativeAudits


def start(workspace: Any, size: int, seed: int | None = None) -> Any:
    return NegativeAudits(Project(workspace)).start(size, seed)
