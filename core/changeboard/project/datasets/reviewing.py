"""A reviewer's word on a question. A closed answer comes from the verdicts, and cannot be edited."""

from changeboard.errors import RefusedError
from changeboard.store import jobs, questions
from changeboard.store.database import Database
from changeboard.types.jobs import QuestionsJob
from changeboard.types.questions import APPROVED, DROPPED, EDITED, NO, YES, Question, QuestionType

_LONGEST = 500


def approve(db: Database, question: Question, reviewer: str | None) -> None:
    """One that was edited stays so: the approval rate is of questions as they were written."""
    if question.review == DROPPED:
        jobs.enqueue(db, QuestionsJob())
    _record(
        db,
        question,
        reviewer,
        EDITED if question.writer == "reviewer" else APPROVED,
        question.text,
        question.answer,
    )


def drop(db: Database, question: Question, reviewer: str | None) -> None:
    _record(db, question, reviewer, DROPPED, question.text, question.answer)


def edit(db: Database, question: Question, reviewer: str | None, text: str, answer: str) -> None:
    text, answer = " ".join(text.split()), " ".join(answer.split())
    if not all(
        0 < len(part) <= _LONGEST and "**" not in part and "\\n" not in part for part in (text, answer)
    ):
        raise RefusedError(
            f"A question and its answer each need 1 to {_LONGEST} characters, without ** or \\n. Mend it."
        )
    if question.type is QuestionType.OPEN and answer.strip(".").capitalize() in (YES, NO):
        raise RefusedError("An open answer cannot be a bare yes or no. Write a sentence.")
    if (text, answer) != (question.text, question.answer):
        _record(db, question, reviewer, EDITED, text, answer)


def _record(
    db: Database, question: Question, reviewer: str | None, outcome: str, text: str, answer: str
) -> None:
    with db.transaction():
        if not questions.exists(db, question.id):
            raise RefusedError("A verdict has just replaced this question. Reload the page.")
        questions.review(
            db, question.id, reviewer, outcome, text, answer if question.type is QuestionType.OPEN else None
        )
