import re

import pytest

from changeboard.errors import SettingsError
from changeboard.settings import Settings
from changeboard.taxonomy import save_classes
from tests.support.building import configure


def test_the_written_file_shows_the_true_defaults(workspace):
    written = (workspace.root / "changeboard.toml").read_text()
    configure(workspace, re.sub(r"(?m)^# ", "", written))
    assert workspace.settings == Settings()
    assert "# top_k = " in written


def test_the_paper_preset_has_its_classes_and_thresholds_and_can_be_overridden(workspace):
    configure(workspace, 'preset = "paper"\n[regions]\nmin_area = 400')
    regions = workspace.settings.regions
    assert (regions.rule, regions.min_area, regions.min_changed, regions.max_iou) == (
        "paper",
        400,
        137.5,
        0.18,
    )
    assert len(workspace.taxonomy.targets) == 17


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_open_however_they_were_saved(workspace, encoding):
    text = '[[class]]\r\nname = "château"\r\n[[class]]\r\nname = "grass"\r\nbackground = true\r\n'
    (workspace.root / "taxonomy.toml").write_bytes(text.encode(encoding))
    workspace.reload()
    assert workspace.taxonomy.target_names == ["château"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[judge]\ntreshold = 4", "Did you mean judge.threshold"),
        ("min_area = 4", "Did you mean regions.min_area"),
        ("[judge]\nn = 0", "judge.n: Input should be greater"),
        ("[judge\n", "not valid TOML.*line 1"),
        ('[segmenter]\nkind = "checkpoint"', "segmenter.model must name"),
        ('taxonomy = "gone.toml"', "gone.toml cannot be read"),
    ],
)
def test_a_mistake_is_named_and_the_old_settings_stay(workspace, text, message):
    with pytest.raises(SettingsError, match=message):
        configure(workspace, text)
    assert workspace.settings == Settings()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('name = "Tree"', "tree is listed twice"),
        ('nmae = "x"', "Did you mean class.name"),
        ('name = "x"\ncolour = "red"', "class.2.colour"),
    ],
)
def test_a_mistake_in_the_taxonomy_is_named(workspace, second, message):
    (workspace.root / "taxonomy.toml").write_text(f'[[class]]\nname = "tree"\n[[class]]\n{second}')
    with pytest.raises(SettingsError, match=message):
        workspace.reload()


def test_crops_get_looser_thresholds_unless_the_file_sets_them(workspace):
    assert workspace.settings.effective_screening.reuse_patches
    configure(workspace, '[screening]\nmodel = "another"\nconfidence = 0.5')
    found = workspace.settings.effective_screening
    assert (found.reuse_patches, found.top_k, found.confidence) == (False, 6, 0.5)


def test_a_renamed_class_keeps_the_keys_that_the_page_does_not_show(workspace):
    path = workspace.taxonomy_path
    save_classes(path, path, [(None, {"name": "shed"}), (0, {"name": "house", "built": False})])
    workspace.reload()
    assert [(found.name, found.width, found.built) for found in workspace.taxonomy.classes] == [
        ("shed", None, False),
        ("house", 10, False),
    ]
