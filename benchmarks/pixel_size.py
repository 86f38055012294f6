"""Untrained building proposals on the same ground at several pixel sizes, resampled for the models or not.

The data folder holds pairs at 0.5 m in A/, B/ and label/.
"""

import math
import time
from pathlib import Path
from unittest.mock import patch

import shapely
from PIL import Image

from benchmarks.common import parser, row
from changeboard import Project
from changeboard.detect import detector
from changeboard.project.runs.scoring import Scoring

METRES = 0.5


def resized(data: Path, work: Path, metres: float, count: int) -> Path:
    for part in ("A", "B", "label"):
        (folder := work / f"pairs at {metres} m" / part).mkdir(parents=True, exist_ok=True)
        for path in sorted((data / part).iterdir())[:count]:
            image = Image.open(path)
            size = round(image.width * METRES / metres), round(image.height * METRES / metres)
            method = Image.Resampling.NEAREST if part == "label" else Image.Resampling.BICUBIC
            image.resize(size, method).save(folder / f"{path.stem}.png")
    return folder.parent


def buildings(folder: Path, metres: float, label: str) -> list[tuple[str, shapely.Geometry]]:
    """Each with its pair, in metres."""
    project, started = Project.open(folder.with_name(label), create=True), time.process_time()
    project.add(folder, pixel_size=metres, align=False, progress=False)
    project.run(progress=False)
    row(
        f"{label} ({time.process_time() - started:.0f} CPU s)", Scoring(project).score("building")["proposed"]
    )
    found = project.regions(class_name="building")
    return list(zip(found["pair"], found.scale(metres, metres, origin=(0, 0)), strict=True))


def matched(these: list[tuple[str, shapely.Geometry]], others: list[tuple[str, shapely.Geometry]]) -> int:
    return sum(
        any(pair == theirs and (one & other).area >= (one | other).area / 2 for theirs, other in others)
        for pair, one in these
    )


def main() -> None:
    described = parser(__doc__)
    described.add_argument("--metres", nargs="+", type=float, default=[0.25, 1.0])
    described.add_argument("--pairs", type=int, default=10)
    arguments = described.parse_args()
    original = buildings(resized(arguments.data, arguments.work, METRES, arguments.pairs), METRES, "original")
    for metres in arguments.metres:
        folder = resized(arguments.data, arguments.work, metres, arguments.pairs)
        for label, tolerance in (("resampled", detector._SAME_SIZE), ("as it is", math.inf)):
            with patch.object(detector, "_SAME_SIZE", tolerance):
                found = buildings(folder, metres, f"{metres} m, {label}")
            print(
                f"  {matched(original, found)} of the original's {len(original)} have a match, at an IoU of 0.5"
            )


if __name__ == "__main__":
    main()
