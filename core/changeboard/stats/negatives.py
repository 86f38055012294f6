"""Audit the answers "no", which rest on the pipeline having missed nothing."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from changeboard.errors import AuditError
from changeboard.stats.bounds import at_least, lower_bound
from changeboard.types.audits import NegativeAudit
from changeboard.types.questions import NO, YES, Question

UNSURE = "Unsure"
# A reviewer who overlooks the changes that are known would overlook the missed ones too.
_LEAST_NOTICED = 0.75


@dataclass(frozen=True)
class NegativeResult:
    drawn: int
    right: int
    controls: int
    """The answers "yes" that were mixed in."""
    noticed: int
    bound: float | None
    """None if too few of the controls were noticed."""


def draw_questions(asked: Sequence[Question], size: int, seed: int) -> list[str]:
    """Half as many answers "yes" are shuffled in, so that the reviewer cannot know what is expected."""
    chance = random.Random(seed)
    negatives, positives = ([found.id for found in asked if found.answer == answer] for answer in (NO, YES))
    if not negatives:
        raise AuditError(
            'No question has the answer "no" yet. Accept some regions, and run `changeboard questions`.'
        )
    drawn = chance.sample(negatives, min(size, len(negatives)))
    drawn += chance.sample(positives, min(math.ceil(len(drawn) / 2), len(positives)))
    chance.shuffle(drawn)
    return drawn


def result_of(audit: NegativeAudit) -> NegativeResult | None:
    """None unless it was finished. Unsure counts as wrong."""
    if audit.is_open or audit.abandoned:
        return None
    replies = [reply for question, reply in audit.items if question.answer == NO]
    right = replies.count(NO)
    controls = [reply for question, reply in audit.items if question.answer == YES]
    attentive = controls.count(YES) >= _LEAST_NOTICED * len(controls)
    bound = lower_bound(right, len(replies), audit.population) if attentive else None
    return NegativeResult(len(replies), right, len(controls), controls.count(YES), bound)


def statement(audit: NegativeAudit) -> str:
    title = f"Audit {audit.id} of negatives"
    if (result := result_of(audit)) is None:
        given = sum(reply is not None for _, reply in audit.items)
        return f"{title} is {'open' if audit.is_open else 'abandoned'}, with {given} of {len(audit.items)} replies."
    confirmed = f"{result.noticed} of the {result.controls}"
    controls = f'the reviewer confirmed {confirmed} answers "yes" that were mixed in'
    if result.bound is None:
        return f'{title} gives no bound: {controls}, so their "no" shows little.'
    return (
        f"{title}: {result.right} of {result.drawn} were right, so at least {at_least(result.bound)} "
        f'of the {audit.population:,} answers "no" of that time are right, with 95% confidence; {controls}.'
    )
