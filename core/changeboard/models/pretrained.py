"""Load a pretrained model from the very files that were identified, whole or not at all."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import transformers
from safetensors import SafetensorError

from changeboard import hub
from changeboard.errors import ModelError
from changeboard.models.memory import within_memory
from changeboard.weights import Weights

TRANSFORMERS = ("model.safetensors", "model-*.safetensors", "pytorch_model.bin", "pytorch_model-*.bin")
"""The names of its weights files, best first. timm uses the same."""
_FOR_TRAINING = ("num_batches_tracked", "mask_token", "criterion.")

Loaded = TypeVar("Loaded")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class _UnreadableError(ModelError):
    pass


def read(weights: Weights, reader: Callable[[Path], Loaded], formats: Sequence[str] = TRANSFORMERS) -> Loaded:
    """`reader` is given a local path: told a name, the libraries ask the Hub even for what is cached."""
    if weights.path:
        if weights.changed:
            raise ModelError(
                f"{weights.path} is missing or not what it was when this run began. "
                "Run again once it is written, and with Ray the same on every node."
            )
        with _explained(weights, weights.path):
            return reader(weights.path)
    if folder := hub.cached(weights.name, weights.fingerprint, formats):
        try:
            with _explained(weights, folder):
                return reader(folder)
        except _UnreadableError:
            pass  # another program may have downloaded only a part, such as the weights without the tokenizer
    folder = hub.download(weights.name, weights.fingerprint, formats)
    with _explained(weights, folder):
        return reader(folder)


def load_part(auto_class: Any, weights: Weights) -> Any:
    """A config or an image processor."""
    return read(weights, auto_class.from_pretrained)


def load_tokenizer(weights: Weights) -> Any:
    return read(weights, lambda folder: with_vocabulary(transformers.AutoTokenizer.from_pretrained(folder)))


def with_vocabulary(tokenizer: Any) -> Any:
    """Without its files, transformers makes a tokenizer to which every word is unknown."""
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise ValueError("its tokenizer's files are missing")
    return tokenizer


def load_model(auto_class: Any, weights: Weights, *, unused: tuple[str, ...] = (), **options: object) -> Any:
    """transformers makes absent tensors random, so only those with one of `unused` in their names may be."""
    model, found = read(
        weights,
        lambda folder: auto_class.from_pretrained(
            folder, output_loading_info=True, ignore_mismatched_sizes=True, **options
        ),
    )
    absent = {*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])}
    if absent := {key for key in absent if not any(part in key for part in (*unused, *_FOR_TRAINING))}:
        raise ModelError(
            f"The weights of {weights.name} do not fit {type(model).__name__}: {len(absent):,} of its "
            f"{len(model.state_dict()):,} tensors are missing or of another shape, such as {min(absent)}. "
            "Name a model of that kind, or save this one again with save_pretrained."
        )
    return model


@contextmanager
def _explained(weights: Weights, path: Path) -> Iterator[None]:
    remedy = (
        f"Check that {path} holds a whole model of the right kind."
        if weights.path
        else f"If it is of the right kind, delete {path.parents[1]} to have it downloaded again."
    )
    try:
        with within_memory():
            yield
    except ModelError:
        raise
    except (SafetensorError, pickle.UnpicklingError, EOFError) as error:
        raise ModelError(f"The weights of {weights.name} are cut short or damaged. {remedy}") from error
    except Exception as error:  # the libraries raise errors of any type for files that they did not expect
        raise _UnreadableError(
            f"The model {weights.name} cannot be loaded ({hub.cause_of(error)}). {remedy}"
        ) from error
