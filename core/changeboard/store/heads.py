"""The learned heads of each class. The newest that was kept, and not rolled back, is in use."""

import json
import math
import time
from dataclasses import dataclass
from typing import Any

from changeboard.store.database import Database

VERDICTS, MASKS = "verdicts", "reference masks"
_BEST_MARK = 0.9


@dataclass(frozen=True)
class HeadRecord:
    id: int
    class_name: str
    file: str
    backbone: str
    taught_by: str
    state: str
    report: dict[str, Any]

    @property
    def trainer(self) -> str:
        """Its fingerprint. The built-in trainer's is the backbone's key."""
        return str(self.report.get("trainer", self.backbone))

    @property
    def prior(self) -> float:
        """The log-odds of its mark on the held-back data, bounded because that data is small."""
        mark = min(max(float(self.report["after"]), 0.5), _BEST_MARK)
        return math.log(mark / (1 - mark))


def add(
    db: Database,
    *,
    class_name: str,
    file: str,
    backbone: str,
    taught_by: str,
    kept: bool,
    report: dict[str, Any],
) -> None:
    db.insert(
        "heads",
        class_name=class_name,
        file=file,
        backbone=backbone,
        taught_by=taught_by,
        state="kept" if kept else "refused",
        report=json.dumps(report),
        created_at=time.time(),
    )


def history(db: Database) -> list[HeadRecord]:
    rows = db.rows("SELECT id, class_name, file, backbone, taught_by, state, report FROM heads ORDER BY id")
    return [HeadRecord(**{**dict(row), "report": json.loads(row["report"])}) for row in rows]


def in_use(db: Database, backbone: str) -> dict[str, HeadRecord]:
    return {
        head.class_name: head for head in history(db) if head.state == "kept" and head.backbone == backbone
    }


def taught_by(db: Database, backbone: str) -> set[str]:
    """The names of the pairs from which the heads in use learned."""
    return {name for head in in_use(db, backbone).values() for name in head.report["pairs"]}


def behind(db: Database, snapshot_id: int | None, *, unverified: bool) -> set[str]:
    """The same for the heads that proposed the current regions or a snapshot's, or only those without a verdict."""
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
    return {name for head in history(db) if head.file in files for name in head.report["pairs"]}


def roll_back(db: Database, head: HeadRecord) -> None:
    db.execute("UPDATE heads SET state = 'rolled_back' WHERE id = ?", (head.id,))
