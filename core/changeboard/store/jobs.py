"""The jobs table, through which pages hand work to the worker process."""

import json
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

from changeboard.store.database import Database

_KEPT_FINISHED = 20


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    arguments: dict[str, Any]
    state: str
    message: str
    done: int
    total: int

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def quiet(self) -> bool:
        """A page started it by itself, so only its failure is news."""
        return self.kind in ("refresh", "predict")


def enqueue(db: Database, kind: str, **arguments: object) -> None:
    """Queue a job, unless the same one is waiting already."""
    encoded = json.dumps(arguments, sort_keys=True)
    with db.transaction():
        if not db.row(
            "SELECT 1 FROM jobs WHERE state = 'queued' AND kind = ? AND arguments = ?", (kind, encoded)
        ):
            db.insert("jobs", kind=kind, arguments=encoded, state="queued", created_at=time.time())


def claim(db: Database) -> Job | None:
    oldest = "SELECT * FROM jobs WHERE state = 'queued' ORDER BY id LIMIT 1"
    if db.row(oldest) is None:  # spares an idle worker the write lock
        return None
    with db.transaction():
        row = db.row(oldest)
        if row is None:
            return None
        db.execute("UPDATE jobs SET state = 'running', started_at = ? WHERE id = ?", (time.time(), row["id"]))
    return _job(row)


def report(db: Database, job_id: int, message: str, done: int, total: int) -> None:
    db.execute(
        "UPDATE jobs SET message = ?, done = ?, total = ? WHERE id = ?", (message, done, total, job_id)
    )


def finish(db: Database, job: Job, message: str, *, failed: bool = False) -> None:
    with db.transaction():
        db.execute(
            "UPDATE jobs SET state = ?, message = ?, finished_at = ? WHERE id = ?",
            ("failed" if failed else "done", message, time.time(), job.id),
        )
        db.execute(
            """DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE kind = ? AND finished_at IS NOT NULL
                                             ORDER BY id DESC LIMIT -1 OFFSET ?)""",
            (job.kind, _KEPT_FINISHED),
        )


def requeue_interrupted(db: Database) -> None:
    db.execute("UPDATE jobs SET state = 'queued' WHERE state = 'running'")


def fail_running(db: Database, message: str) -> None:
    for row in db.rows("SELECT * FROM jobs WHERE state = 'running'"):
        finish(db, _job(row), message, failed=True)


def latest(db: Database) -> list[Job]:
    """The newest job of each kind, newest first."""
    rows = db.rows("SELECT * FROM jobs WHERE id IN (SELECT max(id) FROM jobs GROUP BY kind) ORDER BY id DESC")
    return [_job(row) for row in rows]


def _job(row: sqlite3.Row) -> Job:
    arguments = json.loads(row["arguments"])
    return Job(row["id"], row["kind"], arguments, row["state"], row["message"], row["done"], row["total"])
