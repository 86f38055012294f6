"""Any Hugging Face semantic segmentation checkpoint, with its labels mapped to the taxonomy."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import torch
from torch.nn import functional
from transformers import (
    AutoConfig,
    AutoImageProcessor,
    AutoModelForSemanticSegmentation,
    AutoModelForUniversalSegmentation,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING_NAMES

from changeboard.errors import SettingsError
from changeboard.imagery.raster import Raster
from changeboard.imagery.tiles import blend, coarsened, read_tile, tile_grid
from changeboard.imagery.window import ClassMap
from changeboard.models.cache import FeatureCache
from changeboard.models.pretrained import load_part
from changeboard.models.runtime import Runtime, as_array
from changeboard.models.segmentation import SoftSegmentation
from changeboard.taxonomy import Taxonomy
from changeboard.types.geometry import Box, Floats
from changeboard.weights import Weights

_TILE, _OVERLAP, _STRIDE = 512, 64, 4


def map_labels(labels: Mapping[int, str], taxonomy: Taxonomy) -> dict[int, int]:
    """Label id to class index. A class's `labels` win over its name, and its name over its prompts."""

    def plain(text: str) -> str:
        return " ".join(re.split(r"[\s_-]+", text.strip().casefold()))

    class_of: dict[str, int] = {}
    for names_of in (lambda c: c.labels, lambda c: (c.name,), lambda c: c.prompts):
        for index, land_class in enumerate(taxonomy.classes):
            for name in names_of(land_class):
                class_of.setdefault(plain(name), index)
    mapping = {}
    for label_id, label in labels.items():
        # ADE20K labels list synonyms: "building, edifice".
        if known := [
            class_of[name] for name in map(plain, [label, *re.split("[,;]", label)]) if name in class_of
        ]:
            mapping[int(label_id)] = known[0]
    return mapping


class CheckpointSegmenter:
    def __init__(self, weights: Weights, taxonomy: Taxonomy, runtime: Runtime, cache: FeatureCache) -> None:
        self.name = weights.key
        self._weights, self._cache = weights, cache
        # Mask2Former gives NaN at random in bfloat16 on the CPU, and any architecture may come here.
        self._runtime = Runtime(runtime.device, torch.float32)
        self._class_count = len(taxonomy.classes)
        self._config = load_part(AutoConfig, weights)
        self._mapping = map_labels(self._config.id2label, taxonomy)
        if all(taxonomy.classes[index].background for index in self._mapping.values()):
            labels = ", ".join(list(self._config.id2label.values())[:12])
            raise SettingsError(
                f"No label of {weights.name} ({labels}) matches a class. List them under `labels` in the taxonomy."
            )

    def segment(self, image: Raster, class_map: ClassMap | None) -> SoftSegmentation:
        def compute() -> Floats:
            tiles = tile_grid(image.bounds, size=_TILE, overlap=_OVERLAP, align=_STRIDE)
            scored = ((coarsened(tile, _STRIDE), self._score(image, tile)) for tile in tiles)
            return blend(scored, coarsened(image.bounds, _STRIDE), fade=_OVERLAP // _STRIDE)

        key = ("checkpoint", self.name, image.digest, sorted(self._mapping.items()), self._class_count)
        return SoftSegmentation(self._cache.get(key, compute), _STRIDE, image.bounds)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        by_masks = self._config.model_type in MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING_NAMES
        auto_class = AutoModelForUniversalSegmentation if by_masks else AutoModelForSemanticSegmentation
        # As a backbone Swin does not use its last norm, and older versions of transformers did not save it.
        model = self._runtime.load(auto_class, self._weights, unused=("swin.layernorm.",))
        return model, load_part(AutoImageProcessor, self._weights)

    @torch.inference_mode()
    def _score(self, image: Raster, tile: Box) -> Floats:
        model, processor = self._loaded
        pixels = processor(images=read_tile(image, tile), return_tensors="pt")["pixel_values"]
        output = model(pixel_values=pixels.to(self._runtime.device, self._runtime.dtype))
        if hasattr(output, "masks_queries_logits"):
            # Mask2Former: each query has a mask and a class, whose last entry is "no object".
            classes = output.class_queries_logits.float().softmax(dim=-1)[..., :-1]
            masks = functional.logsigmoid(output.masks_queries_logits.float()).softmax(dim=1)
            scores = torch.einsum("bqc,bqhw->bchw", classes, masks)
            scores = scores / scores.sum(dim=1, keepdim=True).clamp(min=1e-30)
        else:
            scores = output.logits.float().softmax(dim=1)
        scores = functional.interpolate(scores.cpu(), size=_TILE // _STRIDE, mode="bilinear", antialias=True)[
            0
        ]
        merged = torch.zeros(self._class_count, *scores.shape[1:])
        for label_id, class_index in self._mapping.items():
            merged[class_index] += scores[label_id]
        return as_array(merged.permute(1, 2, 0))
