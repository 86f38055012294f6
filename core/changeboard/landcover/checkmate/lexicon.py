"""The closed vocabulary of the exact reader, and the queries that it can express."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cache

from changeboard.landcover.chessboard.answers import CLASSES
from changeboard.resources import DATA


@dataclass(frozen=True)
class Subject:
    """One class, or several taken together."""

    name: str
    classes: frozenset[int]


@dataclass(frozen=True)
class Unit:
    name: str
    m2: float | None
    """None for percent of the map."""

    def in_m2(self, whole_m2: float) -> float:
        return self.m2 or whole_m2 / 100


@dataclass(frozen=True)
class Size:
    number: float
    unit: Unit


class QueryKind(Enum):
    PRESENCE = auto()
    LAND_COVER = auto()
    AREA = auto()
    WHICH = auto()
    """Which of the subjects is largest or smallest."""
    EXTREME = auto()
    """Which class of the subject is."""
    IS_EXTREME = auto()
    """Whether the first subject is, within the second."""
    COMPARE = auto()
    """Whether the subject stands in a relation to another, or to a size."""


@dataclass(frozen=True)
class Query:
    ask: QueryKind
    subjects: tuple[Subject, ...]
    relation: str = ">"
    """One of > < ≥ ≤ = ≠. For an extreme, > is the largest and < the smallest."""
    negated: bool = False
    size: Size | None = None
    unit: Unit | None = None


_WORD = re.compile(
    r"\bk?m2\b|\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?\b|\d+(?:[.,]\d+)?|(?<!\w)\.\d+|[^\W\d_]+|[^\w\s]"
)
_SILENT = frozenset(
    "?!.:-/()\"'`\N{EN DASH}\N{EM DASH}\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
)
_SIGNS = str.maketrans({"≥": " at least ", "≤": " at most ", ">": " more than ", "<": " less than "})


class Tag(StrEnum):
    """What a phrase does in a question. Those from MORE on are the keys of [cues] in the word list."""

    SUBJECT = auto()
    MODIFIER = auto()
    UNIT = auto()
    NUMBER = auto()
    FRACTION = auto()
    SIZE = auto()
    MORE = auto()
    LESS = auto()
    EQUAL = auto()
    AT_LEAST = auto()
    AT_MOST = auto()
    OR_EQUAL = auto()
    ABOVE = auto()
    BELOW = auto()
    LARGEST = auto()
    SMALLEST = auto()
    MOSTLY = auto()
    THAN = auto()
    THAN_THE_REST = auto()
    AS = auto()
    DEGREE = auto()
    WHICH = auto()
    LIST = auto()
    HOW_MUCH = auto()
    HOW_MANY = auto()
    AREA = auto()
    KIND = auto()
    KINDS = auto()
    NO = auto()
    EXCEPT = auto()
    ONLY = auto()
    OR = auto()
    AND = auto()
    PLUS = auto()
    TOGETHER = auto()
    COMMA = auto()
    IS = auto()
    HOLDS = auto()
    SCENE = auto()
    FILLER = auto()


@dataclass(frozen=True)
class Term:
    tag: Tag
    text: str
    value: Subject | Unit | Size | float | None = None


_Entry = tuple[str, Tag, Subject | Unit | float | None]


@dataclass(frozen=True)
class Lexicon:
    cues: dict[tuple[str, ...], Term]
    subjects: dict[tuple[str, ...], Term]
    """Keyed by the singular of each word."""
    words: frozenset[str]
    slips: dict[str, str]
    beyond_presence: frozenset[str]
    apart: frozenset[str]
    after_the: frozenset[str]
    places_and_times: frozenset[str]
    percent: Unit


def split_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"(?<=\w)'(?=[tmd]\b)", "", text).replace("m^2", "m2")
    text = text.replace(">=", "≥").replace("<=", "≤").translate(_SIGNS)
    return [word for word in _WORD.findall(re.sub(r"(?<=\d)(?=k?m2)", " ", text)) if word not in _SILENT]


def singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("shes", "ches", "sses")):
        return word[:-2]
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if is_plural else word


@cache
def lexicon() -> Lexicon:
    listed = tomllib.loads((DATA / "land_cover_words.toml").read_text(encoding="utf-8"))
    units = {name: Unit(name, entry.get("m2")) for name, entry in listed["units"].items()}
    cues: list[_Entry] = [(phrases, Tag(tag), None) for tag, phrases in reversed(listed["cues"].items())]
    cues += [(f"{name}|{listed['units'][name]['words']}", Tag.UNIT, unit) for name, unit in units.items()]
    cues += [(phrases, Tag.NUMBER, float(value)) for phrases, value in listed["numbers"].items()]
    cues += [(phrases, Tag.FRACTION, value) for phrases, value in listed["fractions"].items()]

    subjects: list[_Entry] = []
    for name, group in listed["groups"].items():
        prefixes = tuple(map(str, group["prefixes"]))
        members = frozenset(at for at, found in enumerate(CLASSES) if str(found.code).startswith(prefixes))
        subjects.append((f"{name}|{group['words']}", Tag.SUBJECT, Subject(name, members)))
    for index, found in enumerate(CLASSES):
        one, code = Subject(found.name, frozenset([index])), str(found.code)
        names = f"{found.name}|{found.name.replace(',', '')}|{listed['classes'].get(code, '')}"
        subjects += [(listed["modifiers"].get(code, ""), Tag.MODIFIER, one), (names, Tag.SUBJECT, one)]

    def terms(entries: list[_Entry]) -> Iterator[tuple[tuple[str, ...], Term]]:
        for phrases, tag, value in entries:
            for words in filter(None, map(split_words, phrases.split("|"))):
                yield tuple(words), Term(tag, " ".join(words), value)

    cue_terms, subject_terms = dict(terms(cues)), dict(terms(subjects))
    return Lexicon(
        cues=cue_terms,
        subjects={tuple(map(singular, words)): term for words, term in subject_terms.items()},
        words=frozenset(word for words in (*cue_terms, *subject_terms) for word in words),
        slips=listed["slips"],
        places_and_times=frozenset(listed["places_and_times"].split()),
        after_the=frozenset(listed["after_the"].split()),
        beyond_presence=frozenset(map(str.strip, listed["beyond_presence"].split("|"))),
        apart=frozenset(listed["apart"].split("|")),
        percent=units["%"],
    )
