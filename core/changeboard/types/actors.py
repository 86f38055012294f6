"""Who may do what."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    """Each may do all that those before it may."""

    ANNOTATOR = "annotator"
    REVIEWER = "reviewer"
    ADMIN = "admin"

    def covers(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


@dataclass(frozen=True)
class Actor:
    """Who is asking. Without accounts, that is an admin under whatever name the browser gives, if any."""

    name: str | None
    role: Role
    signed_in: bool = False
    is_person: bool = True


SCRIPT = Actor(None, Role.ADMIN, is_person=False)
"""A command or a program. It has the workspace's files, and so every right, but its votes are no person's."""
