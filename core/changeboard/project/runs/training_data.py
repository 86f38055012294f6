"""The blocks of one training: as labelled windows for the trainer, and as held-back ground for the examination."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from changeboard.detect.detector import Detector, detect, scale_for, seeking
from changeboard.detect.encoding import Description
from changeboard.detect.regions import mean_within
from changeboard.errors import ChangeboardError
from changeboard.imagery.components import components
from changeboard.progress import Progress
from changeboard.project.gallery.teaching import teaching
from changeboard.project.runs.blocks import Block, within
from changeboard.project.runs.proposing import outlines_to_keep
from changeboard.project.runs.training_sets import TrainingSet
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, examples, heads, regions
from changeboard.train.examination import DRAWS, Result, examine, held_back, unexplained, with_confirmed
from changeboard.train.labels import LabelledWindow, Labels, Mark, labels_from_marks
from changeboard.train.schedule import PIXEL_BUDGET
from changeboard.train.trainer import Trainer, TrainingTask
from changeboard.types.geometry import Footprint, Mask
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Origin, Proposal, State

# The untrained detector reads this much of the pairs that have had no run, for directions and as the one to beat.
_UNPROCESSED_PIXELS = 4_000_000
# Larger squares hold too few places, and the examination turns on a handful of objects.
_SQUARES, _HELD_BACK_CHANGE = (128, 64), 0.04
_DESCRIBED_IN_A_BLOCK = 150


class TrainingData:
    def __init__(
        self, workspace: Workspace, sets: Mapping[str, TrainingSet], task: TrainingTask, trainer: Trainer
    ) -> None:
        self._workspace, self._sets, self._task, self._trainer = workspace, sets, task, trainer
        worth: Counter[Block] = Counter()
        for found in sets.values():
            worth.update(found.blocks)
        usable = (block for block in worth if workspace.serves(block.pair, trainer, task.base))
        self.blocks = within(sorted(usable, key=lambda block: (-worth[block], block.lot)), PIXEL_BUDGET)
        unprocessed = (b for b in self.blocks if isinstance(b.pair, Pair) and not b.pair.proposal_key)
        self._detected: dict[Block, list[Proposal] | None] = dict.fromkeys(
            within(unprocessed, _UNPROCESSED_PIXELS)
        )
        in_use = sorted(heads.in_use(workspace.db).values(), key=lambda head: head.id)
        self.earlier_squares = [(s, draw) for head in in_use for s, draw in head.report.get("squares", ())][
            -1:
        ]
        self.squares, self.examinable = self._choose_squares(self.earlier_squares)

    def windows(self, progress: Progress) -> Iterator[LabelledWindow]:
        for done, block in enumerate(self.blocks):
            progress("Gathering what is known", done, len(self.blocks))
            held_out, withheld = self._held_out(block), held_back(block.pair.scene, block.box, *self.squares)
            labels = {name: self._labels(block, name) for name in self._sets}
            if self._is_read(block):
                labels |= {found.name: self._proposed(block, found.name) for found in self._task.imitated}
            window = self._workspace.window(block.pair, block.box, self._trainer).without(held_out)
            shown = {name: found.without(withheld | held_out) for name, found in labels.items()}
            yield LabelledWindow(window, shown, self._described(block)).scaled(
                scale_for(self._trainer, window.metres)
            )

    def examine(self, trained: Detector, progress: Progress) -> dict[str, Result]:
        """By class. One that it only imitates is held against the present proposals, and has an `after` alone."""
        imitated = getattr(trained, "imitates", ())
        results = dict.fromkeys([*self._sets, *imitated], Result())
        classes = seeking(self._workspace.taxonomy.classes, set(results))
        for done, block in enumerate(self.blocks):
            progress("Examining the student", done, len(self.blocks))
            ground = held_back(block.pair.scene, block.box, *self.squares) & ~self._held_out(block)
            if not ground.any() or (present := self._proposals(block)) is None:
                continue
            window = self._workspace.window(block.pair, block.box, trained)
            ground, alone = ground & window.valid, detect(trained, window, classes).proposals
            after, outlines = alone, outlines_to_keep(self._workspace, block.pair, block.box, self._sets)
            if outlines and not self._task.exact:
                after = detect(trained, replace(window, proposed=outlines), classes).proposals
            for name, taught in self._sets.items():
                labels = self._labels(block, name)
                contenders = [[p for p in some if p.class_name == name] for some in (present, after, alone)]
                new = taught.confirms(block, unexplained(contenders[2], labels, ground))
                labels = with_confirmed(labels, [p.footprint for p in new])
                footprints = ([p.footprint for p in some] for some in contenders)
                results[name] += Result(*(examine(f, labels, ground, exact=taught.exact) for f in footprints))
            for name in imitated if self._is_read(block) else ():
                found = [p.footprint for p in alone if p.class_name == name]
                results[name] += Result(
                    after=examine(found, self._proposed(block, name), ground, exact=False)
                )
        return results

    def _choose_squares(self, earlier: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], set[str]]:
        """The side and the draw of the held-back squares, and the classes of whose known changes they hold a fair part.

        Those of the student in use stay, if they can, or it would be examined on ground that it has learned.
        """
        fair: list[tuple[tuple[int, int], set[str]]] = []
        for choices in (earlier, *([(side, draw) for draw in range(DRAWS)] for side in _SQUARES)):
            least = 0 if choices is earlier else _HELD_BACK_CHANGE
            for squares, shares in self._held_back_shares(choices):
                fair.append((squares, {name for name, share in shares.items() if least < share < 0.5}))
                if len(fair[-1][1]) == len(self._sets):
                    return fair[-1]
        if (best := max(fair, key=lambda found: len(found[1])))[1]:
            return best
        raise ChangeboardError(
            "The known changes lie in too few places for some to be held back, so no student could be examined. "
            "Accept some elsewhere, or import more pairs."
        )

    def _held_back_shares(
        self, choices: Sequence[tuple[int, int]]
    ) -> list[tuple[tuple[int, int], dict[str, float]]]:
        """Of each class's known changes, with the most typical squares first. A large change counts by its width."""
        parts, wholes = np.zeros((len(choices), len(self._sets))), np.zeros(len(self._sets))
        for block in self.blocks if choices else ():
            grounds = [held_back(block.pair.scene, block.box, *squares) for squares in choices]
            for column, taught in enumerate(self._sets.values()):
                for change in components(taught.known_changes(block) & ~self._held_out(block)):
                    parts[:, column] += [change.area**0.5 * mean_within(ground, change) for ground in grounds]
                    wholes[column] += change.area**0.5
        shares = parts / np.maximum(wholes, 1)
        order = np.argsort(np.abs(shares - 1 / DRAWS).max(axis=1))
        return [(choices[row], dict(zip(self._sets, shares[row].tolist(), strict=True))) for row in order]

    def _is_read(self, block: Block) -> bool:
        return block in self._detected or (isinstance(block.pair, Pair) and block.pair.base_key is not None)

    def _held_out(self, block: Block) -> Mask:
        return teaching(self._workspace).held_out_in(block.pair, block.box)

    def _labels(self, block: Block, name: str) -> Labels:
        return self._sets[name].labels(block, self._proposed(block, name))

    def _proposed(self, block: Block, name: str) -> Labels:
        marks = [
            (p.footprint, p.direction, Mark.TRUE)
            for p in self._proposals(block) or ()
            if p.class_name == name
        ]
        return labels_from_marks(marks, block.box.relative_to(block.box))

    def _proposals(self, block: Block) -> list[Proposal] | None:
        """What got through the screen there, in the block's pixels. None where nothing has looked."""
        workspace, box = self._workspace, block.box
        if block in self._detected:
            if self._detected[block] is None:
                window, base = workspace.window(block.pair, box, self._task.base), self._task.base
                self._detected[block] = list(detect(base, window, workspace.taxonomy.classes).proposals)
            return self._detected[block]
        if not isinstance(block.pair, Pair) or not block.pair.proposal_key:
            return None
        return [
            Proposal(region.class_name, region.direction, region.footprint.shifted(-box.x, -box.y))
            for region in regions.current(workspace.db, pair_id=block.pair.id)
            if region.origin is Origin.MACHINE and region.screen is not State.DISCARDED
        ]

    def _described(self, block: Block) -> dict[Footprint, Description]:
        db, box, found = self._workspace.db, block.box, dict[Footprint, Description]()
        names, features = self._workspace.taxonomy.names, self._workspace.settings.models.features
        taught = teaching(self._workspace)
        for region in regions.current_or_asked(db, block.pair.id):
            own = region.footprint.box
            if (
                len(found) < _DESCRIBED_IN_A_BLOCK
                and own.intersection(box) == own
                and taught.teaches(block.pair.id, own)
            ):
                vector, screening = (
                    examples.embedding(db, region.id, features),
                    evidence.latest(db, region.id, "screen"),
                )
                if vector is not None and screening and not screening.payload.get("by_detector"):
                    scores = {
                        d: {name: screening.payload["scores"][d].get(name, 0.0) for name in names}
                        for d in DATES
                    }
                    found[region.footprint.shifted(-box.x, -box.y)] = Description(vector, scores)
        return found
