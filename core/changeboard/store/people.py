"""Annotators, their names and exclusion, gold regions, and what each annotator said."""

import json

from changeboard.naming import caseless
from changeboard.store import votes
from changeboard.store.database import Database
from changeboard.store.leases import VOTED_ON
from changeboard.types.regions import Source
from changeboard.types.votes import Answer, Opinion

# Gold is gold only while it has an answer, which an undo or an exclusion can take away.
_GOLD = "SELECT region_id FROM gold JOIN verdicts USING (region_id) WHERE outcome IN ('accepted', 'rejected')"


def spelling(db: Database, name: str) -> str:
    """The name as this workspace knows it. Letter case does not make another person, in any script."""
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


def annotators(db: Database) -> dict[str, bool]:
    """Each person who has voted, and whether they are excluded."""
    rows = db.rows("SELECT name, excluded FROM annotators WHERE source = 'human' ORDER BY name")
    return {name: bool(excluded) for name, excluded in rows}


def set_excluded(db: Database, name: str, excluded: bool) -> None:
    annotator = votes.annotator_id(db, name, Source.HUMAN)
    db.execute("UPDATE annotators SET excluded = ? WHERE id = ?", (excluded, annotator))


def voted_on(db: Database, name: str | None, *, excluded: bool) -> list[int]:
    """The regions that a person has voted on, or none if their exclusion is not as given."""
    rows = db.rows(
        """SELECT DISTINCT region_id FROM live_votes WHERE annotator_id IN (
               SELECT id FROM annotators WHERE name = ? COLLATE NOCASE AND source = 'human' AND excluded = ?)""",
        (name, excluded),
    )
    return [row[0] for row in rows]


def opinions(db: Database, vote_ids: list[int] | None = None) -> list[Opinion]:
    if vote_ids is None:  # TRANSITION
        from changeboard.project.review.voting import independent_opinions

        return independent_opinions(db)
    rows = db.rows(
        """SELECT v.*, name, source, excluded, r.pair_id, r.class_name AS own_class, r.direction AS own_direction
           FROM votes v JOIN annotators a ON a.id = v.annotator_id JOIN regions r ON r.id = v.region_id
           WHERE v.id IN (SELECT value FROM json_each(?)) ORDER BY v.id""",
        (json.dumps(vote_ids),),
    )
    return [
        Opinion(
            **{name: row[name] for name in ("region_id", "pair_id", "audit_id", "milliseconds")},
            vote_id=row["id"],
            class_name=row["own_class"],
            direction=row["own_direction"],
            annotator=row["name"],
            source=Source(row["source"]),
            excluded=bool(row["excluded"]),
            answer=Answer(row["answer"]),
            accepted_as=(row["class_name"] or row["own_class"], row["direction"] or row["own_direction"])
            if row["answer"] == Answer.ACCEPT
            else None,
            on_gold=bool(row["on_gold"]),
            at=row["created_at"],
        )
        for row in rows
    ]


def gold(db: Database) -> frozenset[int]:
    return frozenset(row[0] for row in db.rows(_GOLD))


def is_gold(db: Database, region_id: int) -> bool:
    return db.row(f"{_GOLD} AND region_id = ?", (region_id,)) is not None


def set_gold(db: Database, region_id: int, is_gold: bool) -> None:
    db.execute("DELETE FROM gold WHERE region_id = ?", (region_id,))
    if is_gold:
        db.insert("gold", region_id=region_id)


def unanswered_gold(db: Database, annotator: str, class_name: str | None) -> list[int]:
    rows = db.rows(
        f"""SELECT g.region_id FROM gold g JOIN region_view r ON r.id = g.region_id
            WHERE r.state IN ('accepted', 'rejected') AND r.class_name = coalesce(?, r.class_name)
                AND NOT {VOTED_ON.format("g.region_id")}""",
        (class_name, annotator),
    )
    return [row[0] for row in rows]
