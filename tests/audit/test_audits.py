import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from changeboard.demo.team import add_simulated_team
from changeboard.errors import AuditError, RefusedError
from changeboard.project.audits import findings, sampling
from changeboard.project.audits.findings import Finding
from changeboard.project.audits.report import report_html
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.review.voting import set_excluded
from changeboard.stats.bounds import lower_bound, reviews_needed
from changeboard.stats.with_machine import Comparison, ReviewedDecision
from changeboard.store import audits, summary
from changeboard.types.audits import Decision
from changeboard.types.regions import Direction, State
from changeboard.types.votes import Answer
from tests.support.building import state_of, vote
from tests.support.team import judged_project


def population(**sizes):
    states = [State(state) for state, size in sizes.items() for _ in range(size)]
    return [
        Decision(
            at,
            1,
            "building",
            Direction.APPEARED,
            state,
            State.DISCARDED if state is State.DISCARDED else State.PASSED,
            None,
        )
        for at, state in enumerate(states)
    ]


def test_149_of_149_show_98_percent():
    assert lower_bound(149, 149) == pytest.approx(0.9801, abs=5e-5)
    assert (reviews_needed(0.98), lower_bound(0, 10), lower_bound(9, 10, population=10)) == (149, 0, 0.9)


@pytest.mark.parametrize("precision", [0.8, 0.95, 0.985])
def test_in_1000_simulated_audits_the_bound_holds_95_percent_of_the_time(precision):
    decisions = population(machine_accepted=1000, machine_rejected=200, discarded=100)
    true = {*range(round(1000 * precision)), *range(1000, 1030), *range(1200, 1205)}
    results = [
        findings.result_of(
            [
                replace(item, finding="right" if item.region_id in true else "wrong")
                for item in sampling.draw(decisions, 149, 30, seed)
            ]
        )
        for seed in range(1000)
    ]
    assert np.mean([result.bound <= precision for result in results]) >= 0.95
    assert np.mean([result.bound for result in results]) > precision - 0.07
    assert np.mean([result.missed_low <= 35 <= result.missed_high for result in results]) >= 0.95
    assert np.mean([result.missed for result in results]) == pytest.approx(35, abs=1.5)


def test_figures_are_weighted_by_the_chance_of_being_drawn():
    accepted, discarded = population(machine_accepted=1, discarded=1)
    found = Comparison(
        [
            ReviewedDecision(replace(accepted, score=4.8), Finding.RIGHT, 10),
            ReviewedDecision(discarded, Finding.WRONG, 30),
        ]
    )
    assert [kept.precision for kept in found.pipelines.values()] == [0.25, 1, 1, 1]
    assert (found.thresholds[4.5].coverage, found.thresholds[4.9].precision) == (0.25, None)
    assert found.calibration["80% to 100%"].mean_probability == pytest.approx(0.95)


def test_the_intervals_of_the_papers_table_hold_under_unequal_weights():
    decisions = population(machine_accepted=1000, discarded=600)
    true = {decision.region_id for decision in decisions[:950] + decisions[1000:1090]}
    by_id, intervals = {decision.region_id: decision for decision in decisions}, []
    for seed in range(200):
        cases = [
            ReviewedDecision(
                by_id[item.region_id], Finding.RIGHT if item.region_id in true else Finding.WRONG, item.weight
            )
            for item in sampling.draw(decisions, 149, 30, seed)
        ]
        intervals.append(Comparison(cases).pipelines["Segmentation only"].precision_interval)
    assert np.mean([low <= 1040 / 1600 <= high for low, high in intervals]) >= 0.95
    assert max(high - low for low, high in intervals) < 0.2
    assert "% to " in Comparison(cases).tables()[0].rows[0][1].note


@pytest.fixture
def project(workspace):
    return judged_project(workspace)


def test_an_audit_teaches_nothing_until_it_closes_and_then_stays_true(workspace, project, cli, tmp_path):
    (accepted, rejected, _), options = project, ("-w", workspace.root)
    assert cli("audit", "start", "v1", "--size", 8, "--others", 4, "--target", 0.6, *options).code == 0
    audit, taught = audits.running(workspace.db), len(load_gallery(workspace).examples)
    sample = [item.region_id for item in audits.items(workspace.db, audit.id)]
    assert len(sample) == 16 and sample != sorted(sample)
    answers = {**dict.fromkeys([*accepted, rejected[0]], Answer.ACCEPT), accepted[0]: Answer.UNSURE}
    for region_id in sample:
        assert "Finish it" in cli("audit", "close", "v1", *options).err
        details = (
            {"class_name": "tree"}
            if region_id == accepted[1]
            else {"wrong_outline": region_id == accepted[2]}
        )
        last = vote(
            workspace,
            region_id,
            answers.get(region_id, Answer.REJECT),
            "<b>x</b>",
            audit_id=audit.id,
            **details,
        )
    assert (
        len(load_gallery(workspace).examples) == taught
        and state_of(workspace, rejected[0]) is State.MACHINE_REJECTED
    )
    assert json.loads(cli("audit", "list", "--json", *options).out)[0]["result"] is None

    closed = json.loads(cli("audit", "close", "v1", "--json", *options).out)
    assert closed["state"] == "passed" and closed["statement"][0].startswith(
        "At least 75.0% of this snapshot's 8 "
    )
    assert (closed["result"]["unsure"], closed["result"]["missed"]) == (1, 1)
    assert state_of(workspace, rejected[0]) is State.ACCEPTED
    with pytest.raises(RefusedError, match="final"):
        vote(workspace, last.region_id, Answer.UNDO, last.annotator, undoes=last.event_id)

    set_excluded(workspace, "<b>x</b>", True)
    vote(workspace, accepted[3], Answer.REJECT)
    assert json.loads(cli("audit", "list", "--json", *options).out) == [closed]
    assert cli("export", "masks", tmp_path / "masks", "--snapshot", "v1", *options).code == 0
    assert np.count_nonzero(Image.open(tmp_path / "masks" / "judged.png")) == 8 * 400
    assert cli("audit", "report", "v1", tmp_path / "v1.html", "--names", *options).code == 0
    report = (tmp_path / "v1.html").read_text(encoding="utf-8")
    assert report.count("&lt;b&gt;x&lt;/b&gt;") == 16 and "At least 75.0%" in report
    assert not any(word in report for word in ("src=", "href=", "are simulated"))
    machine = json.loads(cli("agreement", "--json", *options).out)
    assert machine["audit"]["pipelines"]["With Best-of-N"]["precision"] == 0.75
    assert machine["queue_biased"]["confusion"]["undecided"]["right"]["regions"] == 12


def test_abandoned_and_failed_audits_stay_listed(workspace, project, cli):
    first = sampling.start(workspace, "first", sampling.Plan(target=0.5, size=5, seed=1))
    with pytest.raises(AuditError, match="still open"):
        sampling.start(workspace, "second", sampling.Plan())
    findings.end(workspace, "first", abandon=True)
    second = sampling.start(workspace, "second", sampling.Plan(target=0.5, size=5, seed=1))
    assert audits.items(workspace.db, first.id) == audits.items(workspace.db, second.id)
    for item in audits.items(workspace.db, second.id):
        vote(workspace, item.region_id, Answer.REJECT, audit_id=second.id)
    findings.end(workspace, "second")
    assert [
        found["state"] for found in json.loads(cli("audit", "list", "--json", "-w", workspace.root).out)
    ] == ["failed", "abandoned"]
    assert "no result" in cli("audit", "report", "first", "x.html", "-w", workspace.root).err


def test_nothing_to_audit_leaves_no_snapshot(workspace, pair):
    with pytest.raises(AuditError, match="nothing to audit"):
        sampling.start(workspace, "early", sampling.Plan())
    assert workspace.db.rows("SELECT * FROM snapshots") == []


@pytest.mark.models
def test_the_demos_team_is_simulated_and_never_shown_as_human(demo, cli):
    add_simulated_team(demo)
    votes = summary.vote_counts(demo.db)
    add_simulated_team(demo)
    assert summary.vote_counts(demo.db) == votes and votes["human"] == 0
    people, simulated = (
        json.loads(cli("agreement", *flags, "--json", "-w", demo.root).out) for flags in ([], ["--simulated"])
    )
    assert (people["alpha"], people["audit"]) == (None, None)
    assert simulated["raw_agreement"] > 0.7 and simulated["audit"]["statement"][0].startswith(
        "By simulated votes"
    )


def test_the_report_shows_the_votes_of_an_excluded_annotator(workspace, project):
    with pytest.raises(AuditError, match="Draw at least 59"):
        sampling.start(workspace, "hopeless", sampling.Plan(size=3))
    audit = sampling.start(workspace, "v1", sampling.Plan(others=4))
    for name, answer in (("doubter", Answer.REJECT), ("believer", Answer.ACCEPT)):
        for item in audits.items(workspace.db, audit.id):
            vote(workspace, item.region_id, answer, name, audit_id=audit.id)
    set_excluded(workspace, "doubter", True)
    report = report_html(workspace.db, findings.end(workspace, "v1"))
    assert "16 of annotator 2" in report and report.count("reject (set aside)") == 16


def test_a_change_that_the_judge_renamed_is_not_the_segmenters_merit():
    [decision] = population(machine_accepted=1)
    found = Comparison([ReviewedDecision(decision, Finding.RIGHT, right_as_proposed=False)])
    assert [kept.precision for kept in found.pipelines.values()] == [0, 0, 0, 1]
