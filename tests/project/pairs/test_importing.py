import numpy as np
import pytest
from rasterio.transform import Affine

from changeboard.errors import ImageryError
from changeboard.ingest.scanning import scan
from changeboard.project.pairs.service import Pairs
from changeboard.store import pairs
from tests.support.building import noise, save, save_tiff


def write(folder, *names):
    for name in names:
        save(folder / name, noise(32))
    return folder


def listed(workspace):
    return [(pair.name, pair.split) for pair in pairs.scenes(workspace.db)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["A/x.png", "B/x.jpg", "A/._x.png"], [("x", "train")]),
        (["Validation/a/x.png", "Validation/b/X.PNG"], [("x", "val")]),
        (["é 1_before.png", "é 1_AFTER.tif"], [("é 1", "train")]),
        (["val/A/p10.png", "val/B/p10.png", "val/A/p2.png", "val/B/p2.png"], [("p2", "val"), ("p10", "val")]),
        (
            ["train/A/1.png", "train/B/1.png", "test/A/1.png", "test/B/1.png"],
            [("1", "test"), ("train_1", "train")],
        ),
    ],
)
def test_layouts_pair_by_name_and_a_second_import_adds_nothing(project, workspace, tmp_path, names, expected):
    folder = write(tmp_path / "in", *names)
    assert Pairs(project).add(folder).problems == []
    again = Pairs(project).add(folder)
    assert (again.added, again.already_there) == (0, len(expected))
    assert listed(workspace) == expected


def test_each_bad_file_is_named_and_the_rest_come_in(project, workspace, tmp_path):
    folder = write(tmp_path / "in", "A/good.png", "B/good.png", "A/alone.png", "A/broken.png", "A/small.png")
    write(folder, "A/twice.png", "A/twice.jpg", "B/twice.png")
    (folder / "B" / "broken.png").write_text("not an image")
    save(folder / "B" / "small.png", noise(16))
    save(folder / "label" / "good.png", noise(16))
    report = Pairs(project).add(folder)
    assert listed(workspace) == [("good", "train")]
    problems = "\n".join(map(str, report.problems))
    for said in (
        "alone.png has no after",
        "broken.png is damaged",
        "small.png is 16 x 16",
        "twice.png are both",
        "good.png is 16 x 16",
    ):
        assert said in problems


def test_a_later_import_adds_the_mask_and_split_and_follows_moved_files(project, workspace, tmp_path):
    Pairs(project).add(write(tmp_path / "in", "A/x.png", "B/x.png"))
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    save(moved / "label" / "x.png", np.zeros((32, 32), np.uint8))
    Pairs(project).add(moved, split="Test")
    [pair] = pairs.scenes(workspace.db)
    assert (pair.split, pair.before, pair.reference) == ("test", moved / "A/x.png", moved / "label/x.png")


def test_images_of_different_ground_are_not_paired(project, workspace, tmp_path):
    for date, east in (("before", 0), ("after", 50)):
        save_tiff(
            tmp_path / "in" / f"x_{date}.tif",
            np.ones((3, 8, 8), np.uint8),
            crs="EPSG:32631",
            transform=Affine(1, 0, east, 0, -1, 9),
        )
    assert "overlap by less than" in str(*Pairs(project).add(tmp_path / "in").problems)


def test_a_folder_without_pairs_says_what_it_should_hold(tmp_path):
    with pytest.raises(ImageryError, match="folders A/ and B/"):
        scan(tmp_path)
