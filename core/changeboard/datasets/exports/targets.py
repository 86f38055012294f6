"""What an export checks before it writes, and what it reports."""

from dataclasses import dataclass, field
from pathlib import Path

from changeboard.errors import ChangeboardError
from changeboard.project.datasets.contents import Contents
from changeboard.project.pairs.splits import held_out_among, leaks
from changeboard.project.workspace import Workspace
from changeboard.store import pairs


@dataclass
class ExportReport:
    count: int
    unit: str
    notes: list[str] = field(default_factory=list)


def imported_files(workspace: Workspace) -> list[Path]:
    return [path for pair in pairs.every(workspace.db, removed_too=True) for path in pair.files]


def refuse_leaks(contents: Contents) -> None:
    """For the formats that models are trained and tested on."""
    workspace = contents.workspace
    if leaked := leaks(workspace, contents.with_regions):
        more = f" There are {len(leaked):,} such overlaps." if leaked[1:] else ""
        raise ChangeboardError(
            f"{leaked[0]}{more} Remove one of the two with `changeboard remove`; "
            "to keep it, import it again with the other's --split."
        )
    taught = held_out_among(workspace, contents.with_regions, contents.taught_heads(unverified=True))
    if taught and not workspace.settings.gallery.teach_from_held_out:
        remedy = "Propose without it, by `changeboard learn --rollback` or `changeboard run`"
        remedy += ", and take a new snapshot" if contents.snapshot else ""
        raise ChangeboardError(
            f"A head that proposed these regions has seen {len(taught):,} held-out pairs, such as {taught[0].name}. "
            f"{remedy}, or declare it with gallery.teach_from_held_out = true."
        )


def left_out(contents: Contents) -> list[str]:
    waiting = contents.unprocessed
    return [f"Not processed yet: {len(waiting)} pairs, such as {waiting[0].name}."] if waiting else []
