"""Whether the share of rows with a problem has changed in the latest days or weeks."""

from collections.abc import Iterable, Sequence
from math import copysign, log, sqrt
from typing import Literal, NamedTuple

from ragjudge_core.stats import PRIOR_CLUSTERS, wilson

By = Literal["day", "week"]
Verdict = Literal["worse", "better", "steady", "cannot_tell"]

MAX_EARLIER = {"day": 28, "week": 8}
MIN_ROWS = 30
# Standard errors, for one period and for two. Days are tested more often, so they need more.
PROVEN = {"day": (3.3, 2.65), "week": (2.2, 2.2)}
SUGGESTIVE = {"day": 2.0, "week": 1.6}
# Wobble is the variance between periods beyond chance, as a share of one row's.
WOBBLE_PROVEN = {"day": 1.5, "week": 4}
USUAL_WOBBLE = 0.01  # Three points around 10%.


class Tally(NamedTuple):
    """Sums over conversations, so that periods can be stored and added up."""

    rows: int = 0
    problems: int = 0
    conversations: int = 0
    rows_squared: int = 0
    problems_squared: int = 0
    rows_times_problems: int = 0

    @classmethod
    def of(cls, conversations: Iterable[tuple[int, int]]) -> "Tally":
        """Add up each conversation's judged rows, and its rows with a problem."""
        return total(
            cls(rows, problems, 1, rows**2, problems**2, rows * problems)
            for rows, problems in conversations
            if rows
        )

    @property
    def share(self) -> float:
        return self.problems / self.rows if self.rows else 0.0

    @property
    def likely_range(self) -> tuple[float, float]:
        if not self.rows:
            return 0.0, 1.0
        return wilson(self.share, _independent_rows(self, _correlation(self)))


class Change(NamedTuple):
    verdict: Verdict
    latest: Tally  # The last `periods` periods together.
    before: Tally  # The `earlier` periods just before them.
    periods: int
    earlier: int

    @property
    def is_real(self) -> bool:
        return self.verdict in ("worse", "better")


def total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def latest_change(tallies: Sequence[Tally], by: By) -> Change:
    """Test the last period, or the last two, against those before. The oldest comes first."""
    if len(tallies) == 1:
        return Change("cannot_tell", tallies[0], Tally(), 1, 0)
    errors, change = _tested(tallies, 1, by)
    if len(tallies) > 2:
        errors_of_two, of_two = _tested(tallies, 2, by)
        last = change.latest.share
        # A bad day that has passed is not a drop today.
        lasts = abs(last - of_two.latest.share) < abs(last - of_two.before.share)
        plainer = (of_two.is_real, errors_of_two) > (change.is_real, errors)
        if lasts and plainer and errors_of_two > SUGGESTIVE[by]:
            return of_two
    return change


def _tested(tallies: Sequence[Tally], periods: int, by: By) -> tuple[float, Change]:
    recent, earlier = tallies[-periods:], tallies[:-periods][-MAX_EARLIER[by] :]
    latest, before = total(recent), total(earlier)
    correlation = _correlation(total([latest, before]))
    wobble = _expected_wobble(earlier, correlation, by)
    # Two days in a row, like a weekend, wobble as one.
    now = 1 / (1 / _independent_rows(latest, correlation) + wobble)
    then = 1 / (1 / _independent_rows(before, correlation) + wobble / len(earlier))
    errors = _standard_errors(latest.share, now, before.share, then)
    verdict: Verdict = "steady"
    if errors > PROVEN[by][periods - 1]:
        verdict = "worse" if latest.share > before.share else "better"
    elif errors > SUGGESTIVE[by] or min(latest.rows, before.rows) < MIN_ROWS:
        verdict = "cannot_tell"
    return errors, Change(verdict, latest, before, periods, len(earlier))


def _correlation(tally: Tally) -> float:
    """Estimate how alike a conversation's turns are. With few conversations, it leans to 1."""
    share, pairs = tally.share, tally.rows_squared - tally.rows
    if not pairs or share in (0, 1):
        return 1
    between = (
        tally.problems_squared
        - 2 * share * tally.rows_times_problems
        + share**2 * tally.rows_squared
    )
    seen = (between / (share * (1 - share)) - tally.rows) / pairs
    blended = (tally.conversations * seen + PRIOR_CLUSTERS) / (tally.conversations + PRIOR_CLUSTERS)
    return min(1, max(0, blended))


def _independent_rows(tally: Tally, correlation: float) -> float:
    return tally.rows / (1 + correlation * (tally.rows_squared / tally.rows - 1))


def _expected_wobble(periods: Sequence[Tally], correlation: float, by: By) -> float:
    # One outage must not hide every drop for a month, so the worst seventh adds only so much.
    usual = sorted(periods, key=lambda period: period.share, reverse=True)[len(periods) // 7 :]
    most = max(USUAL_WOBBLE, _wobble(usual, correlation, by))
    seen = min(most, _wobble(periods, correlation, by))
    return max(seen, USUAL_WOBBLE) if by == "day" and len(periods) < 7 else seen


def _wobble(periods: Sequence[Tally], correlation: float, by: By) -> float:
    """Estimate it as DerSimonian and Laird do, or give 0 if chance could explain the spread."""
    share, freedom = total(periods).share, len(periods) - 1
    if not freedom or share in (0, 1):
        return 0
    sizes = [_independent_rows(period, correlation) for period in periods]
    gaps = [period.share - share for period in periods]
    spread = sum(size * gap**2 for size, gap in zip(sizes, gaps, strict=True))
    excess = spread / (share * (1 - share)) - freedom
    if excess < WOBBLE_PROVEN[by] * sqrt(2 * freedom):
        return 0
    return excess / (sum(sizes) - sum(size**2 for size in sizes) / sum(sizes))


def _standard_errors(share: float, rows: float, other: float, other_rows: float) -> float:
    """Say how far apart two shares are: the root of G, with Yates's correction."""
    pooled = (share * rows + other * other_rows) / (rows + other_rows)
    surplus = (share - pooled) * rows
    if abs(surplus) <= 0.5:
        return 0
    surplus -= copysign(0.5, surplus)
    cells = [
        (rows * pooled, surplus),
        (rows * (1 - pooled), -surplus),
        (other_rows * pooled, -surplus),
        (other_rows * (1 - pooled), surplus),
    ]
    return sqrt(max(0, 2 * sum((due + more) * log(1 + more / due) for due, more in cells)))
