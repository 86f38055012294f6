"""Lists of questions for a page that shows one at a time."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass

from changeboard.store import questions
from changeboard.store.database import Database
from changeboard.types.questions import DROPPED, Question

UNREAD = "not read"
_REVIEWED = """SELECT question_id FROM question_reviews WHERE id IN (
    SELECT max(id) FROM question_reviews GROUP BY question_id)"""


@dataclass(frozen=True)
class Choice:
    """None is any."""

    type: str | None = None
    class_name: str | None = None
    split: str | None = None
    review: str | None = None


def kinds(db: Database) -> list[tuple[str | None, str]]:
    """The classes and splits that current questions have."""
    rows = db.rows("SELECT DISTINCT type, class_name, split FROM questions WHERE state = 'current'")
    return [(name, split) for _, name, split in rows]


def ids(db: Database, choice: Choice, veiled_regions: Collection[int]) -> list[str]:
    """In order. Dropped questions are listed only if asked for, and those on veiled regions or their heirs never."""
    given = {name: value for name, value in asdict(choice).items() if value is not None}
    clauses = [f"{name} = :{name}" for name in given if name != "review"]
    if choice.review != DROPPED:
        clauses.append("state = 'current'")
    if choice.review == UNREAD:
        clauses.append("id NOT IN (SELECT question_id FROM question_reviews)")
    elif choice.review:
        clauses.append(f"id IN ({_REVIEWED} AND outcome = :review)")
    else:
        clauses.append(f"id NOT IN ({_REVIEWED} AND outcome = '{DROPPED}')")
    if veiled_regions:
        given_ids = "SELECT value FROM json_each(:veiled)"
        veiled = f"{given_ids} UNION SELECT region_id FROM standings WHERE inherits_from IN ({given_ids})"
        clauses.append(
            f"""id NOT IN (SELECT q.id FROM questions q, json_each(q.region_ids) named WHERE named.value IN ({veiled})
                AND q.pair_id IN (SELECT pair_id FROM regions WHERE id IN ({veiled})))"""
        )
    parameters = {**given, "veiled": json.dumps(list(veiled_regions))}
    return sorted(
        row[0] for row in db.rows(f"SELECT id FROM questions WHERE {' AND '.join(clauses)}", parameters)
    )


def get(db: Database, question_id: str) -> Question | None:
    return next(iter(questions.select(db, "id = ?", (question_id,))), None)
