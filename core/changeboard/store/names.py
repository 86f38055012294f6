"""Who is the same person: letter case does not make another, in any script."""

from changeboard.naming import caseless
from changeboard.store.database import Database


def spelling(db: Database, name: str) -> str:
    """The name as this workspace knows it. Two names are one person if this gives the same for both."""
    rows = db.rows(
        """SELECT name FROM (
               SELECT name, 1 AS origin FROM accounts
               UNION SELECT name, 2 FROM annotators WHERE source = 'human'
               UNION SELECT DISTINCT annotator, 3 FROM leases)
           ORDER BY origin = 3, name = ? COLLATE NOCASE DESC, origin""",
        (name,),
    )
    # A workspace may hold both Émile and émile, as two people. The order gives each their own name.
    wanted = caseless(name)
    return next((known for (known,) in rows if caseless(known) == wanted), name)
