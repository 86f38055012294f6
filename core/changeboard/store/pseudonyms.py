"""What people are called in anything that may be published."""

from changeboard.store.database import Database
from changeboard.types.regions import Source


def of_people(db: Database) -> dict[str, str]:
    """Numbered as they first voted, so each keeps theirs in every export, and none follows from a name."""
    rows = db.rows("SELECT name FROM annotators WHERE source = 'human' ORDER BY id")
    return {row[0]: f"annotator {number}" for number, row in enumerate(rows, 1)}


class Namer:
    def __init__(self, db: Database, *, real: bool) -> None:
        self._pseudonyms = None if real else of_people(db)

    def __call__(self, name: str, source: str) -> str:
        return self._pseudonyms[name] if self._pseudonyms is not None and source == Source.HUMAN else name
