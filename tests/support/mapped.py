"""Pairs with class maps, so that a run finds known regions."""

import numpy as np

from tests.support.building import configure, save, save_tiff
from tests.support.scenery import BEFORE, SIDE, UTM, banded

TAXONOMY = '[[class]]\nname = "building"\nmap_values = [1]\n[[class]]\nname = "road"\nmap_values = [2]\n'


def use_class_maps(workspace):
    (workspace.root / "taxonomy.toml").write_text(TAXONOMY)
    configure(workspace, '[segmenter]\nkind = "class_maps"\n[questions]\nwindow = 128')


def write_pairs(folder, count=3):
    """16-bit and georeferenced, so that import converts them. Each has two new buildings."""
    for number in range(count):
        built = np.zeros((SIDE, SIDE), np.uint8)
        built[10:34, 10 + 40 * number :][:, :24] = built[220:244, 220:244] = 1
        ground = np.roll(BEFORE, 17 * number, 0)
        for part, pixels in (("A", ground), ("B", np.where(built[..., None], 240, ground))):
            save_tiff(folder / part / f"{number}.tif", banded(pixels).astype(np.uint16) * 257, **UTM)
        save(folder / "A_map" / f"{number}.png", built * 0)
        save(folder / "B_map" / f"{number}.png", built)
    return folder


def without_encoders(patch):
    """Stands in for the two encoders; `patch` is setattr, or a monkeypatch's."""
    from changeboard.detect.encoding import PretrainedEncoder

    def score(self, image, footprints, classes):
        bright = [image.pixels[found.box.slices].mean() > 200 for found in footprints]
        return np.array(
            [[0.9 if is_new and at == 0 else 0.1 for at in range(len(classes))] for is_new in bright]
        )

    patch(
        PretrainedEncoder, "embed", lambda self, image, footprints: np.ones((len(footprints), 4), np.float32)
    )
    patch(PretrainedEncoder, "score", score)
