"""The paper's reader and its baselines: each gives logits for the 16 cells and the 335 answers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from changeboard.landcover.checkmate.image_encoders import with_timm_weights
from changeboard.landcover.checkmate.text_tower import TextTower
from changeboard.landcover.checkmate.trained import IMAGE_READERS, Recipe
from changeboard.landcover.chessboard.answers import ANSWERS
from changeboard.language.grid import CELLS, SIDE
from changeboard.models.pretrained import load_model, load_part
from changeboard.weights import identify


class ReaderNetwork(nn.Module):
    def __init__(self, recipe: Recipe, saved: Path | None = None) -> None:
        """With `saved`, only the shapes are made, and nothing is downloaded."""
        super().__init__()
        self._kind = recipe.kind
        self.text = TextTower(recipe, saved and saved / "text")
        width, self.pretrained = self.text.width, [self.text.weights.label]
        if recipe.kind in IMAGE_READERS:
            import timm

            create = partial(timm.create_model, recipe.vision, num_classes=0)
            if saved or recipe.from_scratch:
                self.vision = create()
            else:
                self.vision, label = with_timm_weights(recipe.vision, partial(create, pretrained=True))
                self.pretrained.append(label)
            if recipe.kind == "cell-based":
                self.fusion = _visual_bert(recipe, saved, width)
                if recipe.fusion and not saved:
                    self.pretrained.append(identify(recipe.fusion).label)
            seen = self.fusion.config.visual_embedding_dim if recipe.kind == "cell-based" else width
            self.projection = nn.Linear(self.vision.num_features, seen)
            self.places = nn.Parameter(0.02 * torch.randn(len(CELLS), seen))
        self.cells, self.answers = (
            nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, size))
            for size in (len(CELLS), len(ANSWERS))
        )

    def save_shapes(self, folder: Path) -> None:
        self.text.save_text(folder / "text")
        if self._kind == "cell-based":
            self.fusion.config.save_pretrained(folder / "fusion")

    def forward(
        self, sequences: Sequence[list[int]], images: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        hidden, real = self.text(sequences)
        last = hidden[torch.arange(len(hidden)), real.sum(dim=1) - 1]
        if images is None:
            joint = last
        elif self._kind == "end-to-end":
            joint = last.tanh() * self.projection(self.vision(images)).tanh()
        else:
            cells = torch.stack(
                [cell for column in images.chunk(SIDE, 3) for cell in column.chunk(SIDE, 2)], dim=1
            )
            seen = (
                self.projection(self.vision(cells.flatten(0, 1))).unflatten(0, cells.shape[:2]) + self.places
            )
            joint = self.fusion(
                inputs_embeds=hidden, attention_mask=real, visual_embeds=seen
            ).last_hidden_state[:, 0]
        return self.cells(joint), self.answers(joint)


def _visual_bert(recipe: Recipe, saved: Path | None, width: int) -> Any:
    from transformers import VisualBertConfig, VisualBertModel

    if saved:
        return VisualBertModel(load_part(VisualBertConfig, identify(str(saved / "fusion"))))
    if recipe.fusion:
        return load_model(VisualBertModel, identify(recipe.fusion), unused=("pooler.",))
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": max(1, width // 64)}
    return VisualBertModel(VisualBertConfig(vocab_size=2, num_hidden_layers=2, **sizes))
