import json

import pytest

from tests.support.building import noise, save


@pytest.fixture
def preview(cli, workspace, tmp_path):
    def listed(text, *files):
        for name in files:
            save(tmp_path / "in" / name, noise(32))
        (tmp_path / "in" / "list.csv").write_text(text, encoding="utf-8")
        result = cli("import", tmp_path / "in" / "list.csv", "--dry-run", "--json", "-w", workspace.root)
        found = json.loads(result.out) if result.out else {"pairs": [], "problems": [result.err]}
        return found["pairs"], " ".join(found["problems"])

    return listed


def rows(*folders):
    return "before,after\n" + "".join(f"{folder}/A/t1.png,{folder}/B/t1.png\n" for folder in folders)


def under(*folders):
    return [f"{folder}/{date}/t1.png" for folder in folders for date in "AB"]


def test_two_missing_paths_never_become_one_file(preview):
    pairs, said = preview(rows("/data/paris", "/data/lyon"), *under("."))
    assert not pairs
    assert "/data/paris/A/t1.png is not there, and A/t1.png could as well be /data/lyon/A/t1.png" in said


def test_a_missing_path_does_not_take_the_file_of_another_row(preview, tmp_path):
    pairs, said = preview(rows(tmp_path / "in", "/data/lyon"), *under("."))
    assert len(pairs) == 1 and "line 3: /data/lyon/A/t1.png is not there" in said


@pytest.mark.parametrize("root", ["/data", "D:\\data"])
def test_a_table_from_another_machine_finds_the_same_tree_here(preview, root):
    pairs, said = preview(rows(root, f"{root}/paris", f"{root}/lyon"), *under(".", "paris", "lyon"))
    assert (len(pairs), said) == (3, "")


def with_columns(header, cells):
    return f"before,after,{header}\nA/t1.png,B/t1.png,{cells}\n", *under("."), "m.png", "other.png"


@pytest.mark.parametrize(
    "header",
    ["Split name,Mask file", "dataset_split,gt_mask", "Usage,Ground truth", "SplitName,change-label-path"],
)
def test_a_split_and_a_mask_are_known_under_other_names(preview, header):
    [pair], said = preview(*with_columns(header, "Test,m.png"))
    assert (pair["split"], pair["mask"], said) == ("test", "in/m.png", "")


@pytest.mark.parametrize("typed", ["test.", "'Test'", "\uff54\uff45\uff53\uff54"])
def test_a_split_is_known_however_it_was_typed(preview, typed):
    [pair], _ = preview(*with_columns("split,mask", f"{typed},m.png"))
    assert pair["split"] == "test"


def test_columns_that_only_sound_like_them_are_named_as_unread(preview):
    header = "set,label,cloud_mask,Split name,mask"
    [pair], said = preview(*with_columns(header, "LEVIR,flood,other.png,test,m.png"))
    assert (pair["split"], pair["mask"]) == ("test", "in/m.png")
    assert "not read: set, label, cloud_mask." in said


@pytest.mark.parametrize(
    ("header", "cells", "complaint"),
    [
        ("is_test", "1", "is_test seems to give the split"),
        ("old split,new split", "train,test", "both old_split and new_split could be the split"),
        ("split,Split", "train,test", "two columns named split"),
        ("Mask file,Mask path", "m.png,other.png", "could be the mask"),
    ],
)
def test_a_split_or_mask_in_doubt_stops_the_import(preview, header, cells, complaint):
    pairs, said = preview(*with_columns(header, cells))
    assert not pairs and complaint in said


def test_rows_without_a_split_are_named(preview):
    pairs, said = preview("before,after,split\nA/t1.png,B/t1.png,test\nB/t1.png,A/t1.png,NA\n", *under("."))
    assert [pair["split"] for pair in pairs] == ["test", ""]
    assert "no split, the first on line 3" in said
