"""A language model's replies, kept so that no request is paid for twice."""

import json
from typing import Any

from changeboard.store.database import Database


class Replies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, key: str) -> dict[str, Any] | None:
        row = self._db.row("SELECT reply FROM replies WHERE key = ?", (key,))
        return dict(json.loads(row["reply"])) if row else None

    def __setitem__(self, key: str, reply: dict[str, Any]) -> None:
        self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", (key, json.dumps(reply)))
