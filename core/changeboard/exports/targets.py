"""What an export checks before it writes, and what it reports."""

from dataclasses import dataclass, field
from pathlib import Path

from changeboard.change.splits import held_out_among, leaks
from changeboard.errors import ChangeboardError
from changeboard.questions.material import Material
from changeboard.store import pairs
from changeboard.workspace import Workspace


@dataclass
class ExportReport:
    count: int
    unit: str
    notes: list[str] = field(default_factory=list)


def imported_files(workspace: Workspace) -> list[Path]:
    return [path for pair in pairs.every(workspace.db, removed_too=True) for path in pair.files]


def refuse_leaks(material: Material) -> None:
    """For the formats that models are trained and tested on."""
    workspace = material.workspace
    if leaked := leaks(workspace, material.with_regions):
        more = f" There are {len(leaked):,} such overlaps." if leaked[1:] else ""
        raise ChangeboardError(
            f"{leaked[0]}{more} Remove one of the two with `changeboard remove`; "
            "to keep it, import it again with the other's --split."
        )
    taught = held_out_among(workspace, material.with_regions, material.taught_heads(unverified=True))
    if taught and not workspace.settings.gallery.teach_from_held_out:
        remedy = "Propose without it, by `changeboard learn --rollback` or `changeboard run`"
        remedy += ", and take a new snapshot" if material.snapshot else ""
        raise ChangeboardError(
            f"A head that proposed these regions has seen {len(taught):,} held-out pairs, such as {taught[0].name}. "
            f"{remedy}, or declare it with gallery.teach_from_held_out = true."
        )


def left_out(material: Material) -> list[str]:
    waiting = material.unprocessed
    return [f"Not processed yet: {len(waiting)} pairs, such as {waiting[0].name}."] if waiting else []
