"""Checkpoints are real architectures with small random weights, saved to a folder."""

import json

import numpy as np
import open_clip
import pytest
import torch
import transformers
from PIL import Image

from changeboard.errors import ImageryError, ModelError, SettingsError
from changeboard.imagery.raster import RasterFile
from changeboard.imagery.window import ClassMap
from changeboard.models.cache import FeatureCache
from changeboard.models.checkpoint import map_labels
from changeboard.models.segmentation import NO_CLASS
from changeboard.models.supplied_maps import SuppliedMaps
from changeboard.project.runs.models import Models
from changeboard.taxonomy import Taxonomy
from changeboard.types.geometry import Box, Footprint
from tests.support.building import configure, noise, save

LABELS = {0: "sky", 1: "Building, edifice", 2: "paved_road"}


def segformer(labels, favourite):
    config = transformers.SegformerConfig(
        id2label=labels, depths=[1] * 4, hidden_sizes=[8, 16, 40, 64], decoder_hidden_size=8
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    model.decode_head.classifier.bias.data[favourite] = 20
    return model, transformers.SegformerImageProcessor()


def mask2former(labels, favourite):
    backbone = transformers.SwinConfig(
        embed_dim=12, depths=[1] * 4, num_heads=[1] * 4, out_indices=[1, 2, 3, 4]
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        id2label=labels,
        encoder_layers=1,
        decoder_layers=2,
        num_queries=4,
        hidden_dim=32,
        feature_size=32,
        mask_feature_size=32,
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    model.class_predictor.bias.data[favourite] = 20
    return model, transformers.Mask2FormerImageProcessor()


def use_checkpoint(workspace, parts):
    for part in parts:
        part.save_pretrained(workspace.root / "model")
    configure(workspace, '[segmenter]\nkind = "checkpoint"\nmodel = "model"')
    return Models(workspace).networks


@pytest.mark.parametrize("architecture", [segformer, mask2former])
@pytest.mark.parametrize(("favourite", "expected"), [(0, NO_CLASS), (2, 1)])
def test_a_checkpoints_labels_reach_the_taxonomy(workspace, tmp_path, architecture, favourite, expected):
    torch.manual_seed(0)
    networks = use_checkpoint(workspace, architecture(LABELS, favourite))
    labels = networks.segmenter.segment(
        RasterFile(save(tmp_path / "a.png", noise(601)[:130])).read(), None
    ).labels()
    assert labels.shape == (130, 601)
    assert (labels == expected).all()


def test_a_checkpoint_may_lack_the_tensors_that_segmenting_never_uses(workspace, tmp_path):
    model, processor = mask2former(LABELS, 2)
    del model.model.pixel_level_module.encoder.swin.layernorm, model.criterion
    segmenter = use_checkpoint(workspace, (model, processor)).segmenter
    assert (
        segmenter.segment(RasterFile(save(tmp_path / "a.png", noise(64))).read(), None).labels() == 1
    ).all()


def test_labels_match_names_prompts_and_synonyms(workspace):
    assert map_labels(LABELS, workspace.taxonomy) == {1: 0, 2: 1}


def test_a_checkpoint_without_a_known_label_or_a_missing_one_is_explained(workspace):
    with pytest.raises(SettingsError, match=r"No label of model \(cat, dog\)"):
        _ = use_checkpoint(workspace, segformer({0: "cat", 1: "dog"}, 0)).segmenter
    (workspace.root / "model" / "config.json").unlink()
    with pytest.raises(ModelError, match="cannot be loaded"):
        _ = Models(workspace).networks.segmenter


def test_supplied_maps_by_value_or_colour_and_unknown_values_are_named(tmp_path):
    taxonomy = Taxonomy.model_validate(
        {"class": [{"name": "a", "map_values": [7]}, {"name": "b", "map_values": ["#3C1098"]}]}
    )

    def labels(pixels):
        file = RasterFile(save(tmp_path / "map.png", np.array([pixels], np.uint8)))
        return (
            SuppliedMaps(taxonomy)
            .segment(file.read(), ClassMap.read(file.path, file.bounds))
            .labels()[0]
            .tolist()
        )

    assert labels([0, 7]) == [NO_CLASS, 0]
    assert labels([(0x3C, 0x10, 0x98), (0, 0, 0)]) == [1, NO_CLASS]
    with pytest.raises(ImageryError, match="no class has: 9"):
        labels([7, 9])


def test_the_cache_computes_once_mends_itself_and_keeps_to_its_limit(tmp_path):
    cache, calls = FeatureCache(tmp_path, limit_bytes=3000), []

    def get(key):
        return cache.get((key,), lambda: calls.append(key) or np.full(1000, 0.1, np.float32))

    assert (get("a") == get("a")).all() and calls == ["a"]
    next(tmp_path.glob("*/*.npy")).write_bytes(b"damaged")
    assert get("a")[0] == pytest.approx(0.1, abs=1e-3)
    get("b")
    assert len(list(tmp_path.glob("*/*.npy"))) == 1


def test_an_open_clip_architecture_with_a_weights_file_screens_as_open_clip_itself_would(
    workspace, pair, tmp_path
):
    towers = {
        "vision_cfg": {"image_size": 32, "patch_size": 16, "width": 64, "layers": 1},
        "text_cfg": {"width": 64, "heads": 1, "layers": 1},
    }
    (tmp_path / "Tiny.json").write_text(json.dumps({"embed_dim": 16, **towers}))
    open_clip.add_model_config(tmp_path / "Tiny.json")
    torch.manual_seed(0)
    model, _, transform = open_clip.create_model_and_transforms("Tiny")
    torch.save(model.state_dict(), workspace.root / "tiny.pt")
    (workspace.root / "taxonomy.toml").write_text('[[class]]\nname = "pool"\n[[class]]\nname = "grass"')
    configure(
        workspace,
        '[models]\nprecision = "float32"\n[screening]\nlibrary = "open_clip"\nmodel = "Tiny"\nweights = "tiny.pt"',
    )
    image, middle = workspace.image(pair, "after").read(), Footprint.filling(Box(25, 25, 50, 50))
    [[pool, grass]] = Models(workspace).encoder().score(image, [middle], workspace.taxonomy.classes)

    texts = open_clip.tokenize(["an aerial image of pool.", "an aerial image of grass."])
    crop = transform(Image.open(pair.after).crop((0, 0, 100, 100)))[None]
    cosines = model.encode_image(crop, normalize=True) @ model.encode_text(texts, normalize=True).T
    assert np.log(pool / grass) == pytest.approx(100 * (cosines[0, 0] - cosines[0, 1]).item(), abs=0.1)
