import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_rel

from benchmarks import intervals
from ragjudge_core.features.compare.statistics import decide, paired, rows_needed


def of(differences):
    return paired(np.array(differences, float), np.arange(len(differences)))


def test_graded_scores_agree_with_scipys_paired_t_test():
    before, after = np.random.default_rng(0).integers(0, 5, (2, 1000)) / 4
    ours, theirs = of(after - before), ttest_rel(after, before)
    assert ours.p == pytest.approx(theirs.pvalue, rel=0.01)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(), abs=1e-4)
    assert ours.difference / ours.error == pytest.approx(theirs.statistic)


@pytest.mark.parametrize(("gains", "losses"), [(30, 10), (25, 14), (12, 20), (9, 2)])
def test_flips_agree_with_scipys_exact_sign_test(gains, losses):
    exact = binomtest(gains, gains + losses).pvalue
    assert exact / 2 < of([1] * gains + [-1] * losses + [0] * 160).p <= exact


@pytest.mark.parametrize("losses", [0, 1, 4])
def test_rare_losses_get_wilsons_bound(losses):
    expected = binomtest(losses, 200).proportion_ci(method="wilson").high
    assert of([-1] * losses + [0] * (200 - losses)).low == pytest.approx(-expected)


def test_identical_runs_are_never_certain():
    same = of([0] * 200)
    assert same.low < 0 < same.high
    assert decide([same], None) == ["cannot_tell"]
    assert decide([same], 0.05) == ["no_worse"]
    assert rows_needed(same, None, 1) is None


def test_too_few_identical_rows_ask_for_enough():
    few = of([0] * 30)
    assert decide([few], 0.05) == ["cannot_tell"]
    assert (rows := rows_needed(few, 0.05, 1)) < 100
    assert decide([of([0] * rows)], 0.05) == ["no_worse"]


def test_ten_of_ten_flipping_is_a_verdict():
    assert decide([of([1] * 10), of([-1] * 10)], None) == ["better", "worse"]
    assert 0 < of([1] * 10).low < 0.75


def test_repeating_a_turn_adds_no_certainty():
    once = np.array([1, 1, 0, 0, -1, 1, 0, 0.5])
    repeated = paired(np.repeat(once, 6), np.repeat(np.arange(8) * 3, 6))
    assert repeated[:4] == pytest.approx(of(once)[:4])


@pytest.mark.parametrize(
    ("ps", "found"), [([0.04, 0.01, 0.02], 3), ([0.04, 0.01, 0.03], 1), ([0.02, 0.02, 0.02], 0)]
)
def test_holm_steps_down_and_stops(ps, found):
    tests = [of([1] * 10)._replace(p=p) for p in ps]
    assert decide(tests, None).count("better") == found


@settings(derandomize=True)
@given(st.lists(st.floats(-1, 1) | st.sampled_from([-1, 0, 1]), min_size=5, max_size=60))
def test_the_interval_agrees_with_the_test_and_with_its_mirror(differences):
    test, mirror = of(differences), of([-each for each in differences])
    assert -1 <= test.low <= test.difference <= test.high <= 1
    assert test.low < test.high
    assert (test.p < 0.05) == (test.low > 0 or test.high < 0)
    assert (mirror.low, mirror.high) == pytest.approx((-test.high, -test.low))


@pytest.mark.parametrize("design", intervals.DESIGNS)
def test_simulated_error_rates_hold(design):
    found = intervals.cells(design, sizes=[30], margins=[0.08])
    assert min(found["difference covered"]) >= 0.93
    assert max(found["false better or worse"] + found["false no worse"]) <= 0.065
    if design != "conversations":
        assert min(found["mean covered"]) >= 0.93


def test_a_real_gain_is_found_and_several_metrics_raise_no_more_alarms():
    assert intervals.power() >= 0.8
    assert intervals.false_alarms(5, trials=1000) <= 0.065


@pytest.mark.parametrize("case", intervals.SETTLING)
def test_the_rows_asked_for_usually_settle_it(case):
    assert 0.74 <= intervals.settled(*case, trials=500)[1] <= 0.9
