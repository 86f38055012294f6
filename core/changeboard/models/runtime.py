"""Where models run, how they are loaded, and how pixels reach them."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import torch
from torch.nn import functional

from changeboard.errors import ModelError
from changeboard.hub import cause_of
from changeboard.models.memory import within_memory
from changeboard.types.geometry import Floats, Pixels
from changeboard.weights import Weights

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_GPU_BATCH, _MOST_LANES = 8, 4
# Other builds cannot give each thread a count of its own.
_OPENMP = "backend: OpenMP" in torch.__config__.parallel_info()

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    int8: bool = False
    """The vision encoders may multiply in 8 bits."""

    @within_memory()
    def load(self, auto_class: Any, weights: Weights, **options: Any) -> Any:
        """A transformers model, ready to run."""
        from changeboard.models.pretrained import load_model  # a student's run is spared transformers

        return load_model(auto_class, weights, dtype=self.dtype, **options).to(self.device).eval()

    def accelerate(self, encoder: torch.nn.Module, *, wide: bool = False, exact: bool = False) -> None:
        """Where bfloat16 is native, only a `wide` encoder gains more from 8 bits than quantising costs."""
        from changeboard.models.kernels import Int8Linear, PackedLinear, replace_linears

        if self.device.type != "cpu" or not torch.backends.mkldnn.is_available():
            return
        if self.int8 and not exact and (wide or self.dtype == torch.float32):
            replace_linears(encoder, Int8Linear)
        elif self.dtype == torch.bfloat16:
            replace_linears(encoder, PackedLinear)

    @within_memory()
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
    if device == "auto":
        device = next((name for name in ("cuda", "mps") if not _obstacle(name)), "cpu")
    elif device != "cpu" and (obstacle := _obstacle(device)):
        raise ModelError(f'This machine has no {device} device {obstacle}. Set models.device to "auto".')
    if device == "cuda":
        native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Emulated bfloat16 is several times slower than float32.
        native_bfloat16 = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    halved = precision == "auto" and native_bfloat16
    int8 = fast and precision == "auto" and device == "cpu" and torch.cpu._is_avx2_supported()
    return Runtime(torch.device(device), torch.bfloat16 if halved else torch.float32, int8)


def _obstacle(device: str) -> str | None:
    """torch calls a GPU available even if it was built without code for it, so a little work is tried."""
    with warnings.catch_warnings(action="ignore"):
        if not (torch.cuda.is_available() if device == "cuda" else torch.backends.mps.is_available()):
            return "that torch can see"
        try:
            ones = torch.ones(1, 1, 4, 4, device=device)
            functional.conv2d(ones @ ones, ones).item()
        except (RuntimeError, AssertionError) as error:
            return f"that this torch can use ({cause_of(error)})"
    return None


def as_tensor(image: Pixels) -> torch.Tensor:
    """One image as (1, channel, row, column), from 0 to 1."""
    return torch.from_numpy(np.array(image, dtype=np.float32)).permute(2, 0, 1)[None] / 255


def as_array(tensor: torch.Tensor) -> Floats:
    return np.asarray(tensor.detach().float().cpu().numpy(), dtype=np.float32)
