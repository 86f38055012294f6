"""The work behind each kind of job, shared by the worker and the command line.

Modules that need torch are imported on use: judging again after a vote should not wait for it.
"""

from typing import Any

from changeboard.progress import Progress
from changeboard.project.api import Project
from changeboard.project.runs.learning import Learning
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.workspace import Workspace
from changeboard.store import jobs
from changeboard.types.jobs import RefreshJob


class Tasks:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._project = Project(workspace)

    def run(self, progress: Progress) -> Any:
        return Pipeline(self._project).run(progress)

    def learn(self, progress: Progress) -> Any:
        return Learning(self._project).learn(progress=progress)

    def refresh(self, progress: Progress) -> None:
        if Pipeline(self._project).refresh(progress):
            jobs.enqueue(self._workspace.db, RefreshJob())
