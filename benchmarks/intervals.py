"""Do the intervals and verdicts keep their promises? A seeded simulation.

Each cell's trials are drawn at once, and then put through the product's own functions.
"""

from collections import defaultdict
from itertools import product

import numpy as np
from scipy.special import ndtr

from ragjudge_core.features.compare.statistics import Mean, decide, paired, rows_needed, unpaired
from ragjudge_core.stats import design_effect, mean_interval

TRIALS = 2000
SIZES = (30, 200, 1000)
MEANS = (0.1, 0.5, 0.8, 0.95)
SCALES = ("pass/fail", "five levels")
MARGINS = (0.03, 0.05, 0.08)
# The shares of a row's luck that come from its question, which both runs have, and from its
# conversation. Identical luck makes every change go one way, which is the hardest case.
DESIGNS = {
    "independent": (0, 0),
    "correlated": (0.8, 0),
    "one-way": (1, 0),
    "conversations": (0.3, 0.5),
}


def luck(random, trials, rows, design):
    """Two runs' uniform draws, and each row's cluster."""
    question, conversation = DESIGNS[design]
    clusters = np.arange(rows)
    if conversation:
        clusters = np.repeat(clusters, np.resize([1, 2, 3, 9], rows))[:rows]

    def noise(share, *shape):
        return share**0.5 * random.standard_normal(shape, np.float32) if share else np.zeros(shape)

    total = noise(question, trials, rows) + noise(1 - question - conversation, 2, trials, rows)
    if conversation:
        total += noise(conversation, 2, trials, clusters[-1] + 1)[..., clusters]
    return *ndtr(total), clusters


def scores(draws, mean, scale):
    """Five levels are the share of heads in four tosses. Skewed scores pile up at one end."""
    if scale == "skewed":  # This is a beta distribution with one parameter of 1.
        return draws ** (1 / mean - 1) if mean < 0.5 else 1 - (1 - draws) ** (mean / (1 - mean))
    if scale == "pass/fail":
        return (draws > 1 - mean).astype(float)
    chances = np.array([1, 4, 6, 4]) * [mean**k * (1 - mean) ** (4 - k) for k in range(4)]
    return sum((draws > edge).view(np.uint8) for edge in np.cumsum(chances)) / 4


def clustering(values, clusters):
    if len(set(clusters)) == len(clusters):
        return 1
    sums = (np.bincount(clusters, values**power).tolist() for power in (0, 1, 2))
    return design_effect(list(zip(*sums, strict=True)))


def mean_coverage(values, truth, clusters):
    clusters = clusters.tolist()
    effects = [clustering(trial, clusters) for trial in values]
    sums = zip(values.sum(1).tolist(), (values**2).sum(1).tolist(), effects, strict=True)
    low, high = np.array([mean_interval(values.shape[1], *each) for each in sums]).T
    return np.mean((low <= truth) & (truth <= high))


def called(tests, margin, *verdicts):
    return np.mean([decide([test], margin)[0] in verdicts for test in tests])


def cells(design, trials=TRIALS, sizes=SIZES, margins=MARGINS):
    """By figure, its value in each cell."""
    random, found = np.random.default_rng(0), defaultdict(list)
    for rows in sizes:
        ours, theirs, clusters = luck(random, trials, rows, design)
        for scale, mean in product(SCALES, MEANS):
            before = scores(ours, mean, scale)
            found["mean covered"].append(mean_coverage(before, mean, clusters))
            for loss in (0, *margins):
                differences = scores(theirs, mean - loss, scale) - before
                tests = [paired(each, clusters) for each in differences]
                found["difference covered"].append(
                    np.mean([t.low <= -loss <= t.high for t in tests])
                )
                if loss:
                    found["false no worse"].append(called(tests, loss, "no_worse", "better"))
                else:
                    found["false better or worse"].append(called(tests, None, "better", "worse"))
    return found


UNEQUAL_SIZES = ((10, 10), (15, 300), (30, 30), (300, 30), (200, 200), (1000, 60))
UNPAIRED_SCALES = (*SCALES, "skewed")


def unpaired_cells(design, trials=TRIALS, sizes=UNEQUAL_SIZES):
    """By figure, its value in each cell, for two runs that share no question."""
    random, found = np.random.default_rng(0), defaultdict(list)

    def means(draws, clusters, mean, scale):
        return [Mean.of(trial, clusters) for trial in scores(draws, mean, scale)]

    for both in sizes:
        ours, theirs = (luck(random, trials, rows, design)[1:] for rows in both)
        for scale, mean in product(UNPAIRED_SCALES, MEANS):
            before = means(*ours, mean, scale)
            for loss in (0, 0.08):
                tests = list(map(unpaired, before, means(*theirs, mean - loss, scale)))
                found["difference covered"].append(
                    np.mean([t.low <= -loss <= t.high for t in tests])
                )
                if loss:
                    found["false no worse"].append(called(tests, loss, "no_worse", "better"))
                else:
                    found["false better or worse"].append(called(tests, None, "better", "worse"))
    return found


def unpaired_power(trials=TRIALS):
    """How often a fall from 80% to 65%, with 200 rows in each run, is found."""
    ours, theirs, clusters = luck(np.random.default_rng(0), trials, 200, "independent")
    both = zip(scores(ours, 0.8, "pass/fail"), scores(theirs, 0.65, "pass/fail"), strict=True)
    return called([unpaired(*(Mean.of(x, clusters) for x in its)) for its in both], None, "worse")


def flips(random, trials, rows, gain, flipping):
    chances = [(flipping - gain) / 2, 1 - flipping, (flipping + gain) / 2]
    drawn = random.choice([-1.0, 0.0, 1.0], (trials, rows), p=chances)
    return [paired(each, np.arange(rows)) for each in drawn]


def power(trials=TRIALS):
    return called(flips(np.random.default_rng(0), trials, 200, 0.1, 0.2), None, "better")


def false_alarms(metrics, trials=TRIALS):
    """How often any of several unchanged metrics is called better or worse."""
    random = np.random.default_rng(0)
    families = zip(*(flips(random, trials, 200, 0, 0.2) for _ in range(metrics)), strict=True)
    return np.mean([set(decide(family, None)) != {"cannot_tell"} for family in families])


def settled(gain, margin, metrics, trials=TRIALS):
    """The rows asked for after 40 typical ones, and how often that many then give a verdict."""
    gains, losses = round(20 * (0.2 + gain)), round(20 * (0.2 - gain))
    pilot = paired(np.repeat([1.0, -1.0, 0.0], [gains, losses, 32]), np.arange(40))
    rows, random = rows_needed(pilot, margin, metrics), np.random.default_rng(0)
    others = [flips(random, trials, rows, 0, 0.2) for _ in range(metrics - 1)]
    families = zip(flips(random, trials, rows, gain, 0.2), *others, strict=True)
    return rows, np.mean([decide(family, margin)[0] != "cannot_tell" for family in families])


SETTLING = [(0.1, None, 1), (0.1, None, 5), (-0.05, None, 1), (0, 0.05, 1), (0, 0.05, 5)]


def show(design, found):
    for figure, values in found.items():
        worst = min(values) if "covered" in figure else max(values)
        print(f"{design:24} {figure:22} worst {worst:6.2%}  median {np.median(values):6.2%}")


def main():
    for design in DESIGNS:
        show(design, cells(design))
    for design in ("independent", "conversations"):
        show(f"unpaired, {design}", unpaired_cells(design))
    print(f"A fall from 80% to 65% on 200 rows each is found: {unpaired_power():.1%}")
    print(f"A gain of 10 points on 200 pairs is found: {power():.1%}")
    print(f"A false alarm on any of five metrics: {false_alarms(5):.1%}")
    print("Ten passes of ten: {:.2f} to {:.2f}".format(*mean_interval(10, 10, 10)))
    for gain, margin, metrics in SETTLING:
        rows, share = settled(gain, margin, metrics)
        print(f"Gain {gain}, margin {margin}, {metrics} metrics: {rows} rows settle {share:.1%}")


if __name__ == "__main__":
    main()
