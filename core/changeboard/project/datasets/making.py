from typing import Any

from changeboard.progress import silent
from changeboard.project.api import Project
from changeboard.project.datasets.questions import Questions


def make(workspace: Any, progress: Any = silent) -> Any:
    return Questions(Project(workspace)).make(progress=progress).questions


def stored(workspace: Any) -> Any:
    return Questions(Project(workspace)).stored()


def pair_keys(workspace: Any) -> Any:
    return Questions(Project(workspace))._pair_keys()
