"""Every question that a window's facts answer, before balancing and wording."""

import hashlib
import json
import random
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

from changeboard.datasets.questions.facts import Fact, Facts, join_facts
from changeboard.datasets.questions.places import NINTHS, PLACES, QUARTERS, WHOLE
from changeboard.datasets.questions.windows import QuestionWindow
from changeboard.files import digest
from changeboard.types.questions import LETTERS, NO, YES, QuestionType
from changeboard.types.regions import Direction

Change = tuple[str, Direction]
Option = Change | str | None
"""A change or a place; None is "nothing changed" or "nowhere"."""

TYPE_OF_FORM = {
    "whether": QuestionType.YES_NO,
    "where": QuestionType.CHOICE,
    "what": QuestionType.CHOICE,
    "describe": QuestionType.OPEN,
}
_MOST_CHANGES, _MOST_SETS = 16, 40
_BOTH_WAYS = (Direction.APPEARED, Direction.DISAPPEARED)


@dataclass(frozen=True, eq=False)
class QuestionContent:
    """A question and its answer, apart from any window. Each is made once, by `_content_of`, and shared."""

    form: str
    class_name: str | None
    direction: Direction | None
    place: str | None
    answer: str
    options: tuple[Option, ...] = ()
    seen: tuple[tuple[Direction, str], ...] = ()
    """For an open answer: each direction that holds, with `one`, `several` or `some`."""

    @property
    def type(self) -> QuestionType:
        return TYPE_OF_FORM[self.form]

    @cached_property
    def point(self) -> Hashable:
        """What it tests. Questions that differ only in their wrong options have the same point."""
        right = self.options[LETTERS.index(self.answer)] if self.options else None
        return self.form, self.class_name, self.direction, self.place, right

    @cached_property
    def encoded(self) -> str:
        question = (self.form, self.class_name, self.direction, self.place, self.options)
        return json.dumps([question, self.answer, self.seen])


_content_of = cache(QuestionContent)


class Candidate(NamedTuple):
    id: str
    window: QuestionWindow
    asked: QuestionContent
    fact: Fact
    easy: bool = False
    """A "no" that needs no look at the place, since the change is nowhere in the window."""

    @property
    def point(self) -> Hashable:
        return self.window.pair.id, self.window.box, self.asked.point


_Found = Iterator[tuple[QuestionContent, Fact, bool]]


class CandidateMaker:
    def __init__(self, changes: Sequence[Change], classes: Sequence[str], seed: int) -> None:
        """`changes` are those accepted anywhere, commonest first: any other could only ever be answered no."""
        self._changes, self._classes, self._seed = changes, classes, seed
        sets = combinations([*sorted(changes[:_MOST_CHANGES]), None], len(LETTERS))
        self._change_sets = [_order_options(found, seed) for found in sorted(sets, key=digest)[:_MOST_SETS]]

    def ask(self, facts: Facts) -> Iterator[Candidate]:
        # An id digests one JSON list of the seed, the window and what is asked. Its halves are encoded once each.
        start = json.dumps([self._seed, facts.window.id])[:-1]
        for asked, fact, easy in self._everything(facts):
            key = hashlib.sha256(f"{start}, {asked.encoded[1:]}".encode()).hexdigest()[:16]
            yield Candidate(key, facts.window, asked, fact, easy)

    def _everything(self, facts: Facts) -> _Found:
        for change in self._changes:
            yield from self._whether(facts, change)
            yield from self._where(facts, change)
        for place in PLACES if self._change_sets else ():
            yield from self._what(facts, place)
        for class_name in dict.fromkeys(name for name, _ in self._changes):
            yield from self._describe(facts, class_name)

    def _whether(self, facts: Facts, change: Change) -> _Found:
        anywhere = facts.find(*change, WHOLE)
        easy = not (anywhere and anywhere.holds)
        for place in facts.places(change[0]):
            if fact := facts.find(*change, place):
                yield _content_of("whether", *change, place, YES if fact.holds else NO), fact, easy

    def _where(self, facts: Facts, change: Change) -> _Found:
        found: dict[Option, Fact | None] = {at: facts.find(*change, at) for at in (*QUARTERS, *NINTHS)}
        anywhere = facts.find(*change, WHOLE)
        for options in _place_sets(self._seed):
            if chosen := _right_option(list(map(found.get, options)), options, anywhere):
                yield _content_of("where", *change, None, chosen[0], options), chosen[1], False

    def _what(self, facts: Facts, place: str) -> _Found:
        everything = [facts.find(name, direction, place) for name in self._classes for direction in Direction]
        settled = list(filter(None, everything))
        anything = join_facts(settled) if len(settled) == len(everything) else None
        for options in self._change_sets:
            each = [facts.find(*option, place) if isinstance(option, tuple) else None for option in options]
            if chosen := _right_option(each, options, anything):
                right = options[LETTERS.index(chosen[0])]
                class_name, direction = right if isinstance(right, tuple) else (None, None)
                yield _content_of("what", class_name, direction, place, chosen[0], options), chosen[1], False

    def _describe(self, facts: Facts, class_name: str) -> _Found:
        for place in facts.places(class_name):
            # An altered object settles neither direction, so it gets closed questions only.
            each = {way: fact for way in _BOTH_WAYS if (fact := facts.find(class_name, way, place))}
            if len(each) == len(_BOTH_WAYS):
                seen = tuple((way, _how_many(fact)) for way, fact in each.items() if fact.holds)
                direction = seen[0][0] if len(seen) == 1 else None
                asked = _content_of("describe", class_name, direction, place, YES if seen else NO, (), seen)
                yield asked, join_facts(list(each.values())), False


def _right_option(
    each: Sequence[Fact | None], options: Sequence[Option], anything: Fact | None
) -> tuple[str, Fact] | None:
    """The letter of the one right option, if every other is surely wrong."""
    named = list(filter(None, each))
    if len(named) < len(options) - (None in options):
        return None
    right = [letter for letter, fact in zip(LETTERS, each, strict=True) if fact and fact.holds]
    if len(right) == 1:
        return right[0], join_facts(named)
    if None in options and anything and not anything.holds:
        return LETTERS[options.index(None)], anything
    return None


def _how_many(fact: Fact) -> str:
    return "one" if fact.alone else "several" if len(fact.cells) > 1 and len(fact.region_ids) > 2 else "some"


@cache
def _place_sets(seed: int) -> list[tuple[Option, ...]]:
    sets = (found for places in (QUARTERS, NINTHS) for found in combinations([*places, None], len(LETTERS)))
    return [_order_options(found, seed) for found in sets]


def _order_options(options: Sequence[Option], seed: int) -> tuple[Option, ...]:
    """One order for each set, whatever the answer, so that a position tells nothing. "None" reads best last."""
    named = [option for option in options if option is not None]
    random.Random(digest(seed, options)).shuffle(named)
    return (*named, *[None] * (None in options))
