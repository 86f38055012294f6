"""Questions, exports and evaluations, with the models that they need."""

from typing import Any

from changeboard.progress import Progress
from changeboard.project.workspace import Workspace
from changeboard.types.jobs import ExportJob


def make_questions(workspace: Workspace, progress: Progress, reword: str | None = None) -> str:
    from changeboard.project.api import Project
    from changeboard.project.datasets.questions import Questions

    return Questions(Project(workspace)).make(reword, progress).summary


def export_for_download(workspace: Workspace, progress: Progress, **job: Any) -> Any:
    from changeboard.project.api import Project
    from changeboard.project.datasets.exports import Exports

    return Exports(Project(workspace)).for_download(ExportJob(**job), progress)
