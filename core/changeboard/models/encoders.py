"""Image-text encoders, and those of transformers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoConfig, AutoImageProcessor, AutoModel, SiglipVisionModel

from changeboard.errors import ModelError
from changeboard.models.cache import FeatureCache
from changeboard.models.kernels import ATTENTION
from changeboard.models.pretrained import load_part, load_tokenizer
from changeboard.models.runtime import Runtime, as_array
from changeboard.taxonomy import Taxonomy
from changeboard.types.geometry import Floats, Pixels
from changeboard.weights import Weights

_TEXT_BATCH = 32


class ImageTextEncoder(Protocol):
    name: str

    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        """Unit vectors, a row for each image."""

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, a row for each text."""


def class_vectors(encoder: ImageTextEncoder, taxonomy: Taxonomy, cache: FeatureCache) -> Floats:
    """A unit vector for each class: the mean over its prompts and the templates."""

    groups = taxonomy.sentences()

    def embed(missing: list[int]) -> list[Floats]:
        rows = encoder.embed_texts([sentence for at in missing for sentence in groups[at]])
        return [
            part.mean(axis=0) for part in np.split(rows, np.cumsum([len(groups[at]) for at in missing])[:-1])
        ]

    means = np.stack(cache.get_many([("text", encoder.name, sentences) for sentences in groups], embed))
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), dtype=np.float32)


class TransformersEncoder:
    """SigLIP, SigLIP 2 or CLIP. Its text tower, which is most of its size, is not kept."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.name, self.weights, self._runtime = weights.key, weights, runtime

    @torch.inference_mode()
    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        vision, projection = self._tower
        pixels = self._runtime.batch(images, vision.config.image_size, self._normalisation)
        return unit(projection(vision(pixel_values=pixels).pooler_output))

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        model, tokenizer = self._whole_model(), load_tokenizer(self.weights)
        # SigLIP was trained on lower-case text padded to full length, and pools the last position.
        length = model.config.text_config.max_position_embeddings
        lowered = [text.lower() for text in texts]
        tokens = tokenizer(
            lowered, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        batches = tokens.input_ids.to(self._runtime.device).split(_TEXT_BATCH)
        return unit(torch.cat([model.get_text_features(input_ids=batch).pooler_output for batch in batches]))

    def embed_patches(self, images: Sequence[Pixels], size: int) -> list[Floats]:
        """Unit vectors in the text space for every patch, as (row, column, channel).

        In place of attention pooling, each patch goes alone through the pooling head's value and output
        projections and its residual MLP (the idea of MaskCLIP).
        """
        (vision, _), normalisation = self._tower, self._normalisation
        if not hasattr(vision, "head"):
            raise ModelError(
                f"{self.weights.name} has no SigLIP pooling head. Set segmenter.model to a SigLIP model."
            )

        def embed(batch: Sequence[Pixels]) -> Floats:
            pixels = self._runtime.batch(batch, size, normalisation)
            embedded = vision.embeddings(pixels, interpolate_pos_encoding=True)
            tokens = vision.post_layernorm(vision.encoder(inputs_embeds=embedded).last_hidden_state)
            attention, width = vision.head.attention, tokens.shape[-1]
            values = functional.linear(
                tokens, attention.in_proj_weight[-width:], attention.in_proj_bias[-width:]
            )
            projected = attention.out_proj(values)
            side = round(tokens.shape[1] ** 0.5)
            return unit(projected + vision.head.mlp(vision.head.layernorm(projected))).reshape(
                -1, side, side, width
            )

        return self._runtime.each(embed, images)

    @cached_property
    def _tower(self) -> tuple[Any, Any]:
        """The vision model, and what projects its pooled output into the text space."""
        kind = load_part(AutoConfig, self.weights).model_type
        if kind == "siglip2":
            raise ModelError(
                f"{self.weights.name} is a NaFlex model, which is not supported. Name one of a fixed size."
            )
        if kind != "siglip":
            model = self._whole_model()
            return model.vision_model, getattr(model, "visual_projection", torch.nn.Identity())
        vision = self._runtime.load(SiglipVisionModel, self.weights, attn_implementation=ATTENTION)
        self._runtime.accelerate(vision.encoder, wide=True)
        self._runtime.accelerate(vision.head.mlp, exact=True)
        return vision, torch.nn.Identity()

    def _whole_model(self) -> Any:
        model = self._runtime.load(AutoModel, self.weights)
        if not hasattr(model, "get_text_features"):
            raise ModelError(
                f"{self.weights.name} is not an image-text encoder. Name a SigLIP or CLIP model."
            )
        return model

    @cached_property
    def _normalisation(self) -> tuple[Sequence[float], Sequence[float]]:
        processor = load_part(AutoImageProcessor, self.weights)
        return processor.image_mean, processor.image_std


def unit(vectors: torch.Tensor) -> Floats:
    return as_array(functional.normalize(vectors.float(), dim=-1))
