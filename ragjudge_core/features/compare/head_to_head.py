"""An LLM picks the better of two answers, once in each order. A split counts as a tie."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare.comparison import MIN_CLUSTERS
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.compare.statistics import paired
from ragjudge_core.metrics.custom import with_needs
from ragjudge_core.records import Level, Metric, Row, Run, Sample
from ragjudge_core.store import Store

CRITERION = "It is right, it answers what was asked, and it claims nothing that it cannot know."
INSTRUCTIONS = """\
Two answers to one question follow. Decide which serves the person who asked better. What makes an \
answer better: {criterion}

Their order means nothing, and length is no merit. If a reference answer is given, take it as true.

Question: {{{{prompt}}}}

Reference answer: {{{{ground_truth}}}}

First answer: {{{{{first}}}}}

Second answer: {{{{{second}}}}}"""
LEVELS = [
    Level(label="First", definition="The first answer is better."),
    Level(label="Second", definition="The second answer is better."),
    Level(label="Tie", definition="Neither is better in a way that the asker would notice."),
]
# For each order, what each label means for the candidate.
GAINS = {
    "baseline_first": {"First": -1, "Second": 1, "Tie": 0},
    "candidate_first": {"First": 1, "Second": -1, "Tie": 0},
}


@dataclass(frozen=True)
class HeadToHead:
    wins: int
    losses: int
    ties: int
    order_mattered: int
    rate: tuple[float, float, float] | None  # The rate and its interval. A tie is half.
    lost: list[Row]


def metrics(criterion: str) -> list[Metric]:
    criterion = " ".join(criterion.split()).replace("{", "(").replace("}", ")") or CRITERION
    orders = (("baseline", "candidate"), ("candidate", "baseline"))
    return [
        with_needs(
            Metric(
                name=f"{first}_first",
                title=f"With the {first} first",
                description=criterion,
                instructions=INSTRUCTIONS.format(criterion=criterion, first=first, second=second),
                levels=LEVELS,
                optional=["reference"],
            )
        )
        for first, second in orders
    ]


def samples(comparison: PairedComparison, most: int) -> list[Sample]:
    size = comparison.pairing.size
    pairs = np.sort(np.random.default_rng(0).permutation(size)[:most])
    both = [(ours.sample, theirs.sample) for ours, theirs in comparison.rows(pairs)]
    found = [
        theirs.replace(
            answer=None,
            contexts=None,
            citations=None,
            extra={"baseline": ours.answer, "candidate": theirs.answer},
        )
        for ours, theirs in both
        if ours.answer is not None and theirs.answer is not None
    ]
    if not found:
        raise UserError("Head to head needs answers in both runs, and these have none to pair.")
    return found


def outcome(store: Store, job: Run) -> HeadToHead:
    gains, conversations, lost = [], [], []
    order_mattered = 0
    for row in store.results.each_row(job):
        picks = {GAINS[order].get(score.label or "") for order, score in row.scores.items()}
        if None not in picks and len(row.scores) == len(GAINS):
            order_mattered += len(picks) > 1
            gains.append((picks.pop() or 0) if len(picks) == 1 else 0)
            conversations.append(row.sample.conversation or f" {row.position}")
            lost += [row] if gains[-1] < 0 else []
    rate = None
    if len(set(conversations)) >= MIN_CLUSTERS:
        test = paired(np.array(gains, float), np.unique(conversations, return_inverse=True)[1])
        rate = ((test.difference + 1) / 2, (test.low + 1) / 2, (test.high + 1) / 2)
    counts = Counter(gains)
    return HeadToHead(counts[1], counts[-1], counts[0], order_mattered, rate, lost)
