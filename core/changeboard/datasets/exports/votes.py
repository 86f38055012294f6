"""The vote log as CSV or Parquet."""

import csv
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from changeboard.datasets.exports.targets import ExportReport
from changeboard.errors import ChangeboardError
from changeboard.outputs import Kind, new_file, starts_with
from changeboard.project.workspace import Workspace
from changeboard.store import pseudonyms, votes

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _is_earlier_export(path: Path) -> bool:
    columns = list(votes.LOG_COLUMNS)
    return (
        starts_with(path, f"{','.join(columns)}\r\n".encode("utf-8-sig"))
        or pq.read_schema(path).names == columns
    )


def export_votes(workspace: Workspace, path: Path, *, overwrite: bool, names: bool = False) -> ExportReport:
    """People appear under pseudonyms, unless `names` is set."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ChangeboardError(f"{path} names no format. End it in .csv or .parquet.")
    logged = votes.log(workspace.db)
    shown = pseudonyms.Namer(workspace.db, real=names)
    rows = [{**row, "annotator": shown(row["annotator"], row["source"])} for row in logged]
    with new_file(
        path, Kind("an earlier export of votes", _is_earlier_export), overwrite=overwrite
    ) as partial:
        if path.suffix.lower() == ".parquet":
            pq.write_table(
                pa.table({name: [row[name] for row in rows] for name in votes.LOG_COLUMNS}), partial
            )
        else:
            # Without the byte order mark, Excel misreads accents.
            with partial.open("w", encoding="utf-8-sig", newline="") as stream:
                writer = csv.writer(stream)
                writer.writerow(votes.LOG_COLUMNS)
                writer.writerows([_as_text(row[name]) for name in votes.LOG_COLUMNS] for row in rows)
    return ExportReport(len(rows), "votes")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
