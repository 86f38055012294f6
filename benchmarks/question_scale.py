"""The processor time and peak memory of `changeboard questions`, on generated projects of growing size.

Each pair is one window with six accepted regions. The second run of each size has the first one's questions to keep.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

from changeboard.files import digest, file_digest
from changeboard.project.workspace import Workspace
from changeboard.store import pairs, questions, regions
from changeboard.types.geometry import Box, Footprint
from changeboard.types.pairs import DATES
from changeboard.types.regions import Direction, Origin, Proposal

_SIDE, _EACH_PAIR = 512, 6
_SPLITS = ("train",) * 5 + ("val", "test")
_CHANGES = [("building", Direction.APPEARED)] * 5 + [
    ("building", Direction.DISAPPEARED),
    ("tree", Direction.DISAPPEARED),
    ("road", Direction.APPEARED),
]


def generated(root: Path, count: int) -> Workspace:
    workspace, chance = Workspace.create(root), random.Random(0)
    db = workspace.db
    workspace.imagery.mkdir(exist_ok=True)
    images = [workspace.imagery / f"{date}.png" for date in DATES]
    for shade, image in enumerate(images):
        Image.new("RGB", (_SIDE, _SIDE), (90, 110 + 30 * shade, 80)).save(image)
    fingerprint = digest(*map(file_digest, images))
    with db.transaction():
        for number in range(count):
            for image in images:
                shutil.copy(image, image.with_stem(f"{number}_{image.stem}"))
            pair_id = db.insert(
                "imagery",
                name=str(number),
                source_name=str(number),
                fingerprint=fingerprint,
                width=_SIDE,
                height=_SIDE,
                split=chance.choice(_SPLITS),
                before_path=f"imagery/{number}_before.png",
                after_path=f"imagery/{number}_after.png",
                proposal_key="generated",
                imported_at=0,
            )
            pair = pairs.get(db, pair_id)
            for _ in range(_EACH_PAIR):
                box = Box(chance.randrange(_SIDE - 30), chance.randrange(_SIDE - 30), 30, 30)
                regions.add(
                    db, pair, Proposal(*chance.choice(_CHANGES), Footprint.filling(box)), Origin.MACHINE
                )
        db.execute("UPDATE standings SET screen = 'passed', judged = 'accepted'")
        # As an import leaves them. It would find that the pairs share pixels.
        db.execute("UPDATE imagery SET split_fixed = 1")
    workspace.changed(pairs.scenes(db))
    return workspace


def measured(workspace: Workspace) -> tuple[float, float]:
    """Seconds of processor time, and megabytes."""
    command = [sys.executable, "-m", "changeboard", "questions", "-w", str(workspace.root)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the workspaces, outside the checkout")
    parser.add_argument("--pairs", type=int, nargs="+", default=[500, 2000, 20_000])
    given = parser.parse_args()
    for count in given.pairs:
        shutil.rmtree(root := given.work / f"questions_{count}", ignore_errors=True)
        workspace = generated(root, count)
        for run in ("first", "second"):
            seconds, megabytes = measured(workspace)
            print(
                f"{count:>6} pairs, {run:6} run: {len(questions.in_use(workspace.db)):>7} questions, "
                f"{seconds:6.1f} s, {1000 * seconds / count:5.1f} ms a pair, {megabytes:5.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
