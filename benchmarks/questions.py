"""Hold the building questions against the reference masks, and try a text-only guesser on them.

It needs the workspaces that benchmarks.learning leaves in WORK/levir-cd; give that as its work folder.
 A place holds a change if 30 px of the mask lie in
its narrow reading.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from benchmarks.common import adjust, fork, parser, run
from changeboard.datasets.questions.places import PLACES, WHOLE, readings
from changeboard.datasets.questions.shortcuts import shortcuts
from changeboard.ingest.pairing import Pairing
from changeboard.language.grid import MIN_CELL_PIXELS
from changeboard.project.api import Project
from changeboard.project.datasets.questions import Questions
from changeboard.project.pairs.references import reference_of
from changeboard.project.pairs.service import Pairs
from changeboard.project.workspace import Workspace
from changeboard.store import pairs
from changeboard.types.pairs import PairFiles
from changeboard.types.questions import LETTERS, YES, Question, QuestionType

SWAPPED_PAIRS = 6
_PLACE_OF = {
    words.capitalize(): name
    for name, found in PLACES.items()
    for words in (found.by_compass, found.on_screen)
}


def marks(
    workspace: Workspace, asked: Sequence[Question], split: str, true_way: str
) -> dict[str, list[bool]]:
    """The masks have no direction, and nearly all of their buildings are new, so only `true_way` is scored."""
    reference = cache(lambda pair_id: reference_of(pairs.get(workspace.db, pair_id)))

    def holds(question: Question, place: str) -> bool:
        narrow, _ = readings(place, question.window.width, question.window.height)
        return bool((reference(question.pair_id)[question.window.slices] & narrow).sum() >= MIN_CELL_PIXELS)

    found = defaultdict(list)
    for question in asked:
        if (question.split, question.class_name, question.direction) != (split, "building", true_way):
            continue
        if question.type is QuestionType.YES_NO and question.place in PLACES:
            found[question.answer].append(holds(question, question.place) == (question.answer == YES))
        elif question.type is QuestionType.CHOICE and question.place is None:
            true = [
                holds(question, _PLACE_OF[o]) if o in _PLACE_OF else not holds(question, WHOLE)
                for o in question.options
            ]
            found["multiple choice"].append(true == [letter == question.answer for letter in LETTERS])
    return {**found, "all": [mark for part in found.values() for mark in part]}


def show(label: str, found: dict[str, list[bool]]) -> None:
    parts = (
        f"{name} {sum(part)}/{len(part)} ({sum(part) / len(part):.1%})"
        for name, part in sorted(found.items())
    )
    print(label, *parts, sep="  ", flush=True)


def with_swapped_pairs(workspace: Workspace, split: str) -> list[Question]:
    """The questions on some pairs that are imported again with their dates exchanged."""
    originals = pairs.scenes(workspace.db, split)[:SWAPPED_PAIRS]
    files = [
        PairFiles(f"swapped_{pair.name}", split, pair.after, pair.before, pair.reference)
        for pair in originals
    ]
    Pairs(Project(workspace)).add(Pairing(files, []))
    swapped = pairs.scenes(workspace.db)[-len(files) :]
    run(workspace, swapped)
    return [
        question
        for question in Questions(Project(workspace)).make().questions
        if question.pair_id >= swapped[0].id
    ]


def main() -> None:
    given = parser(__doc__).parse_args()
    for root in sorted(given.work.glob("taught_*")):
        workspace = fork(Workspace(root), "questions")
        asked = Questions(Project(workspace)).make().questions
        for split in ("train", "test"):
            show(f"{root.name}, {split}", marks(workspace, asked, split, "appeared"))
    print(len(asked), "questions", shortcuts(asked), flush=True)
    swapped = with_swapped_pairs(workspace, "test")
    show("dates swapped", marks(workspace, swapped, "test", "disappeared"))
    print(
        "yes, by direction:",
        Counter(str(question.direction) for question in swapped if question.answer == YES),
    )
    workspace = fork(Workspace(root), "questions")
    adjust(workspace, "questions", window=160, per_window=100)
    for kind, result in shortcuts(Questions(Project(workspace)).make().questions).items():
        print(kind, result)


if __name__ == "__main__":
    main()
