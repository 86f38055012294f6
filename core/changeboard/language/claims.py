"""A change in plain words."""

from changeboard.taxonomy import LandClass

NO_CHANGE = "No real change"
_VERBS = {"appeared": "appeared", "disappeared": "disappeared", "modified": "changed"}


def claim(land_class: LandClass, direction: str) -> str:
    """For example "A building appeared"."""
    article = "an" if land_class.name[0].lower() in "aeiou" else "a"
    noun = land_class.noun or f"{article} {land_class.name}"
    return f"{noun[0].upper()}{noun[1:]} {_VERBS[direction]}"
