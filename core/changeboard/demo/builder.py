"""Build the demo workspace."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from changeboard.demo.layout import AFTER, BEFORE, BOTH, Suburb, lay_out
from changeboard.demo.painter import Painter
from changeboard.demo.patches import write_patches
from changeboard.errors import WorkspaceError
from changeboard.files import replacing
from changeboard.imagery.components import components
from changeboard.ingest.pairing import Pairing
from changeboard.ingest.scanning import scan
from changeboard.landcover.chessboard.building import BuildOptions, build
from changeboard.landcover.chessboard.dataset import dataset_names
from changeboard.progress import Progress, silent
from changeboard.project.api import Project
from changeboard.project.pairs.importing import import_pairs
from changeboard.project.review.voting import cast
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.workspace import Workspace
from changeboard.settings import JudgeSettings, QuestionSettings, Settings
from changeboard.store import pairs, regions, votes
from changeboard.types.geometry import Footprint, Mask
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction, Origin, Proposal, Source
from changeboard.types.votes import Answer, Vote

SEEDS = (5, 3, 8, 11)
# One scene has only a few changes of each class.
DEMO_SETTINGS = Settings(judge=JudgeSettings(min_examples=3), questions=QuestionSettings(window=256))
_ANNOTATOR = "known changes"
_MIN_EXAMPLE_AREA = 200
_PIECE = 64


def build_demo(root: Path, progress: Progress = silent) -> Workspace:
    """Running it again changes nothing that is there, votes included."""
    workspace = Workspace.create(root, DEMO_SETTINGS)
    scenes = pairs.scenes(workspace.db)
    if scenes and not any(pair.synthetic for pair in scenes):
        raise WorkspaceError(f"{root} holds real pairs. Give the demo a folder of its own with -w.")
    suburbs = [lay_out(seed) for seed in SEEDS]
    for number, suburb in enumerate(suburbs, start=1):
        progress("Painting synthetic scenes", number - 1, len(suburbs))
        write_scene(suburb, workspace.root / "imagery", f"synthetic_{number}")
    *teaching, held_out = scan(workspace.imagery, "train").pairs
    import_pairs(
        workspace,
        Pairing([*teaching, replace(held_out, split="test")], []),
        synthetic=True,
    )
    _seed_gallery(workspace, suburbs[0])
    if "synthetic" not in dataset_names(workspace.root):
        write_patches(workspace.root / "patches")
        build(
            workspace.root, "synthetic", [workspace.root / "patches"], BuildOptions(synthetic=True), progress
        )
    Pipeline(Project(workspace)).run(progress)
    return workspace


def write_scene(suburb: Suburb, folder: Path, name: str) -> None:
    """Both dates and the mask of changed buildings, in LEVIR-CD's layout."""
    paths = [folder / part / f"{name}.png" for part in ("A", "B", "label")]
    if all(path.exists() for path in paths):
        return
    changed = cover(suburb, "building", BEFORE) | cover(suburb, "building", AFTER)
    pictures = [*(Painter(suburb, date).paint() for date in DATES), changed.astype(np.uint8) * 255]
    for path, pixels in zip(paths, pictures, strict=True):
        with replacing(path) as partial:
            Image.fromarray(pixels).save(partial)


def _seed_gallery(workspace: Workspace, suburb: Suburb) -> None:
    """The first scene's known changes are accepted, and its unchanged things and driveways are rejected.

    They are stored as superseded, so the pipeline's own regions there inherit their verdicts.
    """
    db = workspace.db
    pair = next(pair for pair in pairs.scenes(db) if pair.synthetic)
    with db.transaction():
        for number, (proposal, answer) in enumerate(_known_answers(suburb)):
            if not votes.find(db, event_id := f"demo-{number}"):
                region_id = regions.add(db, pair, proposal, Origin.KNOWN)
                regions.set_current(db, [region_id], False)
                cast(workspace, Vote(event_id, region_id, _ANNOTATOR, answer, Source.SIMULATED))


def _known_answers(suburb: Suburb) -> Iterator[tuple[Proposal, Answer]]:
    for kind in ("building", "tree", "swimming pool", "road"):
        for dates, direction in ((AFTER, Direction.APPEARED), (BEFORE, Direction.DISAPPEARED)):
            for footprint in _objects(suburb, kind, dates):
                yield Proposal(kind, direction, footprint), Answer.ACCEPT
        for footprint in _objects(suburb, kind, BOTH)[:14]:
            yield Proposal(kind, Direction.APPEARED, footprint), Answer.REJECT
    for footprint in components(
        cover(suburb, "driveway", AFTER) & ~cover(suburb, "building", AFTER), min_area=100
    )[:10]:
        yield Proposal("building", Direction.APPEARED, footprint), Answer.REJECT


def _objects(suburb: Suburb, kind: str, dates: tuple[str, ...]) -> list[Footprint]:
    covered = cover(suburb, kind, dates)
    if kind in ("road", "tree"):  # one road and one wood give several examples each
        covered[::_PIECE] = covered[:, ::_PIECE] = False
    return components(covered, min_area=_MIN_EXAMPLE_AREA)


def cover(suburb: Suburb, kind: str, dates: tuple[str, ...]) -> Mask:
    things = [thing for thing in suburb.things if thing.kind == kind and thing.dates == dates]
    return Painter(suburb, dates[-1]).footprint(things)
