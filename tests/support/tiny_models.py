"""Real architectures with small random weights, saved as their libraries save them."""

import json

import torch
import transformers

from tests.support.tiny_bert import write_tiny_bert

_LAYER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
OPEN_CLIP = {
    "embed_dim": 16,
    "vision_cfg": {"image_size": 32, "patch_size": 16, "width": 64, "layers": 1},
    "text_cfg": {"width": 64, "heads": 1, "layers": 1},
}


def write_backbone(folder, seed=0):
    torch.manual_seed(seed)
    transformers.Dinov2Model(transformers.Dinov2Config(**_LAYER, patch_size=4)).save_pretrained(folder)
    return folder


def write_siglip(folder, seed=0):
    write_tiny_bert(folder)
    torch.manual_seed(seed)
    text = {**_LAYER, "vocab_size": 300, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.SiglipConfig(text_config=text, vision_config={**_LAYER, "image_size": 32})
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.SiglipImageProcessor().save_pretrained(folder)
    return folder


def write_segformer(folder, sees):
    """It takes every pixel for `sees`."""
    labels = ["building", "road"]
    config = transformers.SegformerConfig(
        id2label=dict(enumerate(labels)), depths=[1] * 4, hidden_sizes=[8, 16, 40, 64], decoder_hidden_size=8
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    model.decode_head.classifier.bias.data[labels.index(sees)] = 20
    model.save_pretrained(folder)
    transformers.SegformerImageProcessor().save_pretrained(folder)
    return folder


def write_open_clip(folder, seed=0, **config):
    import open_clip
    from safetensors.torch import save_model

    torch.manual_seed(seed)
    model = open_clip.CLIP(**OPEN_CLIP, **config).eval()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": {**OPEN_CLIP, **config}}))
    save_model(model, folder / "open_clip_model.safetensors")
    return model
