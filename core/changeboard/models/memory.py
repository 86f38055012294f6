"""Running out of memory, which torch reports as a RuntimeError in several wordings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from changeboard.errors import ModelError

_ON_GPU = re.compile(r"(CUDA|HIP|MPS).*out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC")
_ON_CPU = re.compile(r"DefaultCPUAllocator|bad_alloc|bad allocation|Cannot allocate memory")


class OutOfMemoryError(ModelError):
    """The machine's memory ran out."""


class OutOfGpuMemoryError(ModelError):
    """The GPU's did. It works on tiles of a fixed size, so a smaller pair would not help."""


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if _ON_GPU.search(str(error)):
            raise OutOfGpuMemoryError(
                'The GPU ran out of memory. Stop its other programs, or set models.device to "cpu".'
            ) from error
        if isinstance(error, MemoryError) or _ON_CPU.search(str(error)):
            raise OutOfMemoryError(
                "The machine ran out of memory. Close other programs, or choose a smaller model."
            ) from error
        raise
