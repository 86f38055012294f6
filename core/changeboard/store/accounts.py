"""Accounts, their sessions, and failed sign-ins."""

from changeboard.store.database import Database
from changeboard.types.actors import Actor, Role


def every(db: Database) -> list[Actor]:
    rows = db.rows("SELECT name, role FROM accounts ORDER BY name")
    return [Actor(name, Role(role), True) for name, role in rows]


def exist(db: Database) -> bool:
    return db.row("SELECT 1 FROM accounts LIMIT 1") is not None


def credentials(db: Database, name: str) -> tuple[str, str] | None:
    """The name as it was registered, and its password's hash."""
    row = db.row("SELECT name, password_hash FROM accounts WHERE name = ?", (name,))
    return (row[0], row[1]) if row else None


def add(db: Database, name: str, role: Role, password_hash: str, known_as: str) -> None:
    """The account takes over the votes cast as `known_as`."""
    db.insert("accounts", name=name, role=role, password_hash=password_hash)
    sql = "UPDATE OR IGNORE annotators SET name = ? WHERE name = ? AND source = 'human'"
    db.execute(sql, (name, known_as))


def set_role(db: Database, name: str, role: Role) -> None:
    db.execute("UPDATE accounts SET role = ? WHERE name = ?", (role, name))


def set_password(db: Database, name: str, password_hash: str) -> None:
    db.execute("UPDATE accounts SET password_hash = ? WHERE name = ?", (password_hash, name))
    db.execute("DELETE FROM sessions WHERE name = ?", (name,))


def remove(db: Database, name: str) -> None:
    db.execute("DELETE FROM accounts WHERE name = ?", (name,))


def open_session(db: Database, token_hash: str, name: str, now: float, expires_at: float) -> None:
    db.execute("DELETE FROM sessions WHERE expires_at <= ?", (now,))
    db.insert("sessions", token_hash=token_hash, name=name, expires_at=expires_at)


def session(db: Database, token_hash: str, now: float) -> Actor | None:
    sql = "SELECT name, role FROM sessions JOIN accounts USING (name) WHERE token_hash = ? AND expires_at > ?"
    row = db.row(sql, (token_hash, now))
    return Actor(row["name"], Role(row["role"]), True) if row else None


def close_session(db: Database, token_hash: str) -> None:
    db.execute("DELETE FROM sessions WHERE token_hash = ?", (token_hash,))


def failures_since(db: Database, name_hash: str, address: str, since: float) -> tuple[int, int, int]:
    """Those of this name from this address, of this name, and from this address."""
    db.execute("DELETE FROM failed_sign_ins WHERE at < ?", (since,))
    sql = """SELECT total(name_hash = :name AND address = :address), total(name_hash = :name), total(address = :address)
        FROM failed_sign_ins"""
    [(both, by_name, by_address)] = db.rows(sql, {"name": name_hash, "address": address})
    return int(both), int(by_name), int(by_address)


def add_failure(db: Database, name_hash: str, address: str, now: float) -> None:
    db.insert("failed_sign_ins", name_hash=name_hash, address=address, at=now)


def clear_failures(db: Database, name_hash: str, address: str | None = None) -> None:
    sql = "DELETE FROM failed_sign_ins WHERE name_hash = ? AND address = coalesce(?, address)"
    db.execute(sql, (name_hash, address))
