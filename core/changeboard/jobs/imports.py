"""An import that was asked for in the browser."""

from pathlib import Path

from changeboard.errors import ImageryError
from changeboard.ingest.pairing import Pairing
from changeboard.ingest.scanning import scan
from changeboard.progress import Progress
from changeboard.project.pairs import importing
from changeboard.project.workspace import Workspace
from changeboard.store import jobs
from changeboard.types.jobs import RunJob
from changeboard.types.pairs import ImportOptions

_MOST_LINES = 50


def staging(workspace: Workspace) -> Path:
    """Where an upload waits until its pairing is confirmed."""
    return workspace.cache / "uploads"


def pairing_of(folder: Path, within: Path | None, dates: list[str], split: str | None = None) -> Pairing:
    """`dates` names the before and the after image, if the folder holds just those."""
    if dates:
        return scan(folder / dates[0], split, after=folder / dates[1], within=folder)
    return scan(folder, split, within=within or folder)


def import_job(
    workspace: Workspace,
    progress: Progress,
    *,
    folder: str,
    within: str | None,
    dates: list[str],
    split: str | None,
    bands: str,
    align: bool | None,
    metres: float | None,
    then_run: bool,
) -> str:
    """Without `within`, the folder is an upload's path under `staging`."""
    path = Path(folder) if within else workspace.imagery / folder
    if not within and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (staging(workspace) / folder).rename(path)
    pairing = pairing_of(path, Path(within) if within else None, dates, split)
    importing.relink(workspace, pairing, progress)
    report = importing.import_pairs(
        workspace, pairing, ImportOptions.of(bands, align, metres), progress=progress
    )
    if then_run and (report.added or report.already_there):
        jobs.enqueue(workspace.db, RunJob())
    lines = [report.summary, *report.problems[:_MOST_LINES], *report.notes[:_MOST_LINES]]
    text = "\n".join(lines).replace(f"{path}/", "").replace("--bands", "Bands:")
    if not (report.added or report.already_there):
        raise ImageryError(text)
    return text
