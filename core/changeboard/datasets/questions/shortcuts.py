"""How far a model gets without looking at the images."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from changeboard.language.bias import bias_of
from changeboard.types.questions import LETTERS, NO, YES, Question, QuestionType

_FOLDS, _FEWEST, _MOST = 5, 40, 20_000


@dataclass(frozen=True)
class Shortcuts:
    questions: int
    answers: dict[str, int]
    l_b: float | None
    chance: float
    text_only: float | None
    """The guesser's accuracy; None if there are too few questions or pairs."""
    place_blind: float | None
    """For yes or no: the accuracy of saying yes wherever the window has that change in any place."""


def shortcuts(asked: Sequence[Question]) -> dict[QuestionType, Shortcuts]:
    found = {}
    for kind, answers in ((QuestionType.YES_NO, (YES, NO)), (QuestionType.CHOICE, LETTERS)):
        chosen = [question for question in asked if question.type is kind]
        counts = Counter(question.answer for question in chosen)
        bias, by_answer = bias_of(counts), {answer: counts[answer] for answer in answers}
        guessed = text_only_accuracy(chosen[:_MOST], answers)
        l_b, blind = bias.l_b if bias else None, _place_blind(chosen) if kind is QuestionType.YES_NO else None
        found[kind] = Shortcuts(len(chosen), by_answer, l_b, 1 / len(answers), guessed, blind)
    return found


def text_only_accuracy(asked: Sequence[Question], answers: Sequence[str]) -> float | None:
    """A logistic regression scores each possible answer from the words alone, cross-validated by pair."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict

    groups = np.array([question.pair_id for question in asked])
    if len(asked) < _FEWEST or len(set(groups)) < _FOLDS:
        return None
    cues = [_cues(question, at, answer) for question in asked for at, answer in enumerate(answers)]
    features = CountVectorizer(analyzer=list, binary=True).fit_transform(cues)
    right = np.array([[answer == question.answer for answer in answers] for question in asked])
    folds = GroupKFold(_FOLDS).split(features, groups=groups.repeat(len(answers)))
    guesser = LogisticRegression(max_iter=300)
    scores = cross_val_predict(guesser, features, right.ravel(), cv=folds, method="decision_function")
    return float(np.mean(scores.reshape(right.shape).argmax(axis=1) == right.argmax(axis=1)))


def _place_blind(asked: Sequence[Question]) -> float | None:
    about = [(q.pair_id, q.window, q.class_name, q.direction) for q in asked]
    present = {key for key, question in zip(about, asked, strict=True) if question.answer == YES}
    hits = [(key in present) == (question.answer == YES) for key, question in zip(about, asked, strict=True)]
    return sum(hits) / len(hits) if hits else None


def _cues(question: Question, at: int, answer: str) -> list[str]:
    words = re.findall(r"[\w-]+", question.text.lower())
    phrases = [*words, *map(" ".join, pairwise(words))]
    if not question.options:
        return [answer, *(f"{answer}: {phrase}" for phrase in phrases)]
    option = question.options[at]
    length_rank = sorted(map(len, question.options)).index(len(option))
    context = (*question.options, *words)
    beside = (f"{option} with {other}" for other in context)
    return [answer, f"length {length_rank}", *option.split(), *beside]
