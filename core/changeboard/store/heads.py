"""What was learned for each class. The newest that was kept, and not rolled back, is in use."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from changeboard.store.database import Database

VERDICTS, MASKS, IMPORTED = "verdicts", "reference masks", "another project"
_MARKS, _LEAST_TRUST = (0.4, 0.7), 0.3


@dataclass(frozen=True)
class HeadRecord:
    """One class's part in a student."""

    id: int
    class_name: str
    file: str
    taught_by: str
    state: str
    report: dict[str, Any]

    @property
    def trainer(self) -> str | None:
        """Its fingerprint; None for a head of release 1, of which only the regions remain."""
        return self.report.get("trainer")

    @property
    def trust(self) -> float:
        """How far its confidence counts. Among good marks, those on so little held-back ground differ by chance."""
        poor, good = _MARKS
        return min(max((float(self.report["after"]) - poor) / (good - poor), _LEAST_TRUST), 1)


def add(
    db: Database, class_name: str, file: str, taught_by: str, report: dict[str, Any], *, kept: bool
) -> None:
    """The classes of a file are added in the order of its outputs."""
    if kept:  # nothing could roll back to a head that cannot run
        sql = """UPDATE heads SET state = 'rolled_back'
            WHERE class_name = ? AND state = 'kept' AND json_extract(report, '$.trainer') IS NULL"""
        db.execute(sql, (class_name,))
    db.insert(
        "heads",
        class_name=class_name,
        file=file,
        backbone="",
        taught_by=taught_by,
        state="kept" if kept else "refused",
        report=json.dumps(report),
        created_at=time.time(),
    )


def history(db: Database) -> list[HeadRecord]:
    rows = db.rows("SELECT id, class_name, file, taught_by, state, report FROM heads ORDER BY id")
    return [HeadRecord(**{**dict(row), "report": json.loads(row["report"])}) for row in rows]


def in_use(db: Database) -> dict[str, HeadRecord]:
    return {head.class_name: head for head in history(db) if head.state == "kept"}


def classes_of(db: Database, file: str) -> list[str]:
    return db.column("SELECT class_name FROM heads WHERE file = ? ORDER BY id", (file,))


def seen_by(db: Database, records: Iterable[HeadRecord]) -> set[str]:
    """The names of the pairs from which they learned, here or under another name in another project."""
    reports = [record.report for record in records]
    scenes = json.dumps([scene for report in reports for scene in report.get("scenes", ())])
    same = db.column(
        "SELECT name FROM pairs WHERE fingerprint IN (SELECT value FROM json_each(?))", (scenes,)
    )
    return {*same, *(name for report in reports for name in report["pairs"])}


def taught_by(db: Database) -> set[str]:
    return seen_by(db, in_use(db).values())


def behind(db: Database, snapshot_id: int | None, *, unverified: bool) -> set[str]:
    """`seen_by` the students that proposed the current regions or a snapshot's, or only those without a verdict."""
    members = (
        "snapshot_regions m JOIN snapshots s ON s.id = :snapshot AND m.snapshot_id = s.id"
        if snapshot_id
        else "live m JOIN (SELECT 9e99 AS created_at) s"
    )
    rows = db.rows(
        f"""SELECT DISTINCT head.value FROM stage_settings, json_each(settings, '$.heads') head
            WHERE stage_settings.key IN (
                SELECT (SELECT settings_key FROM evidence e WHERE e.region_id = m.region_id AND stage = 'segment'
                        AND e.created_at <= s.created_at ORDER BY e.id DESC LIMIT 1)
                FROM {members} WHERE NOT :unverified OR coalesce(m.source, '') = '')""",
        {"snapshot": snapshot_id, "unverified": unverified},
    )
    files = {row[0] for row in rows}
    return seen_by(db, (head for head in history(db) if head.file in files))


def roll_back(db: Database, head: HeadRecord) -> None:
    db.execute("UPDATE heads SET state = 'rolled_back' WHERE id = ?", (head.id,))
