"""timm's pretrained image encoders, from a known commit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from changeboard.models.pretrained import TRANSFORMERS, read
from changeboard.weights import identify


def with_timm_weights(architecture: str, create: Callable[..., Any]) -> tuple[Any, str]:
    """The network that `create` makes with timm's options, and the label of its weights."""
    import timm

    def load(folder: Path) -> Any:
        file = next((file for name in TRANSFORMERS for file in folder.glob(name)), folder / TRANSFORMERS[0])
        return create(pretrained_cfg_overlay={"file": str(file)})

    weights = identify(timm.models.get_pretrained_cfg(architecture).hf_hub_id)
    return read(weights, load), weights.label
