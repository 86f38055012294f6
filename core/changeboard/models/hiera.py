"""SAM 2's image encoder, without work of which nothing is used."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from changeboard.models.kernels import attend
from changeboard.models.runtime import Runtime

_TRAINED_CELLS = 256


class ImageEncoder:
    """It gives what `Sam2Model.get_image_features` does, as (row, column, channel) levels, finest first."""

    def __init__(self, model: Any, runtime: Runtime) -> None:
        self._model, self._trunk, neck = model, model.vision_encoder.backbone, model.vision_encoder.neck
        for block in self._trunk.blocks:
            block.attn.forward = partial(_attention, block.attn)
        runtime.accelerate(self._trunk)
        # A smaller input gets a corner of the positions. Stretched over it, they turn the outlines to blobs.
        whole = self._trunk._get_pos_embed((_TRAINED_CELLS, _TRAINED_CELLS)).detach()
        self._trunk._get_pos_embed = lambda size: whole[:, : size[0], : size[1]]
        # Two 1 x 1 convolutions in a row are one, which spares the wide maps between them.
        lateral, decoder = neck.convs[::-1], model.mask_decoder
        stages = [(lateral[0], decoder.conv_s0), (lateral[1], decoder.conv_s1), (lateral[2],), (lateral[3],)]
        self._projections = [_composed(convolutions, runtime.dtype) for convolutions in stages]

    def __call__(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        stages = self._trunk(pixels, return_dict=True).intermediate_hidden_states
        *levels, coarsest = (
            functional.linear(stage[0], *projection)
            for stage, projection in zip(stages, self._projections, strict=True)
        )
        from_above = coarsest.repeat_interleave(2, dim=0).repeat_interleave(2, dim=1)
        return [*levels[:2], levels[2] + from_above + self._model.no_memory_embedding]


def _composed(convolutions: Sequence[Any], dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    (weight, bias), *later = (
        (c.weight.detach().float().flatten(1), c.bias.detach().float()) for c in convolutions
    )
    for next_weight, next_bias in later:
        weight, bias = next_weight @ weight, next_weight @ bias + next_bias
    return weight.to(dtype), bias.to(dtype)


def _attention(layer: Any, hidden_states: torch.Tensor, **unused: object) -> Any:
    """The library's version also computes every attention matrix in full, and drops it."""
    windows, height, width, _ = hidden_states.shape
    heads = layer.num_attention_heads
    query, key, value = layer.qkv(hidden_states).view(windows, height * width, 3, heads, -1).unbind(2)
    if layer.query_stride:
        grid = query.reshape(windows, height, width, -1).permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(grid, layer.query_stride)
        height, width = pooled.shape[2:]
        query = pooled.permute(0, 2, 3, 1).reshape(windows, height * width, heads, -1)
    attended = attend(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), layer.scale)
    return layer.proj(attended.reshape(windows, height, width, -1))
