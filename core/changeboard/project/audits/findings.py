from typing import Any

from changeboard.store import audits

progress_of = audits.progress


def end(workspace: Any, name: str, *, abandon: bool = False) -> Any:
    from changeboard.project.api import Project
    from changeboard.project.audits.audits import Audits

    return (Audits.abandon if abandon else Audits.close)(Audits(Project(workspace)), name)
