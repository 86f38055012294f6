"""On which regions a person has been shown a colleague's answer. Each is a row of `counters`, kept for good."""

import json
from collections.abc import Collection

from changeboard.store import accounts
from changeboard.store.database import Database
from changeboard.store.names import caseless

_KEY = "'seen ' || {} || ' ' || :person"


def add(db: Database, name: str | None, region_ids: Collection[int]) -> None:
    """Of the regions whose verdict was shown, keep those where it rests on a colleague's vote."""
    key = _KEY.format("s.region_id")
    # Read first, since most requests show nothing new and should not wait for the write lock.
    rows = db.rows(
        f"""SELECT {key} FROM standings s WHERE region_id IN (SELECT value FROM json_each(:regions))
                AND NOT EXISTS (SELECT 1 FROM counters WHERE name = {key})
                AND EXISTS (SELECT 1 FROM live_votes v WHERE v.region_id = coalesce(s.inherits_from, s.region_id)
                    AND source = 'human' AND NOT excluded AND NOT on_gold AND v.name != :name COLLATE NOCASE)""",
        {"regions": json.dumps(list(region_ids)), "name": name or "", "person": caseless(name or "")},
    )
    if rows:
        keys = json.dumps([row[0] for row in rows])
        db.execute("INSERT OR IGNORE INTO counters SELECT value, 1 FROM json_each(?)", (keys,))


def exists(db: Database, name: str, region_id: int) -> bool:
    """Without accounts, what was shown under no name was shown to whoever sits at this machine."""
    return any(
        db.row(
            f"SELECT 1 FROM counters WHERE name = {_KEY.format(':region')}",
            {"region": region_id, "person": person},
        )
        for person in ([caseless(name)] if accounts.exist(db) else [caseless(name), ""])
    )
