"""Read a script's answers from a table."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, ValidationError

from changeboard.errors import RefusedError
from changeboard.types.regions import Direction
from changeboard.types.votes import Answer

if TYPE_CHECKING:
    from pandas import DataFrame

_ANSWERS = {answer.value: answer for answer in Answer if answer is not Answer.UNDO}


class AnswerRow(BaseModel):
    region_id: int = Field(alias="region", ge=0, lt=2**63)
    answer: Answer
    class_name: str | None = Field(None, alias="class")
    direction: Direction | None = None


def answers_in(table: "DataFrame | Iterable[Mapping[str, Any]]") -> list[AnswerRow]:
    """The rows of a DataFrame or a list of dicts, with one for each region. Errors count rows from 1.

    `region` is the id, as a column or the index. `answer` is accept, reject, unsure, bad_imagery, True or False.
    `class` and `direction` are optional, and correct an accepted region. Anything else is ignored.
    """
    import pandas as pd  # the server never needs it

    frame = pd.DataFrame(table)
    if "region" not in frame and "region" in frame.index.names:
        frame = frame.reset_index("region")
    if len(frame) and (missing := [name for name in ("region", "answer") if name not in frame]):
        raise RefusedError(f"The table has no column named {missing[0]}. Add it.")
    frame = frame.filter(["region", "answer", "class", "direction"]).astype(object)
    rows: dict[int, AnswerRow] = {}
    for number, cells in enumerate(frame.where(frame.notna(), None).to_dict("records"), 1):
        where, given = f"Row {number} of the table", str(cells["answer"])
        answer = _ANSWERS.get({"True": "accept", "False": "reject"}.get(given, given))
        if answer is None:
            raise RefusedError(f"{where} has the answer {given}. Give {', '.join(_ANSWERS)}, True or False.")
        kept = cells if answer is Answer.ACCEPT else {"region": cells["region"]}
        try:
            row = AnswerRow.model_validate({**kept, "answer": answer})
        except ValidationError as error:
            fault = error.errors()[0]
            column, value = fault["loc"][0], fault["input"]
            raise RefusedError(f"{where} has the {column} {value}. {fault['msg']}.") from None
        if rows.setdefault(row.region_id, row) is not row:
            raise RefusedError(f"{where} names region {row.region_id} again. Give each region one row.")
    return list(rows.values())
