import numpy as np
import pytest

from benchmarks.corrected import simulate
from ragjudge_core.features.review.statistics import corrected, power_tuned
from ragjudge_core.stats import Z_95, wilson


@pytest.mark.parametrize("slope", [-1, 0, 0.3, 1])
@pytest.mark.parametrize("labels", [10, 100, 290])
def test_power_tuning_agrees_with_ppi_python(slope, labels):
    from ppi_py import ppi_mean_ci

    random = np.random.default_rng(labels)
    people = random.integers(0, 5, 300) / 4
    judge = slope * people + random.normal(0, 0.05, 300)
    given = people[:labels], judge[:labels], judge[labels:]
    estimate, variance, _ = power_tuned(*given, labels)
    reach = Z_95 * variance**0.5
    theirs = np.ravel(ppi_mean_ci(*given, alpha=0.05))
    assert [estimate - reach, estimate + reach] == pytest.approx(theirs)


def test_a_lenient_judge_narrows_the_interval_and_it_still_covers():
    found = simulate("lenient", 0.6, 100, trials=1000)
    assert found["covered"] >= 0.93 > found["judge alone covered"]
    assert found["width"] < 0.9 * found["labels alone"]
    assert found["promised with more"] == pytest.approx(found["with more"], rel=0.05)


def test_a_guessing_judge_does_no_harm():
    found = simulate("guessing", 0.6, 100, trials=1000)
    assert found["covered"] >= 0.93
    assert found["width"] == pytest.approx(found["labels alone"], rel=0.03)


@pytest.mark.parametrize(
    "cell", [("harsh", 0.98, 30), ("lenient", 0.02, 30), ("harsh", 0.6, 30, 0.1)]
)
def test_few_labels_cover_near_the_ends_and_for_a_difference(cell):
    assert simulate(*cell, trials=500)["covered"] >= 0.93


@pytest.mark.parametrize(("value", "lowest"), [(0, 0), (1, 0), (0.5, 0), (0, -1), (-1, -1)])
def test_equal_values_never_give_zero_width(value, lowest):
    found = corrected(*(np.full(size, float(value)) for size in (20, 20, 500)), lowest)
    assert lowest <= found.low <= found.estimate == value <= found.high <= 1
    assert found.high - found.low > found.width_with_more > 0.01


def test_with_every_row_labelled_it_is_peoples_own_mean():
    people = np.array([1.0] * 15 + [0.0] * 5)
    found = corrected(people, people[::-1], np.empty(0))
    assert found[:5] == pytest.approx((0.75, *wilson(0.75, 20), 20, 0))


def test_range_covers_where_conversations_pass_or_fail_together():
    random, covered = np.random.default_rng(0), {True: 0, False: 0}
    for _ in range(400):
        clusters = random.permutation(np.repeat(np.arange(30), 10))
        people = (random.random(30) < 0.6)[clusters] * 1.0
        judge = np.where(random.random(300) < 0.85, people, 1 - people)
        for heeded in covered:
            found = corrected(people[:60], judge[:60], judge[60:], 0, clusters if heeded else None)
            covered[heeded] += found.low <= 0.6 <= found.high
    assert covered[True] / 400 >= 0.93 > 0.85 > covered[False] / 400


def test_rows_that_stand_alone_are_not_widened():
    people, judge = np.random.default_rng(0).random((2, 100))
    given = people[:30], (people + judge)[:30] / 2, judge[30:], 0
    assert corrected(*given, np.arange(100)) == pytest.approx(corrected(*given))
