"""Stage two as the paper has it: train a network on oracle summaries, and read with it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from changeboard.errors import DatasetError, UnreadableQuestionError
from changeboard.landcover.checkmate.networks import ReaderNetwork
from changeboard.landcover.checkmate.reader import ReaderInput, Reading
from changeboard.landcover.checkmate.schedule import TrainingTask
from changeboard.landcover.checkmate.summary import summary
from changeboard.landcover.checkmate.text_tower import POSITIONS
from changeboard.landcover.checkmate.trained import IMAGE_READERS, Recipe, Trained
from changeboard.landcover.checkmate.weights import load_weights
from changeboard.landcover.chessboard.answers import ANSWER_INDEX, ANSWERS, PATCH_M2, PATCH_PIXELS
from changeboard.landcover.chessboard.cell_table import CellTable
from changeboard.landcover.chessboard.dataset import Dataset, Filter, LandCoverQuestion
from changeboard.landcover.chessboard.legend import UNLABELLED
from changeboard.landcover.chessboard.questions import TYPES
from changeboard.landcover.chessboard.sentinel import read_patch_image
from changeboard.language.grid import CELLS
from changeboard.models.memory import within_memory
from changeboard.models.runtime import IMAGENET, Runtime

CELL_WEIGHT, ANSWER_WEIGHT = 0.4, 0.6
_BATCH = 16


def reader_task(dataset: Dataset, recipe: Recipe, runtime: Runtime) -> TrainingTask:
    imagery = (
        {patch.number: patch.imagery for patch in dataset.patches_with_imagery("train")}
        if recipe.kind in IMAGE_READERS
        else {}
    )
    each = recipe.questions and max(1, recipe.questions // len(TYPES))
    questions = [
        q for kind in TYPES for q in dataset.sample(Filter(type=kind, split="train"), each, recipe.seed)
    ]
    questions = [question for question in questions if not imagery or question.patch in imagery]
    summaries = {
        number: _summary_for(recipe, CellTable.of(labels))
        for number, labels in dataset.maps(sorted({q.patch for q in questions}))
    }
    network = ReaderNetwork(recipe).to(runtime.device)

    def tokens(question: LandCoverQuestion) -> list[int]:
        return network.text.tokens(question.text, summaries[question.patch])

    # A token has at least one character, so only long texts need counting.
    fitting = [
        q
        for q in questions
        if len(q.text) + len(summaries[q.patch]) < POSITIONS or len(tokens(q)) <= POSITIONS
    ]
    if not fitting:
        lack = (
            f"none that fit in {POSITIONS} tokens. Use --preset laptop"
            if questions
            else "none. Build it with --resplit"
        )
        raise DatasetError(f"Of train questions, the dataset {dataset.name} has {lack}.")
    _start_at_the_priors(network, fitting)

    def loss(batch: NDArray[np.intp]) -> torch.Tensor:
        chosen = [fitting[index] for index in batch]
        logits = network(
            [tokens(q) for q in chosen], _images(recipe, runtime, [imagery.get(q.patch) for q in chosen])
        )
        cells, answers = (
            functional.binary_cross_entropy_with_logits(found, wanted.to(runtime.device), reduction="sum")
            for found, wanted in zip(logits, _targets(chosen), strict=True)
        )
        return (CELL_WEIGHT * cells + ANSWER_WEIGHT * answers) / len(chosen)

    long = len(questions) - len(fitting)
    notes = [f"{long:,} questions were left out, because their summaries pass {POSITIONS} tokens."] * bool(
        long
    )
    return TrainingTask(
        network,
        [len(summaries[q.patch]) for q in fitting],
        loss,
        [network.cells, network.answers],
        notes,
        network.pretrained,
    )


class NeuralReader:
    def __init__(self, trained: Trained, runtime: Runtime) -> None:
        self.name, self._recipe, self._runtime = trained.name, trained.card.recipe, runtime
        self._network = load_weights(ReaderNetwork(self._recipe, trained.folder), trained, runtime)

    @within_memory()
    @torch.inference_mode()
    def read(self, asked: Sequence[ReaderInput]) -> list[Reading | UnreadableQuestionError]:
        sequences = [
            self._network.text.tokens(one.question, _summary_for(self._recipe, one.table)) for one in asked
        ]
        readings: dict[int, Reading | UnreadableQuestionError] = {
            at: UnreadableQuestionError(f"{reason} Use the exact reader.")
            for at, one in enumerate(asked)
            if (reason := self._obstacle(one, len(sequences[at])))
        }
        order = sorted(set(range(len(asked))) - readings.keys(), key=lambda at: len(sequences[at]))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            images = _images(self._recipe, self._runtime, [asked[at].imagery for at in batch])
            logits = self._network([sequences[at] for at in batch], images)
            readings.update(zip(batch, map(_decoded, *logits), strict=True))
        return [readings[at] for at in range(len(asked))]

    def _obstacle(self, asked: ReaderInput, tokens: int) -> str | None:
        if tokens > POSITIONS:
            return f"The question and summary have {tokens:,} tokens, and {self.name} reads {POSITIONS:,}."
        if round(asked.table.whole_m2) > PATCH_M2:
            return f"{self.name} knows no area over {PATCH_M2:,} m², and this map is larger."
        if self._recipe.kind in IMAGE_READERS and asked.imagery is None:
            return f"{self.name} reads a reBEN patch's imagery, and there is none."
        return None


def _summary_for(recipe: Recipe, table: CellTable) -> str:
    return summary(table) if recipe.kind == "distilbert" else ""


def _images(recipe: Recipe, runtime: Runtime, folders: Sequence[Path | None]) -> torch.Tensor | None:
    if recipe.kind not in IMAGE_READERS:
        return None
    return runtime.batch([read_patch_image(folder) for folder in folders], PATCH_PIXELS, IMAGENET)


def _targets(questions: Sequence[LandCoverQuestion]) -> tuple[torch.Tensor, torch.Tensor]:
    answers = np.zeros((len(questions), len(ANSWERS)), dtype=np.float32)
    for row, question in zip(answers, questions, strict=True):
        row[[ANSWER_INDEX[answer] for answer in question.answer]] = 1
    return torch.tensor([[cell in q.cells for cell in CELLS] for q in questions]).float(), torch.from_numpy(
        answers
    )


def _start_at_the_priors(network: ReaderNetwork, questions: Sequence[LandCoverQuestion]) -> None:
    """Otherwise a short run is spent on learning that most answers are rare."""
    sample = questions[:: len(questions) // 20_000 + 1]
    for head, targets in zip((network.cells, network.answers), _targets(sample), strict=True):
        head.get_parameter("2.bias").data.copy_(targets.mean(dim=0).logit(eps=1e-4))


def _decoded(cells: torch.Tensor, answers: torch.Tensor) -> Reading:
    """The likeliest answer; if that is a class, also every other class that is likelier than not."""
    best = int(answers.argmax())
    chosen = (
        [at for at in range(UNLABELLED) if at == best or answers[at] > 0] if best < UNLABELLED else [best]
    )
    return Reading(
        tuple(ANSWERS[at] for at in chosen),
        tuple(cell for cell, logit in zip(CELLS, cells, strict=True) if logit > 0),
        (f"Its likeliest answer has a probability of {float(answers[best].sigmoid()):.2f}.",),
    )
