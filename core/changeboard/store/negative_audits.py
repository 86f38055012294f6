"""Audits of the questions whose answer is no."""

import time
from collections.abc import Sequence

from changeboard.store import questions
from changeboard.store.database import Database
from changeboard.types.audits import NegativeAudit


def add(db: Database, seed: int, population: int, question_ids: Sequence[str]) -> None:
    audit_id = db.insert("negative_audits", seed=seed, population=population, created_at=time.time())
    for position, question_id in enumerate(question_ids):
        db.insert("negative_items", audit_id=audit_id, position=position, question_id=question_id)


def every(db: Database) -> list[NegativeAudit]:
    """Newest first."""
    drawn = questions.select(db, "id IN (SELECT question_id FROM negative_items)")
    asked = {question.id: question for question in drawn}
    replies = "SELECT question_id, reply FROM negative_items WHERE audit_id = ? ORDER BY position"
    return [
        NegativeAudit(**row, items=[(asked[found], reply) for found, reply in db.rows(replies, (row["id"],))])
        for row in db.rows("SELECT * FROM negative_audits ORDER BY id DESC")
    ]


def set_reply(db: Database, audit_id: int, question_id: str, reply: str, reviewer: str | None) -> None:
    """The first reply stands."""
    sql = """UPDATE negative_items SET reply = ?, reviewer = ?, replied_at = ?
        WHERE audit_id = ? AND question_id = ? AND reply IS NULL"""
    db.execute(sql, (reply, reviewer, time.time(), audit_id, question_id))


def abandon(db: Database, audit_id: int) -> None:
    db.execute("UPDATE negative_audits SET abandoned = 1 WHERE id = ?", (audit_id,))
