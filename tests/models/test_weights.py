"""Results belong to the weights that gave them. The models are tiny, and the Hub is on loopback."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from safetensors.torch import load_file, save_file

from changeboard import Project
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, examples, pairs, regions
from tests.support.building import add_pair, add_region, configure, vote
from tests.support.mapped import TAXONOMY, use_class_maps, without_encoders
from tests.support.tiny_models import write_backbone, write_segformer, write_siglip

PROCESSED, DONE = "1 processed, 0 done already", "0 processed, 1 done already"


def settings(backbone="backbone", screen="screen", segmenter='kind = "class_maps"'):
    return (
        f'[models]\nprecision = "float32"\nbackbone = "{backbone}"\n[screening]\nmodel = "{screen}"\n'
        f"[segmenter]\n{segmenter}\n"
    )


@pytest.fixture
def project(workspace, hub):
    """One pair with one new building, and its models in folders."""
    built = np.zeros((64, 64), np.uint8)
    built[10:40, 10:40] = 1
    add_pair(workspace, "first", size=64, A_map=built * 0, B_map=built)
    (workspace.root / "taxonomy.toml").write_text(TAXONOMY)
    write_backbone(workspace.root / "backbone")
    write_siglip(workspace.root / "screen")
    configure(workspace, settings())
    return workspace


@pytest.fixture
def run(project, cli):
    def invoke():
        result = cli("run", "-w", project.root)
        project.reload()
        return result.out + result.err

    return invoke


def scores(project):
    return evidence.latest(project.db, regions.current(project.db)[0].id, "screen").payload["scores"]


def embedding(project):
    return examples.embedding(project.db, regions.current(project.db)[0].id, project.settings.models.features)


def test_a_segmenter_that_was_retrained_in_place_runs_again_also_in_a_waiting_worker(project):
    configure(project, settings(segmenter='kind = "checkpoint"\nmodel = "segmenter"'))
    kept, seen = Project(project), []
    for sees in ("building", "road"):
        write_segformer(project.root / "segmenter", sees)
        assert [kept.run(progress=False).processed for _ in range(2)] == [1, 0]
        seen.append(
            np.asarray(Image.open(project.class_map_path(pairs.scenes(project.db)[0], "after")))[0, 0]
        )
    assert seen == [0, 1]


def test_an_encoder_that_was_retrained_in_place_screens_again_and_only_it_is_credited(project, run):
    assert PROCESSED in run()
    old, credited = scores(project), evidence.models(project.db)
    write_siglip(project.root / "screen", seed=1)
    assert PROCESSED in run()
    assert scores(project) != old
    [before], [after] = (
        [m for stage, m in found if stage == "screen"] for found in (credited, evidence.models(project.db))
    )
    assert before != after and after.startswith("screen@")


def test_a_backbone_that_was_retrained_in_place_embeds_again(project, run):
    run()
    vote(project, regions.current(project.db)[0].id)
    old = embedding(project)
    write_backbone(project.root / "backbone", seed=1)
    assert PROCESSED in run()
    assert not np.allclose(embedding(project), old)
    assert len(load_gallery(Workspace(project.root)).examples) == 1


def test_a_copy_of_the_workspace_and_a_models_notes_change_nothing(project, run, cli, tmp_path):
    run()
    copy = shutil.copytree(project.root, tmp_path / "copy", copy_function=shutil.copyfile)
    for name in ("README.md", ".DS_Store", "optimizer.pt"):
        (copy / "backbone" / name).write_text("no part of the model")
    assert DONE in cli("run", "-w", copy).out


def test_what_was_stored_under_a_backbones_bare_name_stays_in_use(project):
    region = regions.get(project.db, add_region(project, pairs.scenes(project.db)[0], 0))
    examples.set_embedding(project.db, region, "backbone, fast", np.ones((2, 16)))
    assert Models(project).networks.backbone
    assert examples.embedding(project.db, region.id, Workspace(project.root).settings.models.features).all()


def test_large_weights_are_read_once_but_a_change_that_keeps_size_and_time_is_seen(project, run, monkeypatch):
    from changeboard import weights

    large = project.root / "screen" / "extra.bin"
    large.write_bytes(bytes(2_000_000))
    read, file_digest = [], weights.file_digest
    monkeypatch.setattr(weights, "file_digest", lambda path: read.append(path.name) or file_digest(path))
    assert PROCESSED in run() and DONE in run()
    assert read.count(large.name) == 1
    times = large.stat()
    large.write_bytes(b"1" * 2_000_000)
    os.utime(large, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert PROCESSED in run()


def renamed_keys(folder):
    found = load_file(folder / "model.safetensors")
    save_file({f"net.{key}": value.clone() for key, value in found.items()}, folder / "other")
    (folder / "other").replace(folder / "model.safetensors")


def cut_short(folder):
    os.truncate(folder / "model.safetensors", 2000)


def without_tokenizer(folder):
    (folder / "tokenizer.json").unlink()


@pytest.mark.parametrize(
    ("model", "spoil", "said"),
    [
        ("backbone", renamed_keys, "do not fit Dinov2Model"),
        ("screen", renamed_keys, "do not fit Siglip"),
        ("segmenter", renamed_keys, "do not fit Segformer"),
        ("backbone", cut_short, "cut short"),
        ("screen", without_tokenizer, "tokenizer's files are missing"),
    ],
)
def test_unfit_weights_are_refused_in_one_line(project, cli, model, spoil, said):
    if model == "segmenter":
        write_segformer(project.root / model, "road")
        configure(project, settings(segmenter='kind = "checkpoint"\nmodel = "segmenter"'))
    spoil(project.root / model)
    result = cli("run", "-w", project.root)
    assert result.code == 1 and said in result.err.splitlines()[-1]


def test_a_hub_model_keeps_its_commit_in_a_workspace_until_another_is_named(project, run, hub, tmp_path):
    first = hub.push("lab/screen", project.root / "screen")
    configure(project, settings(screen="lab/screen"))
    assert PROCESSED in run()
    old = scores(project)
    assert ("screen", f"lab/screen@{first}") in evidence.models(project.db)

    second = hub.push("lab/screen", write_siglip(tmp_path / "newer", seed=1))
    for folder in (tmp_path / "hub cache", tmp_path / "hub assets", project.cache / "features"):
        shutil.rmtree(folder)
    configure(project, settings(screen="lab/screen").replace("[screening]", "[screening]\ntop_k = 1"))
    assert PROCESSED in run() and scores(project) == old

    configure(project, settings(screen=f"lab/screen@{second}"))
    assert PROCESSED in run() and scores(project) != old
    assert [m for stage, m in evidence.models(project.db) if stage == "screen"] == [f"lab/screen@{second}"]


def test_once_downloaded_models_load_without_a_word_to_the_hub(project, run, hub, cli, tmp_path):
    for name in ("backbone", "screen"):
        hub.push(f"lab/{name}", project.root / name)
    configure(project, settings("lab/backbone", "lab/screen"))
    other = shutil.copytree(project.root, tmp_path / "other")
    assert PROCESSED in run()
    shutil.rmtree(tmp_path / "hub assets")
    hub.requests.clear()
    assert PROCESSED in cli("run", "-w", other).out
    assert hub.requests == []


def test_a_model_of_which_a_part_was_downloaded_is_completed(project, run, hub):
    from huggingface_hub import hf_hub_download

    hub.push("lab/screen", project.root / "screen")
    for name in ("config.json", "model.safetensors"):
        hf_hub_download("lab/screen", name)
    configure(project, settings(screen="lab/screen"))
    assert PROCESSED in run()


def test_a_name_that_the_hub_lacks_and_a_folder_that_has_gone_are_named(project, run):
    run()
    shutil.rmtree(project.root / "screen")
    assert "The model screen is missing" in run()
    configure(project, settings(screen="lab/typo"))
    assert "The model lab/typo cannot be loaded" in run()


def test_the_default_models_commits_are_recorded_without_the_network(project, run, hub, monkeypatch):
    use_class_maps(project)
    without_encoders(monkeypatch.setattr)
    assert PROCESSED in run()
    siglip = "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    assert ("screen", siglip) in evidence.models(project.db)
    assert hub.requests == []


def test_the_default_models_keep_the_keys_under_which_release_1_stored_its_work(project, run, monkeypatch):
    use_class_maps(project)
    without_encoders(monkeypatch.setattr)
    run()
    assert regions.current(project.db)[0].screen_key == "c100cff04618ee6d387ef74a"
    assert project.settings.models.features == "facebook/dinov2-small, fast"


def test_reading_a_workspaces_keys_imports_neither_torch_nor_the_hubs_client(project, run):
    run()
    script = (
        "import sys, pathlib; from changeboard.project.workspace import Workspace;"
        "print(Workspace(pathlib.Path(sys.argv[1])).settings.models.features,"
        "{'torch', 'huggingface_hub'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", script, project.root], text=True)
    assert said.startswith("backbone@") and said.endswith("set()\n")
