"""A local vision-language model, scored from the logits of the five digits."""

from functools import cached_property
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from changeboard.models.language import Prompt, Reply
from changeboard.models.runtime import Runtime, loading

_DIGITS = "12345"


class LocalScorer:
    concurrency = 1

    def __init__(self, name: str, source: str, runtime: Runtime) -> None:
        self.name = name
        self._source, self._runtime = source, runtime

    @torch.inference_mode()
    def score(self, prompt: Prompt) -> Reply:
        """The expected score under the model's distribution for the token after "Score: "."""
        model, processor = self._loaded
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else {"type": "image"} for part in prompt
        ]
        text = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        images = [Image.fromarray(part) for part in prompt if not isinstance(part, str)]
        opening = "Score: " if text[-1].isspace() else " Score: "
        inputs = processor(
            text=text + opening, images=[images], add_special_tokens=False, return_tensors="pt"
        )
        logits = model(**inputs.to(self._runtime.device, self._runtime.dtype), logits_to_keep=1).logits[0, -1]
        digits = [processor.tokenizer.encode(digit, add_special_tokens=False)[-1] for digit in _DIGITS]
        chances = logits[digits].float().softmax(dim=0).tolist()
        version = " ".join(filter(None, [self.name, getattr(model.config, "_commit_hash", None)]))
        if not all(0 <= chance <= 1 for chance in chances):
            return Reply(None, "the model's logits were not numbers", version)
        reason = ", ".join(f"{digit}: {chance:.0%}" for digit, chance in zip(_DIGITS, chances, strict=True))
        expected = sum(int(digit) * chance for digit, chance in zip(_DIGITS, chances, strict=True))
        return Reply(expected, f"Chances of each score: {reason}.", version, inputs["input_ids"].shape[1], 1)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with loading(self._source):
            processor = AutoProcessor.from_pretrained(self._source)
        # The crops are small; cutting each into tiles would multiply the work and add nothing.
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False
        return self._runtime.load(AutoModelForImageTextToText, self._source), processor
