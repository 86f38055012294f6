"""BERTScore F1 (Zhang et al. 2020), without idf weights or rescaling."""

from functools import cached_property, lru_cache
from typing import Any

import torch
from transformers import AutoModel

from changeboard.models.memory import within_memory
from changeboard.models.pretrained import load_tokenizer
from changeboard.models.runtime import Runtime
from changeboard.weights import Weights

# The layers that the authors found best, by a model's type and depth. Other models use two thirds of their depth.
_LAYERS = {("roberta", 24): 17, ("roberta", 12): 10, ("bert", 12): 9, ("bert", 24): 18, ("distilbert", 6): 5}


class BertScore:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self._weights, self._runtime = weights, Runtime(runtime.device, torch.float32)
        self._vectors = lru_cache(256)(self._encode)

    @within_memory()
    def __call__(self, candidate: str, references: list[str]) -> float:
        """Against the best of the references."""
        return max(self._f1(candidate, reference) for reference in references)

    def _f1(self, candidate: str, reference: str) -> float:
        alike = self._vectors(candidate) @ self._vectors(reference).T
        if min(alike.shape) <= 2:
            return 0.0
        # The two special tokens can be matched, but are not scored.
        precision, recall = alike.max(dim=1).values[1:-1].mean(), alike.max(dim=0).values[1:-1].mean()
        return float(2 * precision * recall / (precision + recall))

    @torch.inference_mode()
    def _encode(self, text: str) -> torch.Tensor:
        model, tokenizer = self._loaded
        depth = model.config.num_hidden_layers
        tokens = tokenizer(text.strip(), truncation=True, max_length=510, return_tensors="pt").to(
            self._runtime.device
        )
        layers = model(input_ids=tokens["input_ids"], output_hidden_states=True).hidden_states
        return torch.nn.functional.normalize(
            layers[_LAYERS.get((model.config.model_type, depth), 2 * depth // 3)][0]
        )

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return self._runtime.load(AutoModel, self._weights, unused=("pooler.",)), load_tokenizer(
            self._weights
        )
