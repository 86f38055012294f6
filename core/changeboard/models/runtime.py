"""Where models run, how they are loaded, and how pixels reach them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import numpy as np
import torch
import transformers
from torch.nn import functional

from changeboard.errors import ModelError
from changeboard.imagery.geometry import Floats, Pixels

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype

    def load(self, auto_class: Any, name: str) -> Any:
        """A transformers model, by its name on the Hugging Face Hub or its folder."""
        with loading(name):
            return auto_class.from_pretrained(name, dtype=self.dtype).to(self.device).eval()

    def batch(
        self, images: Sequence[Pixels], size: int, normalisation: tuple[Sequence[float], Sequence[float]]
    ) -> torch.Tensor:
        """Images resized to a square and normalised by (mean, std), as (image, channel, row, column)."""
        mean, std = (torch.tensor(values)[:, None, None] for values in normalisation)
        resized = [
            functional.interpolate(as_tensor(image), size=size, mode="bicubic", antialias=True)
            for image in images
        ]
        return ((torch.cat(resized) - mean) / std).to(self.device, self.dtype)


def choose_runtime(device: str, precision: str) -> Runtime:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        device = next(name for name, present in available.items() if present)
    if not available[device]:
        raise ModelError(f'This machine has no {device} device. Set models.device to "auto".')
    if device == "cuda":
        native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Emulated bfloat16 is several times slower than float32.
        native_bfloat16 = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    halved = precision == "auto" and native_bfloat16
    return Runtime(torch.device(device), torch.bfloat16 if halved else torch.float32)


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)[:160]
        raise ModelError(
            f"The model {name} cannot be loaded ({cause}). Check its name and the connection to "
            "huggingface.co, or name a local model folder in changeboard.toml."
        ) from error


def as_tensor(image: Pixels) -> torch.Tensor:
    """One image as (1, channel, row, column), from 0 to 1."""
    return torch.from_numpy(np.array(image, dtype=np.float32)).permute(2, 0, 1)[None] / 255


def as_array(tensor: torch.Tensor) -> Floats:
    return np.asarray(tensor.detach().float().cpu().numpy(), dtype=np.float32)
