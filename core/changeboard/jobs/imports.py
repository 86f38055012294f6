"""An import that was asked for in the browser."""

from typing import Any

from changeboard.progress import Progress
from changeboard.project.api import Project
from changeboard.project.pairs.service import Pairs
from changeboard.project.workspace import Workspace
from changeboard.types.jobs import ImportJob


def import_job(workspace: Workspace, progress: Progress, **fields: Any) -> str:
    return Pairs(Project(workspace)).add_upload(ImportJob(**fields), progress)
