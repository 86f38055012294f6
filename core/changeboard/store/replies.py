"""A language model's replies, kept so that no request is paid for twice."""

import json
from typing import Any

from changeboard.store.database import Database


def find(db: Database, key: str) -> dict[str, Any] | None:
    row = db.row("SELECT reply FROM replies WHERE key = ?", (key,))
    return dict(json.loads(row["reply"])) if row else None


def keep(db: Database, key: str, reply: dict[str, Any]) -> None:
    db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", (key, json.dumps(reply)))
