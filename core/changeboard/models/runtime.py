"""Where models run, how they are loaded, and how pixels reach them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import numpy as np
import torch
import transformers
from torch.nn import functional

from changeboard.errors import ModelError
from changeboard.imagery.geometry import Floats, Pixels
from changeboard.models.kernels import Int8Linear, PackedLinear, replace_linears

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_GPU_BATCH, _MOST_LANES = 8, 4
# Other builds cannot give each thread a count of its own.
_OPENMP = "backend: OpenMP" in torch.__config__.parallel_info()

Item = TypeVar("Item")
Result = TypeVar("Result")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    int8: bool = False
    """The vision encoders may multiply in 8 bits."""

    def load(self, auto_class: Any, name: str, **options: object) -> Any:
        """A transformers model, by its name on the Hugging Face Hub or its folder."""
        with loading(name):
            return auto_class.from_pretrained(name, dtype=self.dtype, **options).to(self.device).eval()

    def accelerate(self, encoder: torch.nn.Module, *, wide: bool = False, exact: bool = False) -> None:
        """Where bfloat16 is native, only a `wide` encoder gains more from 8 bits than quantising costs."""
        if self.device.type != "cpu" or not torch.backends.mkldnn.is_available():
            return
        if self.int8 and not exact and (wide or self.dtype == torch.float32):
            replace_linears(encoder, Int8Linear)
        elif self.dtype == torch.bfloat16:
            replace_linears(encoder, PackedLinear)

    def each(
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item], *, together: int = 1
    ) -> list[Result]:
        """`work` on batches of the items, `together` at a time on a CPU.

        Batches side by side keep the cores busier than one that is shared among them, layer by layer.
        """
        size = together if self.device.type == "cpu" else together * _GPU_BATCH
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        threads = torch.get_num_threads()
        lanes = min(threads, len(batches), _MOST_LANES) if self.device.type == "cpu" and _OPENMP else 1

        @torch.inference_mode()
        def do(batch: Sequence[Item]) -> list[Result]:
            return list(work(batch))

        if lanes < 2:
            return list(chain.from_iterable(map(do, batches)))
        pool = ThreadPoolExecutor(lanes, initializer=_use_threads, initargs=(threads // lanes,))
        try:
            return list(chain.from_iterable(pool.map(do, batches)))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)

    def batch(
        self, images: Sequence[Pixels], size: int, normalisation: tuple[Sequence[float], Sequence[float]]
    ) -> torch.Tensor:
        """Images resized to a square and normalised by (mean, std), as (image, channel, row, column)."""
        mean, std = (torch.tensor(values)[:, None, None] for values in normalisation)
        resized = [
            as_tensor(image)
            if image.shape[:2] == (size, size)
            else functional.interpolate(as_tensor(image), size=size, mode="bicubic", antialias=True)
            for image in images
        ]
        return ((torch.cat(resized) - mean) / std).to(self.device, self.dtype)


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call takes over the process's count, and would undo ours
    torch.set_num_threads(count)


def choose_runtime(device: str, precision: str, *, fast: bool = False) -> Runtime:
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
    int8 = fast and precision == "auto" and device == "cpu" and torch.cpu._is_avx2_supported()
    return Runtime(torch.device(device), torch.bfloat16 if halved else torch.float32, int8)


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
