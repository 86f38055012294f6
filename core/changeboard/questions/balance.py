"""Choose questions so that their text says nothing about their answer.

Questions that read alike form a group, and are taken in rounds that hold each possible answer once.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from changeboard.files import digest
from changeboard.questions.candidates import Candidate
from changeboard.questions.places import PLACES
from changeboard.store.questions import LETTERS, NO, YES, QuestionType

_CHANGES_FOR_EACH_UNCHANGED = 3
_QUESTIONS_FOR_EACH_REPEAT = 6


def balanced(candidates: Iterable[Candidate], per_window: int, earlier: Mapping[str, int]) -> list[Candidate]:
    """Those in `earlier` go first, by their number there, so that a few new verdicts replace few questions."""
    groups: dict[Hashable, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in sorted(candidates, key=lambda found: found.id):
        groups[_group_of(candidate)][candidate.answer].append(candidate)
    picker = _Picker(per_window, earlier)
    closed: list[list[list[Candidate]]] = []
    described: list[list[list[Candidate]]] = []
    for _, group in sorted(groups.items(), key=lambda item: digest(item[0])):
        kind = next(iter(group.values()))[0].type
        answers = LETTERS if kind is QuestionType.CHOICE else (YES, NO)
        (described if kind is QuestionType.OPEN else closed).append([group[answer] for answer in answers])
    picker.take(closed)
    for split in sorted({pool[0].window.split for group in described for pool in group if pool}):
        changed, unchanged = (
            [[pool] for group in described if (pool := group[at]) and pool[0].window.split == split]
            for at in (0, 1)
        )
        picker.take(unchanged, most=picker.take(changed) // _CHANGES_FOR_EACH_UNCHANGED)
    return sorted(picker.chosen, key=lambda found: found.id)


def _group_of(candidate: Candidate) -> Hashable:
    split, form = candidate.window.split, candidate.form
    if form == "what":
        return split, form, candidate.options, PLACES[str(candidate.place)].kind
    direction = None if form == "describe" else candidate.direction
    return split, form, candidate.class_name, direction, candidate.place, candidate.options


class _Picker:
    def __init__(self, per_window: int, earlier: Mapping[str, int]) -> None:
        self.chosen: list[Candidate] = []
        self._per_window, self._earlier = per_window, earlier
        self._load: Counter[Hashable] = Counter()

    def take(self, groups: Sequence[Sequence[list[Candidate]]], most: int | None = None) -> int:
        """Groups take turns until none can fill another round. Returns how many rounds were taken."""
        rounds = 0
        for earlier_only in (True, False):
            live = list(groups)
            while live:
                waiting, live = live, []
                for pools in waiting:
                    if rounds != most and self._round(pools, earlier_only):
                        rounds += 1
                        live.append(pools)
        return rounds

    def _round(self, pools: Sequence[list[Candidate]], earlier_only: bool) -> bool:
        picks: list[Candidate] = []
        for pool in pools:
            best = min(filter(self._is_free, pool), key=self._rank, default=None)
            if best is None or (earlier_only and best.id not in self._earlier):
                self._load.subtract(key for pick in picks for key in (_slot(pick), pick.point))
                return False
            picks.append(best)
            self._load.update((_slot(best), best.point))
        for pool, pick in zip(pools, picks, strict=True):
            pool.remove(pick)
        self.chosen += picks
        return True

    def _is_free(self, candidate: Candidate) -> bool:
        repeats = max(1, self._per_window // _QUESTIONS_FOR_EACH_REPEAT)
        return self._load[_slot(candidate)] < self._per_window and self._load[candidate.point] < repeats

    def _rank(self, candidate: Candidate) -> tuple[int, bool, int]:
        return -self._earlier.get(candidate.id, 0), candidate.easy, self._load[_slot(candidate)]


def _slot(candidate: Candidate) -> Hashable:
    return candidate.window.pair.id, candidate.window.box.x, candidate.window.box.y, candidate.type
