"""Build the demo workspace."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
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
from changeboard.landcover.chessboard.building import BuildOptions
from changeboard.progress import Progress, silent
from changeboard.project.api import Project
from changeboard.project.datasets.questions import Questions
from changeboard.project.landcover import LandCover
from changeboard.project.pairs.service import Pairs
from changeboard.project.review.simulation import Simulation
from changeboard.project.runs.pipeline import Pipeline
from changeboard.project.status import Status
from changeboard.types.geometry import Footprint, Mask
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction, Proposal
from changeboard.types.votes import Answer

_SEEDS = {"synthetic_1": 5, "synthetic_2": 3, "synthetic_3": 8, "synthetic_4": 11}
_ERROR_RATES = {"simulated A": 0.02, "simulated B": 0.05, "simulated C": 0.12}
_MIN_EXAMPLE_AREA, _PIECE = 200, 64


def build_demo(root: Path, progress: Progress = silent) -> Project:
    """Running it again changes nothing that is there, votes included."""
    project = build_scenes(root, progress)

    @cache
    def truth(pair_name: str, class_name: str, direction: Direction) -> Mask:
        return cover(
            lay_out(_SEEDS[pair_name]), class_name, BEFORE if direction is Direction.DISAPPEARED else AFTER
        )

    Simulation(project).add_team(truth, _ERROR_RATES)
    Questions(project).make(progress=progress)
    return project


def build_scenes(root: Path, progress: Progress = silent) -> Project:
    """The demo before its simulated team: processed scenes, a first gallery and a Chessboard dataset."""
    project = Project.open(root, create=True)
    status, imagery = Status(project).report(), project.path / "imagery"
    if status.pairs and not status.synthetic_pairs:
        raise WorkspaceError(f"{root} holds real pairs. Give the demo a folder of its own with -w.")
    if not status.pairs:  # one scene has only a few changes of each class
        project.configure(judge={"min_examples": 3}, questions={"window": 256})
    for done, (name, seed) in enumerate(_SEEDS.items()):
        progress("Painting synthetic scenes", done, len(_SEEDS))
        write_scene(lay_out(seed), imagery, name)
    *teaching, held_out = (found for found in scan(imagery, "train").pairs if found.name in _SEEDS)
    Pairs(project).add(Pairing([*teaching, replace(held_out, split="test")], []), synthetic=True)
    Simulation(project).add_known(teaching[0].name, _known_answers(lay_out(_SEEDS[teaching[0].name])))
    if "synthetic" not in LandCover(project).dataset_names():
        write_patches(patches := project.path / "patches")
        LandCover(project).build("synthetic", [patches], BuildOptions(synthetic=True), progress)
    Pipeline(project).run(progress)
    return project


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


def _known_answers(suburb: Suburb) -> Iterator[tuple[Proposal, Answer]]:
    """A scene's changes are accepted, and its unchanged things and driveways are rejected."""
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
