"""A real DistilBERT, small enough to train in a test."""

import re
import string

import torch
from transformers import DistilBertConfig, DistilBertModel, DistilBertTokenizer

from changeboard.landcover.chessboard.answers import NAMES
from changeboard.language.grid import CELLS


def write_tiny_bert(folder):
    letters = [*string.ascii_lowercase, *string.digits]
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *(f"##{letter}" for letter in letters),
        *"(),:;?-",
    ]
    words += sorted({*CELLS, *re.findall(r"[a-z]{2,}", " ".join(NAMES))})
    DistilBertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = DistilBertConfig(vocab_size=len(words), dim=32, hidden_dim=64, n_layers=1, n_heads=2)
    DistilBertModel(config).save_pretrained(folder)
    return str(folder)
