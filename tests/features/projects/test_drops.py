import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, fisher_exact

from benchmarks import drops as simulation
from ragjudge_core.features.projects.drops import Change, Tally, latest_change, total


def singles(problems, rows=200):
    return Tally.of([(1, 1)] * problems + [(1, 0)] * (rows - problems))


def change(problems, by="day", rows=200):
    return latest_change([singles(count, rows) for count in problems], by)


def test_tallies_add_up_and_survive_being_stored():
    first, second = [(3, 1), (1, 0)], [(5, 5), (0, 0)]
    both = total([Tally.of(first), Tally.of(second)])
    assert both == Tally.of(first + second) == Tally(*json.loads(json.dumps(both)))
    assert (both[:3], both.share) == ((9, 6, 3), 6 / 9)
    assert (total([]), Tally().share, Tally().likely_range) == (Tally(), 0, (0, 1))


def test_the_likely_range_is_wilsons_over_what_is_independent():
    wilson = pytest.approx(tuple(binomtest(4, 40).proportion_ci(method="wilson")))
    assert singles(4, 40).likely_range == wilson
    assert Tally.of([(5, 5)] * 4 + [(5, 0)] * 36).likely_range == wilson


@pytest.mark.parametrize("before", [(4, 5, 3, 6, 4, 4, 4), (1, 8, 2, 7, 3, 8, 1)])
def test_a_week_is_tested_against_all_those_before_it(before):
    found = change([*before, 12], "week", rows=42)
    assert found == Change("worse", singles(12, 42), singles(30, 294), 1, 7)


@pytest.mark.parametrize(
    ("problems", "verdict", "periods", "earlier"),
    [
        ([20], "cannot_tell", 1, 0),
        ([20] * 40, "steady", 1, 28),
        ([20] * 28 + [32], "cannot_tell", 1, 28),
        ([20] * 28 + [40], "worse", 1, 28),
        ([20] * 28 + [160], "worse", 1, 28),
        ([20] * 28 + [32, 32], "worse", 2, 28),
        ([20] * 28 + [4], "better", 1, 28),
        pytest.param([20] * 28 + [120, 22], "steady", 1, 28, id="a bad day that has passed"),
        pytest.param([160] + [20] * 20 + [80], "worse", 1, 21, id="after an outage"),
        pytest.param([20, 20, 20, 20, 20, 50, 50] * 5, "steady", 1, 28, id="weekends"),
        ([0] * 9, "steady", 1, 8),
        ([0] * 9 + [1], "steady", 1, 9),
        ([0] * 9 + [10], "worse", 1, 9),
        ([200] * 9, "steady", 1, 8),
    ],
)
def test_verdicts_by_day(problems, verdict, periods, earlier):
    found = change(problems)
    assert (found.verdict, found.periods, found.earlier) == (verdict, periods, earlier)


def test_few_rows_tell_only_a_plain_change():
    assert change([1, 1, 1], "week", rows=10).verdict == "cannot_tell"
    assert change([1, 1, 9], "week", rows=10).verdict == "worse"


@pytest.mark.parametrize(("before", "rows"), [(0, 5), (0, 42), (3, 10), (30, 42), (150, 20)])
def test_small_counts_come_close_to_fishers_exact_test(before, rows):
    for count in range(rows + 1):
        found = latest_change([singles(before, 300), singles(count, rows)], "week")
        exact = fisher_exact([[count, rows - count], [before, 300 - before]], "greater").pvalue
        assert exact < 0.025 if found.verdict == "worse" else exact > 0.005


def test_one_long_bad_conversation_is_not_a_drop():
    usual = [(1, 1)] * 20 + [(1, 0)] * 180
    days = [Tally.of(usual)] * 28
    assert not latest_change([*days, Tally.of([*usual, (40, 40)])], "day").is_real
    assert latest_change([*days, Tally.of(usual + [(1, 1)] * 40)], "day").verdict == "worse"


CONVERSATIONS = st.tuples(st.integers(0, 50), st.integers(0, 50)).filter(any)
PERIODS = st.lists(CONVERSATIONS.map(lambda pair: (sum(pair), pair[0])), min_size=1, max_size=4)


@given(st.lists(PERIODS.map(Tally.of), min_size=2), st.sampled_from(["day", "week"]))
def test_any_verdict_agrees_with_its_own_figures(tallies, by):
    found = latest_change(tallies, by)
    assert found.latest == total(tallies[-found.periods :])
    assert found.before == total(tallies[-found.periods - found.earlier : -found.periods])
    assert not found.is_real or (found.verdict == "worse") == (
        found.latest.share > found.before.share
    )


def test_false_alarms_are_rare_and_a_doubling_is_told_soon_and_once():
    traffic = simulation.Traffic(turns=3, correlation=0.1)
    assert simulation.false_alarms(traffic, years=20) <= 1
    in_two_days, _, twice = simulation.rises(traffic, trials=100)
    assert in_two_days >= 0.9
    assert twice <= 0.1
