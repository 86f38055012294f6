"""Choose questions so that their text says nothing about their answer.

Questions that read alike form a group, and are taken in rounds that hold each possible answer once.
"""

import struct
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from changeboard.datasets.questions.candidates import Candidate, QuestionContent
from changeboard.datasets.questions.facts import Fact
from changeboard.datasets.questions.places import PLACES
from changeboard.datasets.questions.windows import QuestionWindow
from changeboard.files import digest
from changeboard.types.questions import LETTERS, NO, YES, QuestionType

_CHANGES_FOR_EACH_UNCHANGED = 3
_QUESTIONS_FOR_EACH_REPEAT = 6
# A window has hundreds of candidates, so each is kept in 22 bytes. Its window, question and fact are list positions.
_ROW = np.dtype(
    [("id", "<u8"), ("window", "<u4"), ("asked", "<u4"), ("fact", "<u4"), ("earlier", "u1"), ("easy", "?")]
)
_PACK = struct.Struct("<QIIIB?").pack


class _CandidateRow(NamedTuple):
    id: int
    window: int
    asked: int
    fact: int
    earlier: int
    easy: bool


@dataclass
class _Pool:
    """The candidates of one group that have one answer."""

    split: str
    type: QuestionType
    rows: bytearray = field(default_factory=bytearray)


def balance(candidates: Iterable[Candidate], per_window: int, earlier: Mapping[str, int]) -> list[Candidate]:
    """Choose candidates so that questions that read alike have each answer equally often.

    `candidates` come window by window, are read once, and are not kept. A window gets at most `per_window` questions
    of each type. `earlier` ranks ids: the higher goes first, so that a few new verdicts replace few questions.
    """
    table = _CandidateTable(candidates, earlier)
    picker = _Picker(table, per_window)
    groups = [list(table.groups[key].values()) for key in sorted(table.groups, key=digest)]
    picker.take([pools for pools in groups if pools[0].type is not QuestionType.OPEN])
    described = [pools for pools in groups if pools[0].type is QuestionType.OPEN]
    for split in sorted({pools[0].split for pools in described}):
        changed = [[yes] for yes, _ in described if yes.split == split]
        unchanged = [[no] for _, no in described if no.split == split]
        picker.take(unchanged, most=picker.take(changed) // _CHANGES_FOR_EACH_UNCHANGED)
    return list(map(table.candidate, sorted(picker.chosen)))


class _CandidateTable:
    def __init__(self, candidates: Iterable[Candidate], earlier: Mapping[str, int]) -> None:
        """A window's candidates come one after another."""
        self.groups: dict[Hashable, dict[str, _Pool]] = {}
        self.windows: list[QuestionWindow] = []
        self.facts: list[Fact] = []
        asked_at: dict[QuestionContent, int] = {}
        pool_of = cache(self._pool_of)
        for window, found in groupby(candidates, key=lambda candidate: candidate.window):
            fact_at: dict[Fact, int] = {}
            for key, _, asked, fact, easy in found:
                question = asked_at.setdefault(asked, len(asked_at))
                at = fact_at.setdefault(fact, len(self.facts) + len(fact_at))
                row = _PACK(int(key, 16), len(self.windows), question, at, earlier.get(key, 0), easy)
                pool_of(window.split, asked).rows += row
            self.windows.append(window)
            self.facts += fact_at
        self.asked = list(asked_at)

    def candidate(self, row: _CandidateRow) -> Candidate:
        window, asked, fact = self.windows[row.window], self.asked[row.asked], self.facts[row.fact]
        return Candidate(f"{row.id:016x}", window, asked, fact, row.easy)

    def _pool_of(self, split: str, asked: QuestionContent) -> _Pool:
        answers = LETTERS if asked.type is QuestionType.CHOICE else (YES, NO)
        empty = {answer: _Pool(split, asked.type) for answer in answers}
        return self.groups.setdefault(_group_of(split, asked), empty)[asked.answer]


def _group_of(split: str, asked: QuestionContent) -> Hashable:
    if asked.form == "what":
        return split, asked.form, asked.options, PLACES[str(asked.place)].kind
    direction = None if asked.form == "describe" else asked.direction
    return split, asked.form, asked.class_name, direction, asked.place, asked.options


class _Picker:
    def __init__(self, table: _CandidateTable, per_window: int) -> None:
        self.chosen: set[_CandidateRow] = set()
        self._asked, self._per_window = table.asked, per_window
        self._repeats = max(1, per_window // _QUESTIONS_FOR_EACH_REPEAT)
        self._loads = {kind: np.zeros(len(table.windows), np.int16) for kind in QuestionType}
        """How many questions of each type each window has."""
        self._points: Counter[Hashable] = Counter()

    def take(self, groups: Sequence[Sequence[_Pool]], most: int | None = None) -> int:
        """Groups take turns until none can fill another round. Returns how many rounds were taken."""
        rounds = 0
        for earlier_only in (True, False):
            live = [[self._best_first(pool, earlier_only) for pool in pools] for pools in groups]
            while live:
                waiting, live = live, []
                for queues in waiting:
                    if rounds != most and self._round(queues):
                        rounds += 1
                        live.append(queues)
        return rounds

    def _round(self, queues: Sequence[Iterator[_CandidateRow]]) -> bool:
        picks: list[_CandidateRow] = []
        for queue in queues:
            if (best := next(queue, None)) is None:
                for pick in picks:
                    self._count(pick, -1)
                return False
            picks.append(best)
            self._count(best, 1)
        self.chosen.update(picks)
        return True

    def _best_first(self, pool: _Pool, earlier_only: bool) -> Iterator[_CandidateRow]:
        """The free rows: earlier ones, then hard ones, then those of the emptiest windows, then by id.

        Windows only fill up while a group has rounds left, so one sweep for each load finds every next best.
        """
        rows, loads = np.frombuffer(pool.rows, _ROW), self._loads[pool.type]
        windows = rows["window"]
        for earlier, easy in product(np.unique(rows["earlier"])[::-1], (False, True)):
            if earlier_only and not earlier:
                return
            left = np.flatnonzero((rows["earlier"] == earlier) & (rows["easy"] == easy))
            left = left[np.argsort(rows["id"][left])].astype(np.uint32)
            for load in range(self._per_window) if len(left) else ():
                for at in left[loads[windows[left]] == load]:
                    if loads[windows[at]] == load and self._is_new(
                        row := _CandidateRow._make(rows[at].item())
                    ):
                        yield row

    def _is_new(self, row: _CandidateRow) -> bool:
        return self._points[self._point(row)] < self._repeats and row not in self.chosen

    def _count(self, row: _CandidateRow, step: int) -> None:
        self._loads[self._asked[row.asked].type][row.window] += step
        self._points[self._point(row)] += step

    def _point(self, row: _CandidateRow) -> Hashable:
        return row.window, self._asked[row.asked].point
