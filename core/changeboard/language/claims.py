"""A change in plain words."""

import re

from changeboard.taxonomy import LandClass

NO_CHANGE = "No real change"
_VERBS = {"appeared": "appeared", "disappeared": "disappeared", "modified": "changed"}


def claim(land_class: LandClass, direction: str) -> str:
    """For example "A building appeared"."""
    noun = one(land_class)
    return f"{noun[0].upper()}{noun[1:]} {_VERBS[direction]}"


def one(land_class: LandClass) -> str:
    """ "a building", "trees" or "water"."""
    article = "an" if land_class.name[0].lower() in "aeiou" else "a"
    return land_class.noun or f"{article} {land_class.name}"


def several(land_class: LandClass) -> str:
    """ "buildings", "trees" or "water"."""
    if land_class.plural or (land_class.noun and not re.match(r"an? ", land_class.noun)):
        return land_class.plural or one(land_class)
    name = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"^an? ", "", one(land_class)))
    return name + ("es" if re.search(r"(s|x|ch|sh)$", name) else "s")


def is_plural(land_class: LandClass, phrase: str) -> bool:
    """Whether one of the two phrases above takes a plural verb."""
    return phrase == land_class.plural or bool(re.fullmatch(r"(?!an? ).*[^s]s", phrase))
