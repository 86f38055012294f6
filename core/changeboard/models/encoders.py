"""Image-text encoders, through transformers or open_clip."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from changeboard.errors import ModelError
from changeboard.imagery.geometry import Floats, Pixels
from changeboard.models.cache import FeatureCache
from changeboard.models.runtime import Runtime, as_array, loading
from changeboard.taxonomy import Taxonomy

LOGIT_SCALE = 100.0
_TEXT_BATCH = 32


class ImageTextEncoder(Protocol):
    name: str

    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        """Unit vectors, a row for each image."""

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, a row for each text."""


def class_vectors(encoder: ImageTextEncoder, taxonomy: Taxonomy, cache: FeatureCache) -> Floats:
    """A unit vector for each class: the mean over its prompts and the templates."""

    def of(sentences: list[str]) -> Floats:
        return cache.get(
            ("text", encoder.name, sentences), lambda: encoder.embed_texts(sentences).mean(axis=0)
        )

    means = np.stack([of(sentences) for sentences in taxonomy.sentences()])
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), dtype=np.float32)


class TransformersEncoder:
    """SigLIP, SigLIP 2 or CLIP."""

    def __init__(self, name: str, source: str, runtime: Runtime) -> None:
        self.name = name
        self._source, self._runtime = source, runtime

    @torch.inference_mode()
    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        pixels = self._runtime.batch(images, self._model.config.vision_config.image_size, self._normalisation)
        return _unit(self._model.get_image_features(pixel_values=pixels).pooler_output)

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        # SigLIP was trained on lower-case text padded to full length, and pools the last position.
        length = self._model.config.text_config.max_position_embeddings
        rows = []
        for start in range(0, len(texts), _TEXT_BATCH):
            batch = [text.lower() for text in texts[start : start + _TEXT_BATCH]]
            tokens = self._tokenizer(
                batch, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )
            rows.append(
                self._model.get_text_features(
                    input_ids=tokens.input_ids.to(self._runtime.device)
                ).pooler_output
            )
        return _unit(torch.cat(rows))

    @torch.inference_mode()
    def embed_patches(self, image: Pixels, size: int) -> Floats:
        """Unit vectors in the text space for every patch, as (row, column, channel).

        In place of attention pooling, each patch goes alone through the pooling head's value and output
        projections and its residual MLP (the idea of MaskCLIP).
        """
        vision = self._model.vision_model
        if not hasattr(vision, "head"):
            raise ModelError(
                f"{self.name} has no SigLIP pooling head. Set segmenter.model to a SigLIP model."
            )
        pixels = self._runtime.batch([image], size, self._normalisation)
        tokens = vision(pixel_values=pixels, interpolate_pos_encoding=True).last_hidden_state[0]
        attention, width = vision.head.attention, tokens.shape[-1]
        values = functional.linear(tokens, attention.in_proj_weight[-width:], attention.in_proj_bias[-width:])
        projected = attention.out_proj(values)
        side = round(len(tokens) ** 0.5)
        return _unit(projected + vision.head.mlp(vision.head.layernorm(projected))).reshape(side, side, -1)

    @cached_property
    def _model(self) -> Any:
        model = self._runtime.load(AutoModel, self._source)
        if not hasattr(model, "get_text_features"):
            raise ModelError(f"{self.name} is not an image-text encoder. Name a SigLIP or CLIP model.")
        return model

    @cached_property
    def _tokenizer(self) -> Any:
        with loading(self._source):
            return AutoTokenizer.from_pretrained(self._source)

    @cached_property
    def _normalisation(self) -> tuple[Sequence[float], Sequence[float]]:
        with loading(self._source):
            processor = AutoImageProcessor.from_pretrained(self._source)
        return processor.image_mean, processor.image_std


class OpenClipEncoder:
    """Any open_clip model: `hf-hub:ORG/NAME`, or an architecture with a pretrained tag or weights file."""

    def __init__(self, name: str, weights: str, runtime: Runtime) -> None:
        self.name = f"{name} {Path(weights).name}".strip()
        self._architecture, self._weights, self._runtime = name, weights, runtime

    @torch.inference_mode()
    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        model, transform, _ = self._loaded
        pixels = torch.stack([transform(Image.fromarray(image)) for image in images])
        return _unit(model.encode_image(pixels.to(self._runtime.device, self._runtime.dtype)))

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        model, _, tokenizer = self._loaded
        return _unit(model.encode_text(tokenizer(list(texts)).to(self._runtime.device)))

    @cached_property
    def _loaded(self) -> tuple[Any, Any, Any]:
        import open_clip

        with loading(self.name):
            model, transform = open_clip.create_model_from_pretrained(
                self._architecture, self._weights or None
            )
            tokenizer = open_clip.get_tokenizer(self._architecture)
        return model.to(self._runtime.device, self._runtime.dtype).eval(), transform, tokenizer


def _unit(vectors: torch.Tensor) -> Floats:
    return as_array(functional.normalize(vectors.float(), dim=-1))
