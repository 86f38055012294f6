"""The dataset card."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import jinja2

from changeboard import __version__
from changeboard.datasets.questions.shortcuts import shortcuts
from changeboard.project.audits import findings
from changeboard.project.datasets import negatives
from changeboard.project.datasets.contents import Contents
from changeboard.project.gallery.loading import load_gallery
from changeboard.resources import DATA
from changeboard.store import audits, evidence, negative_audits, pairs
from changeboard.textfiles import read_text
from changeboard.types.audits import CLOSED
from changeboard.types.pairs import SPLITS, Pair
from changeboard.types.questions import Question, QuestionType


def card(contents: Contents, asked: Sequence[Question]) -> str:
    workspace, snapshot = contents.workspace, contents.snapshot
    settings = workspace.settings.model_dump(exclude={"team", "dataset"})
    taught = {example.scene for example in load_gallery(workspace).examples}
    learned = contents.taught_heads()
    splits = defaultdict(set)
    for question in asked:
        splits[question.pair_id].add(question.split)

    def named(chosen: Iterable[Pair]) -> list[str]:
        return [f"{pair.name} ({', '.join(sorted(splits[pair.id])) or 'no questions'})" for pair in chosen]

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["plain"] = _plain
    return environment.from_string(read_text(DATA / "dataset_card.md")).render(
        version=__version__,
        about=workspace.settings.dataset,
        synthetic=any(pair.synthetic for pair in contents.pairs),
        types=list(QuestionType),
        splits=[split for split in SPLITS if any(question.split == split for question in asked)],
        counts=Counter((question.split, question.type) for question in asked),
        tallies={
            title: Counter(getattr(question, name) or "none" for question in asked).most_common()
            for title, name in (
                ("Class", "class_name"),
                ("Rests on", "basis"),
                ("Worded by", "writer"),
                ("Review", "review"),
            )
        },
        shortcuts=shortcuts(asked),
        audit=_audit(contents),
        negatives=[negatives.statement(audit) for audit in negative_audits.every(workspace.db)],
        taught=named(pair for pair in contents.pairs if pair.scene in taught),
        learned=named(pair for pair in pairs.every(workspace.db, removed_too=True) if pair.name in learned),
        held_out_teach=workspace.settings.gallery.teach_from_held_out,
        in_blocks=any(pair.blocks for pair in contents.pairs),
        models=evidence.models(workspace.db),
        settings=json.dumps(
            {
                **settings,
                **(snapshot.settings if snapshot else {}),
                **{key: settings[key] for key in ("questions", "gallery")},
            },
            indent=1,
        ),
    )


def _audit(contents: Contents) -> list[str]:
    if contents.snapshot is None:
        return [
            "There is no audit of the regions as they are exported here, so their precision is not measured."
        ]
    db = contents.workspace.db
    audit = findings.find_audit(db, contents.snapshot.name)
    if audit.state != CLOSED:
        return [f"The audit of the snapshot {audit.name} is {audit.state}, so its precision is not measured."]
    result = findings.result_of(audits.items(db, audit.id))
    return [f"This is the snapshot {audit.name}.", *findings.statement(audit, result)]


def _plain(text: object) -> str:
    """Users' text, with nothing left that Markdown or HTML would act on."""
    return re.sub(r"([\\`*_\[\]<>|#&])", r"\\\1", " ".join(str(text).split()))
