"""On which regions a person has been shown a colleague's answer."""

import json
from collections.abc import Collection

from changeboard.naming import caseless
from changeboard.store import accounts
from changeboard.store.database import Database


def add(db: Database, name: str | None, region_ids: Collection[int]) -> None:
    """Of the regions whose verdict was shown, keep those where it rests on a colleague's vote."""
    person = caseless(name or "")
    # Read first, since most requests show nothing new and should not wait for the write lock.
    rows = db.rows(
        """SELECT region_id FROM standings s WHERE region_id IN (SELECT value FROM json_each(:regions))
                AND NOT EXISTS (SELECT 1 FROM sightings WHERE region_id = s.region_id AND person = :person)
                AND EXISTS (SELECT 1 FROM live_votes v WHERE v.region_id = coalesce(s.inherits_from, s.region_id)
                    AND source = 'human' AND NOT excluded AND NOT on_gold AND v.name != :name COLLATE NOCASE)""",
        {"regions": json.dumps(list(region_ids)), "name": name or "", "person": person},
    )
    if rows:
        shown = json.dumps([row[0] for row in rows])
        db.execute("INSERT OR IGNORE INTO sightings SELECT value, ? FROM json_each(?)", (person, shown))


def exists(db: Database, name: str, region_id: int) -> bool:
    """Without accounts, what was shown under no name was shown to whoever sits at this machine."""
    return any(
        db.row("SELECT 1 FROM sightings WHERE region_id = ? AND person = ?", (region_id, person))
        for person in ([caseless(name)] if accounts.exist(db) else [caseless(name), ""])
    )
