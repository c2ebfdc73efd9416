"""Is a drop told soon and once, and a steady year left in peace? A seeded simulation."""

from typing import NamedTuple

import numpy as np

from ragjudge_core.features.projects.drops import Tally, latest_change

SEED = 2027  # The limits were chosen on other seeds.
YEARS = 150
RISES = 1000
MONTH = 28


class Traffic(NamedTuple):
    rows: int = 200  # A day.
    share: float = 0.1
    turns: float = 1  # The mean of a conversation's length, which is geometric.
    correlation: float = 0  # Between two turns' problems.
    wobble: float = 0  # The standard deviation of a day's true share, as a part of the usual one.
    weekend: float = 1  # How many times the usual share two days in seven have.


SCENARIOS = {
    "Single rows": Traffic(),
    "Conversations, correlation 0.1": Traffic(turns=3, correlation=0.1),
    "Conversations, correlation 0.2": Traffic(turns=3, correlation=0.2),
    "Conversations, correlation 0.5": Traffic(turns=3, correlation=0.5),
    "30 rows a day": Traffic(rows=30),
    "From 2% to 12%": Traffic(share=0.02),
    "Days wobble by 2 points": Traffic(wobble=0.2),
    "2,000 rows a day that wobble so": Traffic(rows=2000, wobble=0.2),
    "Weekends are at 15%": Traffic(weekend=1.5),
}


def days(random, traffic, shares):
    """Give a day's tally for each true share."""
    weekday = np.arange(len(shares)) + random.integers(7)
    shares = np.array(shares) * np.where(weekday % 7 < 2, traffic.weekend, 1)
    shares = (shares + random.normal(0, traffic.wobble * traffic.share, len(shares))).clip(1e-3)
    chances = shares[:, None]
    rows = random.geometric(1 / traffic.turns, (len(shares), round(traffic.rows / traffic.turns)))
    if traffic.correlation:
        weight = 1 / traffic.correlation - 1
        chances = random.beta(chances * weight, (1 - chances) * weight, rows.shape)
    bad = random.binomial(rows, chances)
    sums = np.sum([rows, bad, rows > 0, rows**2, bad**2, rows * bad], axis=2)
    return [Tally(*day) for day in sums.T.tolist()]


def alerts(tallies):
    """List the days that tell a drop. After one, only the days from its start on count."""
    start, told = 0, []
    for today in range(len(tallies)):
        change = latest_change(tallies[start : today + 1], "day")
        if change.verdict == "worse":
            told.append(today)
            start = today + 1 - change.periods
    return told


def false_alarms(traffic, years=YEARS, seed=SEED):
    random, steady = np.random.default_rng(seed), [traffic.share] * 365
    return np.mean([len(alerts(days(random, traffic, steady))) for _ in range(years)])


def rises(traffic, trials=RISES, seed=SEED):
    """Give how often a month's rise of 10 points is told in two days, in a week, and twice."""
    random, found = np.random.default_rng([seed, 1]), []
    shares = [traffic.share] * MONTH + [traffic.share + 0.1] * MONTH
    for _ in range(trials):
        told = [day - MONTH for day in alerts(days(random, traffic, shares)) if day >= MONTH]
        first = min(told, default=MONTH)
        found.append([first < 2, first < 7, len(told) > 1])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    print("| Traffic | False alarms a year | Told in 2 days | In 7 days | More than once |")
    for name, traffic in SCENARIOS.items():
        told = " | ".join(f"{share:.1%}" for share in rises(traffic))
        print(f"| {name} | {false_alarms(traffic):.2f} | {told} |", flush=True)
