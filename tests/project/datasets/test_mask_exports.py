import numpy as np
import pytest
import rasterio
from PIL import Image

from changeboard.store import pairs
from changeboard.types.votes import Answer
from tests.support.building import add_pair, noise, vote
from tests.support.towns import CHANGES, empty_pair, place


@pytest.fixture
def export(workspace, cli, tmp_path):
    def run(*options):
        result = cli("export", "masks", tmp_path / "out", "--overwrite", *options, "-w", workspace.root)
        return result.err if result.code else np.asarray(Image.open(tmp_path / "out" / "scene.png"))

    return run


@pytest.mark.parametrize("answer", [None, Answer.UNSURE, Answer.BAD_IMAGERY])
def test_an_undecided_region_does_not_leave_as_no_change(answer, workspace, export, tmp_path):
    pair = empty_pair(workspace, "scene")
    place(workspace, pair, 0, 0)
    place(workspace, pair, 200, 200, CHANGES[2], None)
    undecided = place(workspace, pair, 100, 100, answer=answer)
    assert "scene has regions that wait" in export()
    assert not (tmp_path / "out").exists()

    assert [export("--stage", "accepted")[at, at] for at in (0, 100, 200)] == [255, 0, 0]
    assert [export("--stage", "proposed")[at, at] for at in (0, 100, 200)] == [255, 255, 0]
    assert [export("--unknown", 127)[at, at] for at in (0, 100, 200)] == [255, 127, 0]
    with rasterio.open(tmp_path / "out" / "scene.png") as mask:
        assert np.count_nonzero(mask.read_masks(1) == 0) == 16 * 16

    vote(workspace, undecided, Answer.REJECT)
    assert np.count_nonzero(export()) == np.count_nonzero(export() == 255) == 16 * 16


def test_nodata_does_not_leave_as_no_change(workspace, export):
    alpha = np.full((256, 256, 1), 255, np.uint8)
    alpha[:, :40] = 0
    pair = add_pair(workspace, "scene", A=np.concatenate([noise(), alpha], axis=2))
    pairs.set_proposal_key(workspace.db, pair.id, "set by a test")
    assert "pixels without imagery" in export()
    assert ((export("--unknown", 127) == 127) == (alpha[..., 0] == 0)).all()
