"""What the benchmarks share: arguments, workspaces and tables."""

import argparse
import shutil
import statistics
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from changeboard.ingest.scanning import scan
from changeboard.project.pairs.importing import import_pairs
from changeboard.project.review.simulation import simulate
from changeboard.project.runs.judging import judge_by_gallery
from changeboard.project.runs.scoring import Tally, score
from changeboard.project.workspace import Workspace

FIGURES = ("regions", "pixel_f1", "true_regions", "objects_found", "found_alone")


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=Path, help="the data folder")
    made.add_argument(
        "work", type=Path, help="a folder for workspaces and cached features, outside the checkout"
    )
    return made


def workspace_of(folder: Path, root: Path) -> Workspace:
    workspace = Workspace.create(root)
    for problem in import_pairs(workspace, scan(folder)).problems:
        print(problem, file=sys.stderr)
    return workspace


def row(label: str, figures: Mapping[str, float | None] | Tally) -> None:
    if isinstance(figures, Tally):
        figures = {name: figures.figures()[name] for name in FIGURES}
    cells = [
        f"{name} {'-' if value is None else f'{value:.0f}' if value > 20 else f'{value:.3f}'}"
        for name, value in figures.items()
    ]
    print(f"{label:44} {'  '.join(cells)}", flush=True)


def mean_of(tallies: Sequence[Tally]) -> dict[str, float | None]:
    """Each figure's mean over the runs in which it is defined."""
    columns = {
        name: [found for tally in tallies if (found := tally.figures()[name]) is not None] for name in FIGURES
    }
    return {name: statistics.fmean(values) if values else None for name, values in columns.items()}


def fork(base: Workspace, name: str) -> Workspace:
    """A copy of a workspace, beside it, that shares its cached features."""
    root = base.root.with_name(name)
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(base.root, root, ignore=shutil.ignore_patterns("features"))
    (root / "cache" / "features").symlink_to(base.cache / "features")
    return Workspace(root)


def adjust(workspace: Workspace, section: str, **values: object) -> None:
    changed = getattr(workspace.settings, section).model_copy(update=values)
    workspace.settings = workspace.settings.model_copy(update={section: changed})


def give_verdicts(
    workspace: Workspace, count: int, seed: int, *, active: bool = True, error_rate: float = 0
) -> None:
    simulate(
        workspace,
        class_name="building",
        split="train",
        verdicts=count,
        rejudge=lambda: active and judge_by_gallery(workspace),  # random questions do not wait for the judge
        seed=seed,
        active=active,
        error_rate=error_rate,
    )
    judge_by_gallery(workspace)


def accepted_in_test(workspace: Workspace) -> Tally:
    return score(workspace, "building", "test")["accepted"]
