import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from ragjudge_core.stats import mean_interval


def interval(values):
    values = np.asarray(values, dtype=float)
    return mean_interval(len(values), values.sum(), (values**2).sum())


@pytest.mark.parametrize(("passes", "rows"), [(0, 10), (10, 10), (3, 7), (180, 200)])
def test_pass_fail_interval_is_wilsons(passes, rows):
    expected = binomtest(passes, rows).proportion_ci(method="wilson")
    assert interval([1] * passes + [0] * (rows - passes)) == pytest.approx(expected, abs=1e-6)


@settings(derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_interval_holds_the_mean_and_is_never_a_point(values):
    low, high = interval(values)
    assert 0 <= low <= np.mean(values) + 1e-9
    assert np.mean(values) - 1e-9 <= high <= 1
    assert high - low > 0.01


@pytest.mark.parametrize("truth", [0.1, 0.5, 0.95])
def test_interval_covers_five_level_scores(truth):
    trials = np.random.default_rng(0).binomial(4, truth, (1000, 30)) / 4
    assert np.mean([low <= truth <= high for low, high in map(interval, trials)]) >= 0.93
