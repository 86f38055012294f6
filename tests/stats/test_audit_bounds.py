from dataclasses import replace

import numpy as np
import pytest

from changeboard.stats.bounds import lower_bound, reviews_needed
from changeboard.stats.findings import Finding, result_of
from changeboard.stats.sampling import draw
from changeboard.stats.with_machine import MachineAgreement, ReviewedDecision
from changeboard.types.audits import Decision
from changeboard.types.regions import Direction, State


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
        result_of(
            [
                replace(item, finding="right" if item.region_id in true else "wrong")
                for item in draw(decisions, 149, 30, seed)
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
    found = MachineAgreement(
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
            for item in draw(decisions, 149, 30, seed)
        ]
        intervals.append(MachineAgreement(cases).pipelines["Segmentation only"].precision_interval)
    assert np.mean([low <= 1040 / 1600 <= high for low, high in intervals]) >= 0.95
    assert max(high - low for low, high in intervals) < 0.2
    assert "% to " in MachineAgreement(cases).tables()[0].rows[0][1].note


def test_a_change_that_the_judge_renamed_is_not_the_segmenters_merit():
    [decision] = population(machine_accepted=1)
    found = MachineAgreement([ReviewedDecision(decision, Finding.RIGHT, right_as_proposed=False)])
    assert [kept.precision for kept in found.pipelines.values()] == [0, 0, 0, 1]
