"""Ask a question in words, and read a reply without guessing."""

import re
import unicodedata

from changeboard.datasets.evaluation.items import EvaluationItem
from changeboard.language.grid import CELLS
from changeboard.types.questions import LETTERS, QuestionType

_INSTRUCTIONS = {
    QuestionType.YES_NO: "Answer with Yes or No.",
    QuestionType.CHOICE: "Answer with the letter.",
    QuestionType.OPEN: "Answer in one sentence.",
}
_ABOUT_IMAGES = "The first image is before and the second is after."
_ABOUT_CELLS = (
    "The image is a 4x4 grid, with columns a to d from the left and rows 1 to 4 from the top. "
    'On a second line, write "Cells:" and the cells that show the change, or "Cells: none".'
)
_CELL_LINE = re.compile(r"\bcells?\s*:\s*(.*)", re.IGNORECASE)
_LEAD_IN = re.compile(r"(?i)\b(?:answer|(?:correct|right|best) (?:option|choice))(?: is\s*:?|\s*:)\s*")
_WRAPPED = re.compile(r'(?is)<answer>(.*?)</answer>|\\boxed\{(.*?)\}|"answer"\s*:\s*"(.*?)"')


def prompt_text(item: EvaluationItem, *, cells: bool) -> str:
    options = [f"{letter}. {option}" for letter, option in zip(LETTERS, item.options, strict=False)]
    lines = [_ABOUT_IMAGES, item.question, *options, _INSTRUCTIONS[item.type]]
    return "\n".join([*lines, *[_ABOUT_CELLS] * cells])


def answer_in(reply: str, item: EvaluationItem) -> str | None:
    """None for a reply that gives no answer, or more than one."""
    text = _CELL_LINE.sub("", reply).replace("*", "").replace("\N{NO-BREAK SPACE}", " ").strip()
    if item.type is QuestionType.OPEN:
        return text or None
    text = unicodedata.normalize("NFKC", text)  # full-width letters
    if wrapped := _WRAPPED.findall(text):
        text = "".join(wrapped[-1])
    # Its opening counts first; failing that, what follows each "the answer is".
    parts = (part.strip(" \n\"'`") for part in _LEAD_IN.split(text))
    read = (_letter(part, item.options) if item.options else _yes_or_no(part.lower()) for part in parts)
    answers = set(filter(None, read))
    return answers.pop() if len(answers) == 1 else None


def cells_in(text: str) -> tuple[str, ...]:
    """A range, such as a1-b2, is the block between its corners."""
    cells = []
    for first, last in re.findall(r"\b([a-d][1-4])(?: ?(?:-|to) ?([a-d][1-4]))?\b", text.lower()):
        (left, right), (top, bottom) = (sorted(axis) for axis in zip(first, last or first, strict=True))
        cells += [cell for cell in CELLS if left <= cell[0] <= right and top <= cell[1] <= bottom]
    return tuple(dict.fromkeys(cells))


def cell_line_of(reply: str) -> tuple[str, ...] | None:
    line = _CELL_LINE.search(reply.replace("*", ""))
    return cells_in(line[1]) if line else None


def _yes_or_no(text: str) -> str | None:
    if text.rstrip(".") in ("true", "false"):
        return "Yes" if text.startswith("true") else "No"
    # The no of "no idea" and of "no new house" is not an answer.
    said = re.findall(r"\b(yes\b|no(?= *(?:$|[^\w ]|there\b|it\b|because\b)))", text, re.MULTILINE)
    if len(set(said)) != 1:
        return None
    opening = r"no\b(?! +(?!there|it|because)\w)" if said[0] == "no" else r"yes\b"
    return said[0].capitalize() if re.match(opening, text) else None


def _letter(text: str, options: tuple[str, ...]) -> str | None:
    texts = [unicodedata.normalize("NFKC", option).casefold().strip(".") for option in options]

    def spelt_out(said: str) -> list[str]:
        said = said.casefold().strip(" .")
        return [letter for letter, option in zip(LETTERS, texts, strict=False) if option == said]

    if len(named := spelt_out(text)) == 1:
        return named[0]
    opening = re.match(r"(?:option )?[(\[]?([a-d])\b([.):\]]?)(.*)", text, re.IGNORECASE | re.DOTALL)
    if not opening or (letter := opening[1].upper()) not in LETTERS[: len(options)]:
        return None
    rest = opening[3]
    # The A of "A shed appeared" is no letter.
    is_letter = opening[2] or not re.match(r" +\w", rest) or rest.startswith(" is ") or spelt_out(rest)
    offers_another = re.match(r"(?i)[\s,/&]*(?:or|and)?\s*\(?[a-d](?:\)|\.|,|$)", rest)
    another = offers_another or re.search(r"(?m)^\(?[A-D][.)]", rest[1:])
    return letter if is_letter and not another and spelt_out(rest) in ([], [letter]) else None
