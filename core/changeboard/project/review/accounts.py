"""Accounts, passwords and sessions."""

import hashlib
import secrets
import threading
import time
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from changeboard.errors import AccountError, ThrottledError
from changeboard.naming import caseless
from changeboard.project.review.voting import clean_name
from changeboard.store import accounts, leases, names
from changeboard.store.database import Database
from changeboard.types.actors import Actor, Role

MIN_PASSWORD, MAX_PASSWORD = 10, 1024
THROTTLE_MINUTES = 15
# For one name from one address, for one name from anywhere, and from one address.
_MOST_FAILURES = (5, 50, 100)
_HASHER = PasswordHasher()
# Each hash takes 64 MB, and anyone may ask for one.
_HASHING = threading.Semaphore(2)


def add(db: Database, name: str, role: Role, password: str) -> str:
    name, password_hash = clean_name(name), _hashed(password)
    with db.transaction():
        known_as = names.spelling(db, name)
        if accounts.credentials(db, known_as):
            raise AccountError(f"There is an account named {known_as} already. Choose another name.")
        accounts.add(db, name, role, password_hash, known_as)
        leases.release_all(db, known_as)
        _require_an_admin(db, "The first account must be an admin. Give it that role.")
    return name


def set_role(db: Database, name: str, role: Role) -> None:
    with db.transaction():
        accounts.set_role(db, _existing(db, name), role)
        _require_an_admin(db, f"{name} is the only admin. Make someone else an admin first.")


def set_password(db: Database, name: str, password: str) -> None:
    """This also signs them out everywhere, and lifts any throttle on their name."""
    password_hash = _hashed(password)
    with db.transaction():
        accounts.set_password(db, name := _existing(db, name), password_hash)
        accounts.clear_failures(db, _digest(name))


def remove(db: Database, name: str) -> None:
    """Their votes stay. The last admin cannot go, or a served workspace would lie open."""
    with db.transaction():
        accounts.remove(db, name := _existing(db, name))
        leases.release_all(db, name)
        _require_an_admin(db, f"{name} is the only admin. Make someone else an admin first.")


def sign_in(db: Database, name: str, password: str, address: str, hours: float) -> str:
    """A new session's token. Only its hash is stored."""
    name, now = unicodedata.normalize("NFC", " ".join(name.split())), time.time()
    account = accounts.credentials(db, names.spelling(db, name))
    # Hashed, since people type their password into the name field.
    name_hash = _digest(account[0] if account else f" {caseless(name)}")
    with db.transaction():
        failures = accounts.failures_since(db, name_hash, address, now - 60 * THROTTLE_MINUTES)
        if any(count >= most for count, most in zip(failures, _MOST_FAILURES, strict=True)):
            raise ThrottledError(
                f"Too many failed sign-ins. Wait {THROTTLE_MINUTES} minutes, or ask an admin."
            )
        # Counted before the check, so that guesses sent at once cannot pass the limit.
        accounts.add_failure(db, name_hash, address, now)
    name, stored = account or ("", _decoy())
    try:
        with _HASHING:
            _HASHER.verify(stored, unicodedata.normalize("NFC", password))
    except VerificationError:
        raise AccountError("The name or the password is wrong. Try again.") from None
    token = secrets.token_urlsafe(32)
    with db.transaction():
        accounts.clear_failures(db, name_hash, address)
        accounts.open_session(db, _digest(token), _existing(db, name), now, now + 3600 * hours)
    return token


def signed_in(db: Database, token: str) -> Actor | None:
    return accounts.session(db, _digest(token), time.time())


def sign_out(db: Database, token: str) -> None:
    with db.transaction():
        if (actor := signed_in(db, token)) and actor.name:
            leases.release_all(db, actor.name)
        accounts.close_session(db, _digest(token))


def _hashed(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise AccountError(f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters. Give another.")
    return _HASHER.hash(unicodedata.normalize("NFC", password))


@cache
def _decoy() -> str:
    """Checked for an unknown name, so that the time taken does not tell which names exist."""
    return _HASHER.hash(secrets.token_urlsafe())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _existing(db: Database, name: str) -> str:
    if found := accounts.credentials(db, names.spelling(db, clean_name(name))):
        return found[0]
    raise AccountError(f"There is no account named {name}. `changeboard users list` shows them.")


def _require_an_admin(db: Database, otherwise: str) -> None:
    if not any(account.role is Role.ADMIN for account in accounts.every(db)):
        raise AccountError(otherwise)
