"""The default segmenter's roads, water and vegetation on the Dubai aerial set and the EPFL road set."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import parser, row
from changeboard.imagery.raster import RasterFile
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.types.geometry import Mask

OURS = {
    "building": ["building"],
    "road": ["road"],
    "water": ["water", "swimming pool"],
    "vegetation": ["tree", "grass", "shrubs", "farmland"],
}
DUBAI = {"building": 0x3C1098, "road": 0x6EC1E4, "water": 0xE2A929, "vegetation": 0xFEDD3A, "land": 0x8429F6}


def samples(data: Path) -> Iterator[tuple[str, Path, dict[str, Mask], Mask]]:
    """The set's name, an image, its class masks, and the pixels that are labelled."""
    for path in sorted((data / "epfl-roads" / "images").glob("*.png")):
        road = np.asarray(Image.open(path.parents[1] / "groundtruth" / path.name).convert("L")) >= 128
        yield "EPFL", path, {"road": road}, np.ones_like(road)
    for path in sorted((data / "dubai-aerial").glob("*/images/*.jpg")):
        colours = np.asarray(Image.open(path.parents[1] / "masks" / f"{path.stem}.png").convert("RGB"))
        codes = colours @ np.array([1 << 16, 1 << 8, 1])
        yield (
            "Dubai",
            path,
            {name: codes == DUBAI[name] for name in OURS},
            np.isin(codes, list(DUBAI.values())),
        )


def main() -> None:
    described = parser(__doc__)
    described.add_argument("--every", type=int, default=1, help="use only every nth image")
    arguments = described.parse_args()
    workspace = Workspace.create(arguments.work)
    segmenter, names = Models(workspace).networks.segmenter, workspace.taxonomy.names
    counts: dict[str, Counter[str]] = {}
    for source, path, truths, labelled in islice(samples(arguments.data), 0, None, arguments.every):
        labels = segmenter.segment(RasterFile(path).read(), None).labels()
        for name, truth in truths.items():
            ours = np.isin(labels, [names.index(each) for each in OURS[name]]) & labelled
            sums = {
                "both": (ours & truth).sum(),
                "ours": ours.sum(),
                "truth": truth.sum(),
                "all": labelled.sum(),
            }
            counts.setdefault(f"{source} {name}", Counter()).update(sums)
    for label, count in counts.items():
        figures = {
            "iou": count["both"] / (count["ours"] + count["truth"] - count["both"]),
            "precision": count["both"] / max(count["ours"], 1),
            "recall": count["both"] / count["truth"],
            "share_of_pixels": count["truth"] / count["all"],
        }
        row(label, figures)


if __name__ == "__main__":
    main()
