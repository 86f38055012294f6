"""A change in plain words."""

import re

from changeboard.taxonomy import LandClass
from changeboard.types.regions import UNKNOWN_CLASS

NO_CHANGE = "No real change"
_PLURAL = re.compile(r"(?!an? ).*[^siu]s")
_UNCOUNTED = re.compile("vegetation|water|grass|debris|rubble|snow|sand|farmland|cropland|bare soil")
_VERBS = {"appeared": "appeared", "disappeared": "disappeared", "modified": "changed"}


def claim(land_class: LandClass, direction: str) -> str:
    """For example "A building appeared"."""
    if land_class.name == UNKNOWN_CLASS:
        return "A strong change of no known class"
    noun = one(land_class)
    return f"{noun[0].upper()}{noun[1:]} {_VERBS[direction]}"


def one(land_class: LandClass) -> str:
    """ "a building", "trees" or "water"."""
    name = land_class.name.replace("_", " ")
    if land_class.noun or _PLURAL.fullmatch(name) or _UNCOUNTED.fullmatch(name.lower()):
        return land_class.noun or name
    return f"{'an' if re.match('[aeio]|u(?!ti|ni|se)', name.lower()) else 'a'} {name}"


def several(land_class: LandClass) -> str:
    """ "buildings", "trees" or "water"."""
    if land_class.plural or not re.match(r"an? ", one(land_class)):
        return land_class.plural or one(land_class)
    name = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"^an? ", "", one(land_class)))
    return name + ("es" if re.search(r"(s|x|ch|sh)$", name) else "s")


def is_plural(land_class: LandClass, phrase: str) -> bool:
    """Whether one of the two phrases above takes a plural verb."""
    return phrase == land_class.plural or bool(_PLURAL.fullmatch(phrase))
