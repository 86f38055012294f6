"""Faster layers for the vision encoders on a CPU, through the oneDNN operators that torch ships."""

from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface

ATTENTION = "changeboard_by_head"
_USUAL_ROWS = 1024
_LONG, _QUERIES_AT_ONCE = 256, 512
_GELUS = {"GELUActivation": "none", "GELUTanh": "tanh"}


class PackedLinear(nn.Module):
    """In bfloat16, with the weights laid out once and not on every call."""

    def __init__(self, layer: nn.Linear, gelu: str | None) -> None:
        super().__init__()
        self._weights = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.detach()
        self._then: tuple[str, list[float], str] = ("gelu", [], gelu) if gelu else ("none", [], "")

    def forward(self, rows: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(rows, self._weights, self._bias, *self._then)


class Int8Linear(nn.Module):
    """Each token has its own scale: with one for all, SigLIP's few huge activations drown the rest."""

    def __init__(self, layer: nn.Linear, gelu: str | None) -> None:
        super().__init__()
        weights = layer.weight.detach().float()
        # Without VNNI, products are summed in pairs in 16 bits, which whole bytes overflow.
        largest = 127 if torch.cpu._is_vnni_supported() else 63
        self._scales = weights.abs().amax(dim=1).clamp_min(1e-9) / largest
        whole = (weights / self._scales[:, None]).round().to(torch.int8)
        self._weights = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_ROWS, layer.in_features])
        self._zeros = torch.zeros(layer.out_features, dtype=torch.long)
        self._bias = torch.zeros(()) if layer.bias is None else layer.bias.detach()
        self._gelu = gelu

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        scales = rows.abs().amax(dim=-1, keepdim=True).clamp_min_(1e-6).div_(126)
        # Signed input would fall to a reference kernel that is a thousand times slower.
        unsigned = (rows / scales).round_().to(torch.int8).view(torch.uint8).bitwise_xor_(128)
        quantised = (unsigned, 1.0, 128, self._weights, self._scales, self._zeros)
        products = torch.ops.onednn.qlinear_pointwise(*quantised, None, 1.0, 0, rows.dtype, "none", [], "")
        result = torch.addcmul(self._bias, products, scales, out=products)
        # The exact GELU is the faster here, and differs from the tanh form by less than 8 bits can tell.
        return nn.functional.gelu(result) if self._gelu else result


def replace_linears(model: nn.Module, kind: type[PackedLinear | Int8Linear]) -> None:
    """The first layer of each MLP takes over the GELU that follows it."""
    for module in list(model.modules()):
        children = dict(module.named_children())
        activation = next((name for name, child in children.items() if type(child).__name__ in _GELUS), None)
        for name, child in children.items():
            if isinstance(child, nn.Linear):
                gelu = None
                if activation and name in ("fc1", "proj_in"):
                    gelu = _GELUS[type(children[activation]).__name__]
                    setattr(module, activation, nn.Identity())
                setattr(module, name, kind(child, gelu))


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float) -> torch.Tensor:
    """From (batch, head, token, channel) to (batch, token, head, channel).

    Torch's fused attention is no faster in bfloat16 than in float32. Plain products are, if they fit the cache.
    """
    if query.device.type != "cpu" or query.dtype != torch.bfloat16 or key.shape[2] < _LONG:
        return nn.functional.scaled_dot_product_attention(query, key, value, scale=scale).transpose(1, 2)
    images, heads, tokens, _ = query.shape
    result, query = query.new_empty(images, tokens, heads, value.shape[-1]), query * scale
    step = tokens if tokens < 3 * _QUERIES_AT_ONCE else _QUERIES_AT_ONCE
    for image in range(images):
        for head in range(heads):
            keys, values = key[image, head].T, value[image, head]
            for start in range(0, tokens, step):
                some = slice(start, start + step)
                result[image, some, head] = (query[image, head, some] @ keys).softmax(dim=-1) @ values
    return result


def _attention(
    module: nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    scaling: float,
    **unused: object,
) -> tuple[torch.Tensor, None]:
    return attend(query, key, value, scaling), None


AttentionInterface.register(ATTENTION, _attention)
