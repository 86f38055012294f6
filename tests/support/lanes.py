"""A run that lasts as long as a test wants, and a tiny SAM 2 that outlines what is red."""

import os
import time
from pathlib import Path

import numpy as np

from tests.support.plugins import GRASS, ROOF, ColourDetector

HOLD = "CHANGEBOARD_TEST_HOLD"


class HeldDetector(ColourDetector):
    """After its first window, it waits for as long as the file that HOLD names exists."""

    windows = 0

    def detect(self, window, classes):
        while self.windows and Path(os.environ[HOLD]).exists():
            time.sleep(0.05)
        self.windows += 1
        return super().detect(window, classes)


def new_house(box, seed=0):
    """The layers of a pair in which a red roof appears on grass."""
    before = np.random.default_rng(seed).normal(GRASS, 2, (256, 256, 3)).astype(np.uint8)
    after = before.copy()
    after[box.slices] = ROOF
    return {"A": before, "B": after}


def write_tiny_sam(folder):
    """Every weight is zero, but for one path that carries red minus green from the pixels to the masks."""
    import torch
    from transformers import Sam2Config, Sam2HieraDetConfig, Sam2Model

    trunk = {"hidden_size": 4, "embed_dim_per_stage": [4, 8, 16, 32], "blocks_per_stage": [1, 1, 1, 1]}
    vision = {
        "backbone_config": Sam2HieraDetConfig(**trunk),
        "backbone_channel_list": [32, 16, 8, 4],
        "fpn_hidden_size": 32,
    }
    narrow = {"hidden_size": 32}
    model = Sam2Model(
        Sam2Config(vision_config=vision, prompt_encoder_config=narrow, mask_decoder_config=narrow)
    )
    encoder, decoder = model.requires_grad_(False).vision_encoder, model.mask_decoder
    for parameter in model.parameters():
        parameter.zero_()
    encoder.backbone.patch_embed.projection.weight[0, :2, 4, 4] = torch.tensor([2.0, -2.0])
    encoder.neck.convs[-1].weight[0, 0] = decoder.conv_s0.weight[0, 0] = 1
    for network in decoder.output_hypernetworks_mlps:
        network.proj_out.bias[0] = 1
    model.save_pretrained(folder)
    return str(folder)
