import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

from spreadcast import InputError
from spreadcast.evaluation.cascades import Trial, run_trials
from spreadcast.evaluation.significance import (
    METRICS,
    cascade_sums,
    compare,
    confidence_interval,
    holm,
    paired_test,
)


def trial_of(cascades, hits):
    targets = pl.DataFrame({"cascade": cascades, "rank": np.where(hits, 1.0, np.inf)})
    return Trial("any", targets, np.zeros((1, 3)), 0.0, 0.0)


def test_with_equal_cascades_it_is_students_paired_test():
    ours, theirs = np.random.default_rng(0).random((2, 30, 4)) < [[[0.6]], [[0.4]]]
    cascades = np.repeat(np.arange(30), 4)
    found = compare(trial_of(cascades, ours.ravel()), trial_of(cascades, theirs.ravel()))
    expected = stats.ttest_rel(ours.mean(axis=1), theirs.mean(axis=1))
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert (found.difference, found.units) == (pytest.approx(ours.mean() - theirs.mean()), 30)


def test_unequal_cascades_against_leaving_each_out_in_turn():
    draw = np.random.default_rng(1)
    cascades = np.repeat(np.arange(12), draw.integers(1, 40, 12))
    ours, theirs = draw.random((2, len(cascades))) < 0.5
    gaps = ours.astype(float) - theirs
    without = np.array([gaps[cascades != left].mean() for left in range(12)])
    error = math.sqrt(11 / 12 * ((without - without.mean()) ** 2).sum())
    found = compare(trial_of(cascades, ours), trial_of(cascades, theirs))
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 11))


def test_one_long_cascade_is_one_piece_of_evidence():
    cascades = np.concatenate([np.zeros(1000, int), np.arange(1, 30)])
    found = compare(trial_of(cascades, cascades == 0), trial_of(cascades, cascades < 0))
    assert found.difference > 0.95
    assert found.p_value > 0.2


def test_repeats_of_a_run_add_no_evidence():
    hits = np.random.default_rng(2).random((2, 60)) < 0.5
    ours, theirs = (cascade_sums(trial_of(np.arange(60) // 3, h).targets, "hits@10") for h in hits)
    assert paired_test([ours] * 5, [theirs] * 5) == pytest.approx(paired_test([ours], [theirs]))


def test_intervals_cover_and_tests_keep_their_level_when_cascades_differ_widely():
    draw, covered, rejected = np.random.default_rng(3), 0, 0
    for _ in range(200):
        cascades = np.repeat(np.arange(80), draw.lognormal(2, 1, 80).astype(int) + 1)
        hits = draw.random((2, len(cascades))) < draw.beta(1, 3, (2, 80))[:, cascades]
        first, second = (trial_of(cascades, row) for row in hits)
        interval = confidence_interval(first)
        covered += interval.low <= 0.25 <= interval.high
        rejected += compare(first, second).p_value < 0.05
    assert 0.91 <= covered / 200 <= 0.99
    assert rejected / 200 <= 0.08


def test_every_metric_has_an_interval_around_the_value_that_evaluate_reports(community):
    (trial,) = run_trials(community.events, "markov", "dyhgcn", 0, "cpu", {})
    for metric in METRICS:
        value, low, high = confidence_interval(trial, metric)
        assert value == pytest.approx(trial.summary()[metric])
        assert 0 <= low <= value <= high
        assert high - low > np.ptp(confidence_interval(trial, metric, level=0.5))


def test_a_target_given_no_chance_costs_what_log_loss_charges():
    targets = pl.DataFrame({"cascade": [0, 0, 1], "probability": [0.0, 0.5, 0.1]})
    value = confidence_interval(Trial("any", targets, np.zeros((1, 3)), 0, 0), "log_loss").value
    assert value == pytest.approx(-math.log(1e-12 * 0.5 * 0.1) / 3)


def test_cases_with_no_variation():
    none, every = (trial_of(np.arange(20), np.full(20, hit)) for hit in (False, True))
    assert confidence_interval(none) == pytest.approx((0, 0, 0.1797), abs=1e-4)
    assert confidence_interval(trial_of([0, 0], [True, False])) == (0.5, 0, 1)
    assert compare(none, none).p_value == 1
    assert compare(every, none).p_value == 2 / 2**20
    assert math.isnan(compare(trial_of([0], [True]), trial_of([0], [False])).p_value)


def test_refusals():
    trial = trial_of([0, 1], [True, False])
    with pytest.raises(InputError, match="same targets"):
        compare(trial, trial_of([0, 2], [True, False]))
    with pytest.raises(InputError, match="hits@10"):
        confidence_interval(trial, "fit_seconds")
    with pytest.raises(InputError, match="between 0 and 1"):
        confidence_interval(trial, level=95)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []
