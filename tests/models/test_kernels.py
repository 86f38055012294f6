import numpy as np
import pytest
import torch
import transformers

from changeboard.models.hiera import ImageEncoder
from changeboard.models.kernels import Int8Linear, PackedLinear, attend, replace_linears
from changeboard.models.runtime import Runtime, choose_runtime
from changeboard.weights import identify

CPU = torch.device("cpu")


def likeness(one, other):
    return torch.cosine_similarity(one.float(), other.float(), dim=-1).min().item()


@pytest.mark.parametrize("kind", [Int8Linear, PackedLinear])
@torch.inference_mode()
def test_replaced_layers_give_what_the_plain_ones_do_even_beside_a_huge_token(kind):
    runtime = choose_runtime("cpu", "auto", fast=True)
    if not (runtime.int8 if kind is Int8Linear else runtime.dtype == torch.bfloat16):
        pytest.skip("this processor lacks the instructions")
    torch.manual_seed(0)
    mlp = transformers.models.siglip.modeling_siglip.SiglipMLP(
        transformers.SiglipVisionConfig(hidden_size=96)
    )
    tokens = torch.randn(2, 50, 96)
    tokens[0, 0] *= 1000
    expected = mlp(tokens)
    replace_linears(mlp.to(runtime.dtype), kind)
    assert isinstance(mlp.activation_fn, torch.nn.Identity)
    assert likeness(mlp(tokens.to(runtime.dtype)), expected) > 0.995


def test_attention_by_head_equals_the_fused_one():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 1, 2, 1600, 16)
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    assert likeness(attend(query.bfloat16(), key.bfloat16(), value.bfloat16(), 0.25), expected) > 0.99


def test_batches_side_by_side_keep_their_order_their_errors_and_the_thread_count():
    runtime, threads = Runtime(CPU, torch.float32), torch.get_num_threads()
    assert runtime.each(lambda batch: [2 * item for item in batch], range(7), together=2) == list(
        range(0, 14, 2)
    )
    with pytest.raises(ZeroDivisionError):
        runtime.each(lambda batch: [1 / item for item in batch], range(7))
    assert torch.get_num_threads() == threads


@pytest.mark.models
@torch.inference_mode()
def test_the_streamlined_sam_encoder_equals_the_librarys():
    runtime = Runtime(CPU, torch.float32)
    model = runtime.load(transformers.Sam2Model, identify("facebook/sam2.1-hiera-tiny"))
    pixels = torch.randn(1, 3, 1024, 1024, generator=torch.Generator().manual_seed(0))
    expected = list(model.get_image_features(pixels, return_dict=True).fpn_hidden_states)
    expected[-1] = expected[-1] + model.no_memory_embedding
    for ours, theirs in zip(ImageEncoder(model, runtime)(pixels), expected, strict=True):
        np.testing.assert_allclose(ours.flatten(0, 1), theirs[:, 0], atol=1e-3)
