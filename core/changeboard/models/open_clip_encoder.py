"""Any open_clip model as an image-text encoder. The library is slow to import, and is imported on use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from changeboard.errors import ModelError
from changeboard.models.encoders import unit
from changeboard.models.pretrained import read, with_vocabulary
from changeboard.models.runtime import Runtime
from changeboard.types.geometry import Floats, Pixels
from changeboard.weights import Weights, identify

_FORMATS = (
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.safetensors",
    "open_clip_pytorch_model.bin",
)


@dataclass(frozen=True)
class OpenClipModel:
    shape: str | Weights
    """An architecture, or a folder or repository with an open_clip_config.json."""
    weights: Weights
    formats: Sequence[str] = _FORMATS
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def parts(self) -> list[Weights]:
        return [part for part in dict.fromkeys([self.shape, self.weights]) if isinstance(part, Weights)]


def find_model(
    model: str, weights: str, identified: Callable[[str], Weights], is_local: Callable[[str], bool]
) -> OpenClipModel:
    """What screening.model and screening.weights stand for."""
    place = model.removeprefix("hf-hub:").removeprefix("local-dir:")
    shape = identified(place) if place != model or is_local(place) else model.replace("/", "-")
    if weights and is_local(weights):
        return OpenClipModel(shape, identified(weights))
    if isinstance(shape, Weights):
        if weights:
            raise ModelError(f"There is no file {weights}. Correct screening.weights, or leave it empty.")
        return OpenClipModel(shape, shape)
    import open_clip

    if not (tag := open_clip.get_pretrained_cfg(shape, weights)):
        tags = (
            ", ".join(open_clip.list_pretrained_tags_by_model(shape))
            if shape in open_clip.list_models()
            else ""
        )
        raise ModelError(
            f"open_clip has no weights “{weights}” for {model}. Name one of its architectures in screening.model, "
            f"and a file or a pretrained tag in screening.weights{f': {tags}' if tags else ''}."
        )
    repository, _, file = tag["hf_hub"].rpartition("/")
    # open_clip only warns when a tag was trained with QuickGELU and the architecture has plain GELU.
    options = {f"image_{name}": tag.get(name) for name in ("mean", "std", "interpolation", "resize_mode")}
    options["force_quick_gelu"] = tag.get("quick_gelu", False)
    formats = (f"{Path(file).stem}.safetensors", file) if file else _FORMATS
    return OpenClipModel(shape, identified(repository), formats, options)


class OpenClipEncoder:
    def __init__(self, model: OpenClipModel, runtime: Runtime) -> None:
        shape = model.shape if isinstance(model.shape, str) else model.shape.key
        self.name = f"{shape} {model.weights.key}"
        self._model, self._runtime = model, runtime

    @torch.inference_mode()
    def embed_images(self, images: Sequence[Pixels]) -> Floats:
        model, transform = self._loaded
        pixels = torch.stack([transform(Image.fromarray(image)) for image in images])
        return unit(model.encode_image(pixels.to(self._runtime.device, self._runtime.dtype)))

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Floats:
        model, _ = self._loaded
        return unit(model.encode_text(self._tokenizer(list(texts)).to(self._runtime.device)))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        model, transform = read(self._model.weights, self._create, self._model.formats)
        return model.to(self._runtime.device, self._runtime.dtype).eval(), transform

    def _create(self, path: Path) -> Any:
        import open_clip

        found = self._model
        if found.shape == found.weights:
            return open_clip.create_model_from_pretrained(f"local-dir:{path}")
        if isinstance(found.shape, str):
            files = [path] if path.is_file() else [file for name in found.formats for file in path.glob(name)]
            if not files:
                raise FileNotFoundError("there is no weights file")
            return open_clip.create_model_from_pretrained(found.shape, str(files[0]), **found.options)
        # Given a folder, open_clip ignores any other weights.
        model, _, transform = open_clip.create_model_and_transforms(
            self._shape, load_weights=False, pretrained_text=False
        )
        open_clip.load_checkpoint(model, str(path))
        return model, transform

    @cached_property
    def _shape(self) -> str:
        """As open_clip names it."""

        def named(folder: Path) -> str:
            (folder / "open_clip_config.json").stat()
            return f"local-dir:{folder}"

        shape = self._model.shape
        return shape if isinstance(shape, str) else read(shape, named, ())

    @cached_property
    def _tokenizer(self) -> Any:
        import open_clip

        text = open_clip.get_model_config(self._shape).get("text_cfg", {})
        if not (repository := text.get("hf_tokenizer_name")):
            return open_clip.get_tokenizer(self._shape)

        def load(folder: Path) -> Any:
            tokenizer = open_clip.tokenizer.HFTokenizer(
                str(folder),
                context_length=text.get("context_length", open_clip.tokenizer.DEFAULT_CONTEXT_LENGTH),
                tokenizer_mode=text.get("tokenizer_mode"),
                **{**text.get("tokenizer_kwargs", {}), "trust_remote_code": False},
            )
            with_vocabulary(tokenizer.tokenizer)
            return tokenizer

        shape = self._model.shape
        own = Path(self._shape.removeprefix("local-dir:"), "tokenizer_config.json")
        return read(shape if isinstance(shape, Weights) and own.exists() else identify(repository), load, ())
