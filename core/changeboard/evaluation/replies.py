"""Ask a question in words, and read a reply without guessing."""

import re

from changeboard.evaluation.items import Item
from changeboard.store.questions import LETTERS, QuestionType

_INSTRUCTIONS = {
    QuestionType.YES_NO: "Answer with Yes or No.",
    QuestionType.CHOICE: "Answer with the letter.",
    QuestionType.OPEN: "Answer in one sentence.",
}
_ABOUT_CELLS = (
    "The image is a 4x4 grid, with columns a to d from the left and rows 1 to 4 from the top. "
    'On a second line, write "Cells:" and the cells that show the change, or "Cells: none".'
)
_CELL_LINE = re.compile(r"\bcells?\s*:(.*)", re.IGNORECASE)
_LEAD_IN = re.compile(r"\b(?:answer|option|choice)(?: is\s*:?|\s*:)\s*", re.IGNORECASE)


def prompt_text(item: Item, *, cells: bool) -> str:
    options = [f"{letter}. {option}" for letter, option in zip(LETTERS, item.options, strict=False)]
    lines = [
        "The first image is before and the second is after.",
        item.question,
        *options,
        _INSTRUCTIONS[item.type],
    ]
    return "\n".join([*lines, *[_ABOUT_CELLS] * cells])


def answer_in(reply: str, item: Item) -> str | None:
    """None for a reply that gives no answer, or more than one."""
    text = _CELL_LINE.sub("", reply).replace("*", "").strip()
    if item.type is QuestionType.OPEN:
        return text or None
    text = _LEAD_IN.split(text)[-1].strip(" \n\"'`")
    return _letter(text, item.options) if item.options else _yes_or_no(text.lower())


def cells_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"\b[a-d][1-4]\b", text.lower())))


def cell_line_of(reply: str) -> tuple[str, ...] | None:
    line = _CELL_LINE.search(reply.replace("*", ""))
    return cells_in(line[1]) if line else None


def _yes_or_no(text: str) -> str | None:
    if text.rstrip(".") in ("true", "false"):
        return "Yes" if text.startswith("true") else "No"
    # "No idea" and "yes or no" are not answers.
    opening = re.match(r"(yes|no)\s*($|[.,;:!\n(]|- )", text)
    return opening[1].capitalize() if opening else None


def _letter(text: str, options: tuple[str, ...]) -> str | None:
    said = text.casefold().rstrip(".")
    spelt_out = [
        letter
        for letter, option in zip(LETTERS, options, strict=False)
        if option.casefold().rstrip(".") == said
    ]
    if len(spelt_out) == 1:
        return spelt_out[0]
    # The A of "A building appeared" is no letter.
    opening = re.match(r"(?:option )?\(?([a-d])\s*(?:$|[.):\n]|- |,(?! *[a-d]\b))", text, re.IGNORECASE)
    several = len(set(re.findall(r"(?m)(?:^|\s)\(?([A-D])[.)]", text))) > 1
    return (
        opening[1].upper()
        if opening and not several and opening[1].upper() in LETTERS[: len(options)]
        else None
    )
