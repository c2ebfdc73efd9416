import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from benchmarks import intervals
from ragjudge_core.features.compare.statistics import Mean, unpaired

SCORES = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=5, max_size=40)


def mean(values, turns=1):
    return Mean.of(np.repeat(np.array(values, float), turns), np.arange(len(values)).repeat(turns))


def test_large_runs_agree_with_scipys_welch_test():
    random = np.random.default_rng(0)
    before, after = random.beta(2, 2, 3000), random.beta(2, 2.1, 1000)
    test, welch = unpaired(mean(before), mean(after)), ttest_ind(after, before, equal_var=False)
    assert (test.low, test.high) == pytest.approx(tuple(welch.confidence_interval()), abs=5e-4)
    assert test.p == pytest.approx(welch.pvalue, rel=0.15)


def test_perfect_runs_are_never_certain():
    test = unpaired(mean([1] * 10), mean([1] * 10))
    assert test.low < -0.25 and test.high > 0.25 and test.p == 1


def test_repeating_a_turn_adds_no_certainty():
    both = [1] * 15 + [0] * 5, [1] * 10 + [0] * 10
    once, often = (unpaired(*(mean(x, turns) for x in both)) for turns in (1, 8))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


@settings(max_examples=50)
@given(SCORES, SCORES)
def test_the_interval_agrees_with_the_test_and_with_its_mirror(ours, theirs):
    test, mirror = unpaired(mean(ours), mean(theirs)), unpaired(mean(theirs), mean(ours))
    assert -1 <= test.low <= test.difference <= test.high <= 1
    assert (mirror.low, mirror.high) == pytest.approx((-test.high, -test.low))
    assert (test.p < 0.05) == (not test.low <= 0 <= test.high) or abs(test.p - 0.05) < 0.001


@pytest.mark.parametrize("design", ["independent", "conversations"])
def test_simulated_error_rates_hold_on_small_and_unequal_runs(design):
    found = intervals.unpaired_cells(design, trials=400, sizes=[(15, 60)])
    assert min(found["difference covered"]) >= 0.93
    assert max(found["false better or worse"] + found["false no worse"]) <= 0.065


def test_a_real_fall_is_found():
    assert intervals.unpaired_power(trials=300) >= 0.85
