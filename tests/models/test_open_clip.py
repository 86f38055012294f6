"""However an open_clip model is named, it encodes as the model that was saved."""

import json

import numpy as np
import open_clip
import pytest
import torch

from changeboard.errors import ModelError
from changeboard.project.runs.models import Models
from tests.support.building import configure
from tests.support.tiny_bert import write_tiny_bert
from tests.support.tiny_models import OPEN_CLIP, write_open_clip

TEXT = ["a new house"]


def encoded(workspace, model, weights=""):
    screening = f"library = 'open_clip'\nmodel = '{model}'\nweights = '{weights}'"
    configure(workspace, f'[models]\nprecision = "float32"\n[screening]\n{screening}')
    return Models(workspace).networks.screener.embed_texts(TEXT)


def expected(model, tokenizer=open_clip.tokenize):
    with torch.inference_mode():
        return pytest.approx(model.encode_text(tokenizer(TEXT), normalize=True).numpy(), abs=1e-5)


def add_architecture(folder, name, **text):
    (folder / f"{name}.json").write_text(json.dumps({**OPEN_CLIP, "text_cfg": OPEN_CLIP["text_cfg"] | text}))
    open_clip.add_model_config(folder / f"{name}.json")


@pytest.mark.parametrize("name", ["clip", "local-dir:clip", "{root}/clip", "hf-hub:lab/clip"])
def test_a_folder_or_repository_and_other_weights_over_it(workspace, hub, name):
    name, own = name.format(root=workspace.root), write_open_clip(workspace.root / "clip")
    hub.push("lab/clip", workspace.root / "clip")
    assert encoded(workspace, name) == expected(own)
    hub.requests.clear()
    tuned = write_open_clip(workspace.root / "tuned", seed=1)
    assert encoded(workspace, name, "tuned/open_clip_model.safetensors") == expected(tuned)
    assert hub.requests == []


def test_a_tag_that_was_trained_with_quickgelu_runs_with_it(workspace, hub, tmp_path, monkeypatch):
    model = write_open_clip(tmp_path / "clip", quick_gelu=True)
    hub.push("lab/clip", tmp_path / "clip")
    add_architecture(tmp_path, "Tagged")
    tag = {**open_clip.get_pretrained_cfg("ViT-B-32", "openai"), "hf_hub": "lab/clip/"}
    monkeypatch.setitem(open_clip.pretrained._PRETRAINED, "Tagged", {"openai": tag})
    assert encoded(workspace, "Tagged", "openai") == expected(model)
    with pytest.raises(ModelError, match=r"pretrained tag in screening\.weights: openai"):
        encoded(workspace, "Tagged", "opnai")


def test_an_architectures_tokenizer_is_downloaded_once(workspace, hub, tmp_path):
    model = write_open_clip(workspace.root / "clip")
    tokenizer = open_clip.tokenizer.HFTokenizer(write_tiny_bert(tmp_path / "words"))
    hub.push("lab/words", tmp_path / "words")
    add_architecture(tmp_path, "Worded", hf_tokenizer_name="lab/words")
    first = encoded(workspace, "Worded", "clip/open_clip_model.safetensors")
    hub.requests.clear()
    assert first == expected(model, tokenizer)
    assert np.array_equal(encoded(workspace, "Worded", "clip/open_clip_model.safetensors"), first)
    assert hub.requests == []
