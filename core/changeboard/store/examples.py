"""What the gallery is built from: regions with a verdict of their own, and embeddings."""

from typing import Any

import numpy as np

from changeboard.imagery.geometry import Floats
from changeboard.store import regions
from changeboard.store.database import Database
from changeboard.store.records import Region

# An outline that a person replaced stops teaching once each of its successors has a verdict of its own.
_DECIDED = """id IN (SELECT region_id FROM verdicts WHERE outcome IN ('accepted', 'rejected'))
    AND verdict_of = id AND NOT removed AND (is_current OR id NOT IN (
        SELECT old_id FROM supersessions LEFT JOIN verdicts ON region_id = new_id
        WHERE by_person GROUP BY old_id HAVING count(outcome) = count(*)))"""
_UNEMBEDDED = "NOT EXISTS (SELECT 1 FROM embeddings WHERE region_id = id AND model = ?)"


def revision(db: Database) -> int:
    """A number that grows whenever the gallery may have changed."""
    return int(db.rows("SELECT value FROM counters WHERE name = 'gallery'")[0]["value"])


def mark_changed(db: Database) -> None:
    db.execute("UPDATE counters SET value = value + 1 WHERE name = 'gallery'")


def decided(db: Database) -> list[Region]:
    """Regions that their own votes accept or reject, superseded and retired ones included."""
    return regions.select(db, f"{_DECIDED} ORDER BY id")


def standings(db: Database, model: str) -> list[tuple[Any, ...]]:
    """For each decided region that can teach, its id, its pair's id, and whatever else of it can change."""
    rows = db.rows(
        f"""SELECT id, pair_id, state, final_class, final_direction, verdict_source, prior FROM region_view
            WHERE {_DECIDED} AND NOT retired AND NOT {_UNEMBEDDED} ORDER BY id""",
        (model,),
    )
    return list(map(tuple, rows))


def set_retired(db: Database, region_id: int, retired: bool) -> None:
    with db.transaction():
        db.execute("UPDATE standings SET retired = ? WHERE region_id = ?", (retired, region_id))
        mark_changed(db)


def embedding(db: Database, region_id: int, model: str) -> Floats | None:
    """Rows are the before and the after date. Vectors of another model are never returned."""
    row = db.row("SELECT vector FROM embeddings WHERE region_id = ? AND model = ?", (region_id, model))
    return np.frombuffer(row["vector"], dtype="<f2").astype(np.float32).reshape(2, -1) if row else None


def set_embedding(db: Database, region: Region, model: str, vector: Floats) -> None:
    with db.transaction():
        db.execute(
            "INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)",
            (region.id, model, vector.astype("<f2").tobytes()),
        )
        if db.row("SELECT 1 FROM verdicts WHERE region_id = ?", (region.id,)):
            mark_changed(db)


def lacking_embedding(db: Database, model: str, pair_id: int) -> list[Region]:
    return regions.select(
        db, f"pair_id = ? AND (is_current OR verdict_of IS NOT NULL) AND {_UNEMBEDDED}", (pair_id, model)
    )


def decided_without_embedding(db: Database, model: str) -> list[Region]:
    return regions.select(db, f"{_DECIDED} AND {_UNEMBEDDED}", (model,))
