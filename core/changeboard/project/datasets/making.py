"""Make the project's questions, and notice when verdicts have overtaken them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from changeboard.datasets.questions.balance import balanced
from changeboard.datasets.questions.candidates import Candidate, CandidateMaker
from changeboard.datasets.questions.facts import Facts
from changeboard.datasets.questions.windows import windows_of
from changeboard.datasets.questions.wording import Writer
from changeboard.progress import Progress, silent
from changeboard.project.datasets.contents import Contents
from changeboard.project.pairs.splits import fix_splits
from changeboard.project.workspace import Workspace
from changeboard.store import pairs, questions, summary
from changeboard.types.pairs import DATES, Pair
from changeboard.types.questions import DROPPED, Basis, Question

_LEAST_VALID = 0.9


def make(workspace: Workspace, progress: Progress = silent) -> list[Question]:
    """Store a balanced set. Questions that still hold keep their id, wording and review."""
    fix_splits(workspace, progress)
    keys = pair_keys(workspace)
    questions.replace_all(workspace.db, _compose(Contents(workspace), progress), keys)
    return stored(workspace)


def stored(workspace: Workspace) -> list[Question]:
    return [found for found in questions.in_use(workspace.db) if found.review != DROPPED]


def of_snapshot(contents: Contents, progress: Progress = silent) -> list[Question]:
    """Questions on a frozen set of regions. They are not stored, but take over reviews and rewordings."""
    known = {found.id: found for found in questions.with_history(contents.workspace.db)}
    return [
        replace(made, text=old.text, answer=old.answer, writer=old.writer, review=old.review)
        if (old := known.get(made.id))
        else made
        for made in _compose(contents, progress)
    ]


def moved_pairs(workspace: Workspace) -> dict[int, str]:
    """The present keys of the pairs in which something has changed since their questions were checked."""
    checked = questions.checked_keys(workspace.db)
    keys = pair_keys(workspace) if checked else {}
    return {at: key for at, key in keys.items() if checked.get(at, key) != key}


def mark_stale(workspace: Workspace, moved: dict[int, str]) -> int:
    """Mark these pairs' questions whose answer, cells or basis no longer follow; returns how many are stale."""
    db = workspace.db
    if moved:
        contents = Contents(workspace)
        asker = _asker(contents)
        for pair in (pairs.get(db, pair_id) for pair_id in moved):
            possible = () if pair.removed else _candidates(contents, asker, pair)
            now = {(found.id, found.fact.cells, found.fact.basis, found.window.split) for found in possible}
            stale = [
                q.id for q in questions.in_use(db, pair.id) if (q.id, q.cells, q.basis, q.split) not in now
            ]
            questions.mark_stale(db, pair.id, moved[pair.id], stale)
    return questions.stale_count(db)


def unasked_pairs(workspace: Workspace) -> int:
    """How many were processed since the questions were made."""
    asked = questions.checked_keys(workspace.db)
    processed = (pair["id"] for pair in pairs.progress(workspace.db) if pair["proposal_key"])
    return sum(pair_id not in asked for pair_id in processed) if asked else 0


def pair_keys(workspace: Workspace) -> dict[int, str]:
    return questions.pair_keys(workspace.db, workspace.settings.questions.model_dump())


def why_none(workspace: Workspace) -> str:
    if not summary.accepted_changes(workspace.db):
        return (
            "There are no questions, because no region is accepted. Run `changeboard run`, and review some."
        )
    if workspace.settings.questions.people_only:
        return "There are no questions that rest on people alone. Mark some windows as fully checked, under Dataset."
    return (
        "There are no questions: each yes needs a no of the same split, from a window in which nothing waits. "
        "Review more regions, import more pairs, or lower questions.window."
    )


def _compose(contents: Contents, progress: Progress) -> list[Question]:
    workspace, asker = contents.workspace, _asker(contents)
    db, settings = workspace.db, workspace.settings.questions
    history = questions.with_history(db)
    dropped = {found.id for found in history if found.review == DROPPED}
    north_up: dict[int, bool] = {}

    def candidates() -> Iterator[Candidate]:
        for done, pair in enumerate(contents.pairs):
            progress("Asking", done, len(contents.pairs))
            found = list(_candidates(contents, asker, pair))
            barred = {candidate.point for candidate in found if candidate.id in dropped}
            north_up[pair.id] = _north_up(workspace, pair)  # while its image is open
            yield from (one for one in found if not barred or one.point not in barred)

    earlier = {q.id: 1 for q in questions.in_use(db)} | {q.id: 3 if q.review else 2 for q in history}
    writer = Writer(workspace)
    return [
        writer.write(found, north_up=north_up[found.window.pair.id])
        for found in balanced(candidates(), settings.per_window, earlier)
    ]


def _asker(contents: Contents) -> CandidateMaker:
    workspace, snapshot = contents.workspace, contents.snapshot
    counts = Counter(summary.accepted_changes(workspace.db, snapshot.id if snapshot else None))
    changes = sorted(counts, key=lambda change: (-counts[change], change))
    return CandidateMaker(changes, workspace.taxonomy.target_names, workspace.settings.questions.seed)


def _candidates(contents: Contents, asker: CandidateMaker, pair: Pair) -> Iterator[Candidate]:
    workspace, found = contents.workspace, contents.with_dropped(pair)
    settings, checks = workspace.settings.questions, questions.checks(workspace.db, pair.id)
    doubts = questions.doubts(workspace.db, pair.id)
    for window in windows_of(pair, settings):
        if min(workspace.image(pair, date).valid_share(window.box) for date in DATES) < _LEAST_VALID:
            continue
        checked = {
            name: last for (box, name), last in checks.items() if box.intersection(window.box) == window.box
        }
        doubted = {name for box, name in doubts if box.intersection(window.box)}
        for candidate in asker.ask(Facts(window, found, checked, doubted)):
            if candidate.fact.basis is Basis.PERSON or not settings.people_only:
                yield candidate


def _north_up(workspace: Workspace, pair: Pair) -> bool:
    """Imagery without coordinates is taken to have north at the top."""
    placed = workspace.image(pair, "before").georeference
    if placed is None:
        return True
    east, skew, _, _, north, _ = placed.transform
    return east > 0 > north and abs(skew) < 0.1 * east
