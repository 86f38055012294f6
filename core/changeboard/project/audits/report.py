"""An audit as one HTML file, and the list of all audits."""

import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import jinja2

from changeboard import __version__
from changeboard.errors import AuditError
from changeboard.outputs import Kind, new_file, starts_with
from changeboard.project.audits.findings import progress_of, result_of, statement, status_of
from changeboard.resources import DATA
from changeboard.stats.between_people import Panel
from changeboard.stats.bounds import at_least
from changeboard.stats.figures import Figure, Table
from changeboard.stats.ratings import label_of, ratings_of
from changeboard.stats.with_machine import Comparison, audit_cases
from changeboard.store import audits, pairs, people, pseudonyms, snapshots, votes
from changeboard.store.database import Database
from changeboard.types.audits import CLOSED, Audit
from changeboard.types.regions import ACCEPTED, Source


def audit_list(db: Database) -> Table:
    rows = []
    for audit in audits.every(db):
        given, needed = progress_of(db, audit)
        bound = at_least(result_of(audits.items(db, audit.id)).bound, 2) if audit.state == CLOSED else "-"
        cells = (
            _time(audit.created_at),
            status_of(db, audit),
            f"{given:,} of {needed:,}",
            f"{100 * audit.target:g}%",
            bound,
        )
        rows.append(
            [Figure(audit.name, "simulated" * (audit.source is Source.SIMULATED)), *map(Figure, cells)]
        )
    return Table(
        "Every audit of this project", ["Audit", "Started (UTC)", "State", "Votes", "Target", "Bound"], rows
    )


def write_report(db: Database, audit: Audit, path: Path, *, overwrite: bool, names: bool = False) -> None:
    page = report_html(db, audit, names=names)
    with new_file(path, Kind("an earlier audit report", _is_report), overwrite=overwrite) as partial:
        partial.write_text(page, encoding="utf-8")


def _is_report(path: Path) -> bool:
    marks = ("<title>Audit ", "<p><small>Changeboard ")
    return starts_with(path, b"<!doctype html>") and all(mark in path.read_text("utf-8") for mark in marks)


def report_html(db: Database, audit: Audit, *, names: bool = False) -> str:
    """People appear under pseudonyms, unless `names` is set."""
    snapshot = snapshots.find(db, audit.name)
    if audit.state != CLOSED or snapshot is None:
        raise AuditError(
            f"The audit {audit.name} is {audit.state}, so it has no result. Report on a closed one."
        )
    items, cases = audits.items(db, audit.id), audit_cases(db, audit)
    opinions = {
        one.vote_id: one for one in people.opinions(db, [vote for item in items for vote in item.vote_ids])
    }
    shown = pseudonyms.Namer(db, real=names)
    pair_names, cast = (
        {pair.id: pair.name for pair in pairs.every(db, removed_too=True)},
        votes.in_audit(db, audit.id),
    )
    drawn = {item.region_id: (item, case.decision) for item, case in zip(items, cases, strict=True)}
    rows = []
    for vote_id, (vote, at) in cast.items():
        item, decision = drawn[vote.region_id]
        claim = f"{decision.class_name} {decision.direction}"
        rows.append(
            (
                item.region_id,
                pair_names[decision.pair_id],
                claim,
                item.stratum,
                f"{item.weight:.4g}",
                "-" if decision.score is None else f"{decision.score:.2f}",
                shown(vote.annotator, vote.source),
                label_of(opinions[vote_id], (decision.class_name, decision.direction))
                if vote_id in opinions
                else f"{vote.answer} (set aside)",
                "-" if vote.milliseconds is None else f"{vote.milliseconds / 1000:.1f}",
                _time(at),
                item.finding,
            )
        )
    set_aside = Counter(
        shown(vote.annotator, vote.source) for vote_id, (vote, _) in cast.items() if vote_id not in opinions
    )
    headers = [
        "Region",
        "Pair",
        "Claim",
        "Stratum",
        "Weight",
        "Score",
        "Annotator",
        "Vote",
        "Seconds",
        "Time (UTC)",
        "Finding",
    ]
    between = [Panel(ratings_of(list(opinions.values()))).headline()] * (audit.votes_each > 1)
    template = jinja2.Template((DATA / "audit_report.html").read_text(encoding="utf-8"), autoescape=True)
    return str(
        template.render(
            audit=audit,
            simulated=audit.source is Source.SIMULATED,
            statement=statement(audit, result_of(items)),
            tables=[*Comparison(cases).tables(), *between, audit_list(db)],
            votes=Table("The raw votes", headers, [[Figure(str(cell)) for cell in row] for row in rows]),
            set_aside=set_aside,
            uncovered=sum(found.state in ACCEPTED for found in snapshots.decisions(db, audit.id))
            - result_of(items).population,
            started=_time(audit.created_at),
            ended=_time(audit.ended_at or 0),
            settings=json.dumps(snapshot.settings, indent=1, ensure_ascii=False),
            version=__version__,
        )
    )


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"
