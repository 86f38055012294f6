"""A copy of the database, as a backup holds it."""

from pathlib import Path

from changeboard.store.database import Database


def settle(path: Path) -> None:
    """Drop what belongs to the server that was running: sign-ins, leases and jobs."""
    db = Database(path)
    db.execute("PRAGMA secure_delete = ON")
    for table in ("sessions", "failed_sign_ins", "leases", "jobs"):
        db.execute(f"DELETE FROM {table}")
    db.close()


def count_votes(path: Path) -> int | None:
    """None if the file is damaged."""
    db = Database(path)
    try:
        return (
            int(db.rows("SELECT count(*) FROM votes")[0][0])
            if db.rows("PRAGMA quick_check")[0][0] == "ok"
            else None
        )
    finally:
        db.close()
