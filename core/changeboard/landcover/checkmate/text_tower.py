"""The text encoder under every neural reader."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel

from changeboard.landcover.checkmate.trained import Recipe
from changeboard.landcover.chessboard.answers import AREAS, NAMES
from changeboard.language.grid import CELLS
from changeboard.models.pretrained import load_model, load_part, load_tokenizer
from changeboard.weights import identify

POSITIONS = 1024
_TERMS = (*NAMES, *CELLS, *AREAS, "Table", "Area")
_TERM = re.compile(rf"\b({'|'.join(map(re.escape, sorted(_TERMS, key=len, reverse=True)))})(?!\w)")


class TextTower(nn.Module):
    """With `recipe.compact`, a class, a cell or an area is one token, a cell is named once, and a class that both
    the question and the summary name is marked. That says the same in a fifth of the tokens.
    """

    def __init__(self, recipe: Recipe, saved: Path | None) -> None:
        super().__init__()
        self.weights = weights = identify(str(saved or recipe.text))
        self.tokenizer = load_tokenizer(weights)
        self.encoder = (
            AutoModel.from_config(load_part(AutoConfig, weights))
            if saved
            else _lengthened(load_model(AutoModel, weights, unused=("pooler.",)))
        )
        self._compact = recipe.compact
        words = self.encoder.get_input_embeddings()
        self.width, self._first_term = words.embedding_dim, words.num_embeddings
        self._term_ids = {term: self._first_term + at for at, term in enumerate(_TERMS)}
        pieces = self.tokenizer(list(_TERMS), add_special_tokens=False).input_ids
        # The noise parts names that share most of their words, such as the two urban fabrics.
        means = torch.stack([words.weight[ids].mean(dim=0) for ids in pieces]).detach()
        self.terms = nn.Embedding.from_pretrained(means + 0.03 * torch.randn_like(means), freeze=False)
        self.marks = nn.Embedding(2, self.width, padding_idx=0)
        self.marks.weight.data *= 0.05
        if recipe.tuned_layers is not None:
            self.encoder.requires_grad_(False)
            layers = next(part for part in self.encoder.modules() if isinstance(part, nn.ModuleList))
            layers[-recipe.tuned_layers :].requires_grad_(True)
            # Gradients for these two would have to pass back through every frozen layer.
            self.terms.requires_grad_(False)
            self.marks.requires_grad_(False)

    def save_text(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.encoder.config.save_pretrained(folder)

    def tokens(self, question: str, summary: str) -> list[int]:
        """All of them, however many."""
        asked = self._question(question) if self._compact else self._pieces(question)
        summarised = self._summary(summary) if self._compact else self._pieces(summary)
        end = self.tokenizer.sep_token_id
        return [self.tokenizer.cls_token_id, *asked, end, *([*summarised, end] if summarised else [])]

    def forward(self, sequences: Sequence[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Every token's last hidden state, and which tokens are not padding."""
        device = self.marks.weight.device
        ids = pad_sequence([torch.tensor(tokens) for tokens in sequences], batch_first=True, padding_value=-1)
        marks = pad_sequence([torch.tensor(self._marks(tokens)) for tokens in sequences], batch_first=True)
        ids, real = ids.to(device), (ids >= 0).long().to(device)
        embedded = torch.where(
            (ids >= self._first_term)[..., None],
            self.terms((ids - self._first_term).clamp(min=0)),
            self.encoder.get_input_embeddings()(ids.clamp(0, self._first_term - 1)),
        )
        hidden = self.encoder(inputs_embeds=embedded + self.marks(marks.to(device)), attention_mask=real)
        return hidden.last_hidden_state, real

    def _pieces(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _question(self, question: str) -> list[int]:
        parts = _TERM.split(question.lower())
        return [
            token
            for at, part in enumerate(parts)
            for token in ([self._term_ids[part]] if at % 2 else self._pieces(part))
        ]

    def _summary(self, summary: str) -> list[int]:
        terms = _TERM.findall(summary)
        kept = (term for at, term in enumerate(terms) if term not in CELLS or term not in terms[:at])
        return [self._term_ids[term] for term in kept]

    def _marks(self, tokens: list[int]) -> list[int]:
        end = tokens.index(self.tokenizer.sep_token_id)
        shared = set(tokens[:end]) & set(tokens[end:])
        return [int(token >= self._first_term and token in shared) for token in tokens]


def _lengthened(encoder: Any) -> Any:
    """As in the authors' code, 512 positions become 1024; the new ones start as copies."""
    known = encoder.embeddings.position_embeddings.weight.detach()
    encoder.config.max_position_embeddings = POSITIONS
    longer = AutoModel.from_config(encoder.config)
    positions = known[torch.arange(POSITIONS) % len(known)]
    longer.load_state_dict({**encoder.state_dict(), "embeddings.position_embeddings.weight": positions})
    return longer
