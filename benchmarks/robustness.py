"""What taught workspaces make of things that are no change. Run through benchmarks.learning."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from scipy.stats import beta

from benchmarks.common import described, fork, run
from changeboard import Project
from changeboard.detect.regions import BOTH_WAYS
from changeboard.detect.screening import screen
from changeboard.judge.best_of_n import Case, Hypothesis, rule, with_hypotheses
from changeboard.judge.example import Place
from changeboard.judge.gallery_judge import GalleryJudge
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.pairs.references import reference_of
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import pairs, regions
from changeboard.types.geometry import Box, Footprint, Pixels
from changeboard.types.pairs import Pair
from changeboard.types.regions import ACCEPTED, State

BOXES, SIDE = 1500, 64
SHIFTED_PAIRS, SWAPPED_PAIRS = 2, 2


def report(taught: Sequence[Workspace]) -> None:
    for seed, workspace in enumerate(taught):
        accepted = sum(_accepted_boxes(workspace))
        bound = beta.ppf(0.95, accepted + 1, BOXES - accepted)
        print(f"random boxes, seed {seed}: {accepted} of {BOXES} accepted; one-sided 95% bound {bound:.2%}")
        _shifted(fork(workspace, "shifted"))
    _swapped(fork(taught[0], "swapped"))


def _accepted_boxes(workspace: Workspace) -> Iterator[bool]:
    """Each box is proposed in both directions, and counts if either is accepted."""
    random, scenes = np.random.default_rng(0), pairs.scenes(workspace.db, "test")
    encoder, gallery, settings = Models(workspace).encoder(), load_gallery(workspace), workspace.settings
    judge = GalleryJudge(settings.judge)
    judge.fit(gallery)

    def is_accepted(case: Case) -> bool:
        if (
            screen(case.scores, "building", case.proposed.direction, settings.screening).outcome
            is State.DISCARDED
        ):
            return False
        case = with_hypotheses(
            case, gallery, workspace.taxonomy.target_names, settings.judge, settings.judge.k
        )
        ruling = rule(list(case.hypotheses), judge.score([case])[0], settings.judge)
        return (
            ruling.outcome == "accepted"
            and ruling.winner is not None
            and ruling.winner.class_name == "building"
        )

    for pair, share in zip(scenes, np.array_split(range(BOXES), len(scenes)), strict=True):
        reference, boxes = reference_of(pair), list[Box]()
        while len(boxes) < len(share):
            x, y = (int(random.integers(length - SIDE)) for length in (pair.bounds.width, pair.bounds.height))
            if not reference[(box := Box(x, y, SIDE, SIDE)).slices].any():
                boxes.append(box)
        footprints = [Footprint.filling(box) for box in boxes]
        for footprint, found in zip(footprints, described(workspace, encoder, pair, footprints), strict=True):
            assert found.embedding is not None and found.scores
            place = Place.of(pair, footprint)
            yield any(
                is_accepted(
                    Case(
                        place,
                        Hypothesis("building", way),
                        found.embedding,
                        found.scores,
                        0,
                        lambda side: [],
                        colours=found.colours,
                    )
                )
                for way in BOTH_WAYS
            )


def _shifted(workspace: Workspace) -> None:
    made = []
    for pair in pairs.scenes(workspace.db, "test")[:SHIFTED_PAIRS]:
        image = workspace.image(pair, "after").read().pixels
        moved = np.pad(image, ((2, 0), (2, 0), (0, 0)), mode="edge")[:-2, :-2]
        recoloured = (255 * (moved / 255) ** 0.85 * (1.1, 1.0, 0.85)).clip(0, 255).astype(np.uint8)
        made.append(_add_and_run(workspace, f"shifted_{pair.name}", image, recoloured))
    found = [region for pair in made for region in regions.current(workspace.db, pair_id=pair.id)]
    accepted = sum(region.state in ACCEPTED for region in found)
    print(
        f"  {len(made)} shifted and recoloured pairs: {len(found)} regions proposed, {accepted} accepted",
        flush=True,
    )


def _swapped(workspace: Workspace) -> None:
    matched = total = 0
    for pair in pairs.scenes(workspace.db, "test")[:SWAPPED_PAIRS]:
        # Both are new, since a student treats a pair that has regions differently.
        images = [workspace.image(pair, date).read().pixels[::-1] for date in ("before", "after")]
        plain = _add_and_run(workspace, f"plain_{pair.name}", *images)
        swapped = _add_and_run(workspace, f"swapped_{pair.name}", *images[::-1])
        expected, found = (
            {
                (
                    r.final_class,
                    r.final_direction.opposite if turn else r.final_direction,
                    r.state,
                    r.footprint.box,
                )
                for r in regions.current(workspace.db, pair_id=each.id)
            }
            for each, turn in ((plain, True), (swapped, False))
        )
        matched, total = matched + len(expected & found), total + len(expected | found)
    print(
        f"{SWAPPED_PAIRS} swapped pairs: {matched} of {total} regions have the same box and state, reversed"
    )


def _add_and_run(workspace: Workspace, name: str, before: Pixels, after: Pixels) -> Pair:
    folder = workspace.root / name
    folder.mkdir()
    for date, pixels in (("before", before), ("after", after)):
        Image.fromarray(pixels).save(folder / f"{name}_{date}.png")
    Project(workspace).add(folder, split="test", progress=False)
    pair = pairs.scenes(workspace.db)[-1]
    run(workspace, [pair])
    return pair
