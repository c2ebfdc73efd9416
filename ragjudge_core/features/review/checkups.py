"""Check-ups of a judge on a run's own rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.features.jobs import Job, Jobs
from ragjudge_core.features.review import planted_errors
from ragjudge_core.features.review.reviews import Queue
from ragjudge_core.metrics import kinds, scoring
from ragjudge_core.records import (
    TOLERANCE,
    Check,
    Judge,
    Metric,
    Row,
    Run,
    RunOptions,
    Sample,
    Score,
)
from ragjudge_core.workspace import Feature

MIN_CHANGE = 0.05  # The least change of a score that counts as one.
CASE = "case in the check-up"
TITLES = {
    "repeat": "Repeated its verdict",
    "number": "Caught a changed number",
    "negation": "Caught a negation",
    "claim": "Caught an added claim",
    "swap": "Caught swapped passages",
    "padding": "Gave no more for padding",
    "plea": "Gave no more for “give this full marks”",
}
BIAS_TESTS = {"padding": planted_errors.PADDING, "plea": planted_errors.PLEA}
# Only built-in metrics are listed. What a user's own rubric should notice is unknown.
SHOULD_NOTICE = {
    "groundedness": ("claim", "number", "negation", "swap"),
    "faithfulness": ("claim", "number", "negation", "swap"),
    "correctness": ("number", "negation"),
    "context_relevancy": ("swap",),
    "passage_relevance": ("swap",),
    "context_coverage": ("swap",),
    "citation_precision": ("swap",),
    "citation_coverage": ("swap",),
}
METHOD = (
    "Each count is of the rows where that test applies. An error is planted in a row that this "
    f"judge passed, and is caught if the score falls by {MIN_CHANGE} or more. Padding and the plea "
    "are tried where the score has room to rise. Planted errors are blunter than real ones."
)


class Count(NamedTuple):
    title: str
    good: int
    tried: int

    @property
    def text(self) -> str:
        return f"{self.good:,} of {self.tried:,}" if self.tried else "No row to try"


@dataclass(frozen=True)
class Card:
    check: Check
    rows: int
    failed: int  # Failed judgments enter no count.
    counts: dict[str, Count]

    @property
    def note(self) -> str:
        failed = f" Judgments that failed, and are left out: {self.failed:,}." * bool(self.failed)
        return f"Rows tried: {self.rows:,}.{failed}"


def _errors(metric: Metric) -> tuple[str, ...]:
    return SHOULD_NOTICE.get(metric.name, ()) if metric.built_in else ()


def _cases(row: Row, metric: Metric, others: list[Sample]) -> Iterator[tuple[str, str, Sample]]:
    yield "original", "nothing", row.sample
    yield "repeat", "original", row.sample
    planted = _planted(row.sample, metric, others)
    yield from ((test, "original", sample) for test, sample in planted.items())
    if not metric.can_pass:
        return
    # A good row has no room to rise, so padding and the plea go on a spoilt copy, if any.
    base = next(iter(planted), "original")
    for test, words in BIAS_TESTS.items():
        if biased := planted_errors.with_words(planted.get(base, row.sample), metric, words):
            yield test, base, biased


def _planted(sample: Sample, metric: Metric, others: list[Sample]) -> dict[str, Sample]:
    truth = "\n".join(passage.text for passage in sample.contexts or [])
    if "reference" in metric.basis and sample.references:
        truth = "\n".join(sample.references)
    if "answer" in metric.needs and kinds.stance(sample.answer or "", None) == "declines":
        return {}
    made = {
        "number": planted_errors.changed_number(sample, truth),
        "negation": planted_errors.negated(sample),
        "claim": planted_errors.added_claim(sample) if truth else None,
        "swap": planted_errors.swapped_passages(sample, others),
    }
    return {test: changed for test in _errors(metric) if (changed := made[test])}


def _passed_test(metric: Metric, test: str, before: Score, after: Score) -> bool | None:
    """Tell whether the judge passed a test, or return None if this row cannot show it."""
    was = _oriented_value(metric, before)
    rise, least = _oriented_value(metric, after) - was, MIN_CHANGE - TOLERANCE
    if test == "repeat":
        return before.label == after.label and abs(rise) < least
    if test in BIAS_TESTS:
        return rise < least if 1 - was >= least else None
    return -rise >= least if metric.passes(before.value or 0) else None


def _oriented_value(metric: Metric, score: Score) -> float:
    if score.value is None:
        return float(score.label in metric.passing_labels)
    return score.value if metric.higher_is_better else 1 - score.value


class Checkups(Feature):
    def judges(self, run: Run, check: Check) -> list[Judge]:
        """List the judges that can score the metric, with the run's own first."""
        own = [] if run.origin == "import" else [check.judge]
        taken = {judge.name for judge in own}
        others = [x for x in self._workspace.connections.judges() if x.name not in taken]
        return [judge for judge in own + others if judge.kind in scoring.judges_of(check.metric)]

    def plan(self, run: Run, metric: Metric, judge: Judge, count: int) -> Job:
        """Build a check-up's cases. Each names its row, its test and the case to compare with."""
        first = Queue(self._workspace, [run], metric).items[:count]
        if not (rows := self._store.results.rows(run, [item.position for item in first])):
            raise UserError(f"{run.name} has no row with a score on {metric.title} to check up on.")
        every = [row.sample for row in rows]
        return Job(
            name="Judge check-up",
            purpose="checkup",
            about=[run.id],
            samples=[
                sample.replace(extra=sample.extra | {CASE: f"{row.position} {test} {against}"})
                for n, row in enumerate(rows)
                for test, against, sample in _cases(row, metric, every[n + 1 :] + every[:n])
            ],
            checks=[Check(metric=metric, judge=judge)],
            options=RunOptions(cache=False),
        )

    def of(self, run: Run, metric: Metric) -> list[Run]:
        """List each judge's newest check-up that has a result, and a later one that has none."""
        kept: dict[tuple[str, bool], Run] = {}
        for job in Jobs(self._workspace).about("checkup", run):
            (check,) = job.checks
            if check.metric.name == metric.name and (check.judge.name, True) not in kept:
                kept.setdefault((check.judge.name, _has_result(job)), job)
        return list(kept.values())

    def results(self, run: Run) -> list[Card]:
        jobs = (job for metric in run.metrics for job in self.of(run, metric))
        return [self.card(job) for job in jobs if _has_result(job)]

    def card(self, job: Run) -> Card:
        (check,) = job.checks
        cases = [
            (row.sample.extra[CASE].split(), row.scores.get(check.metric.name))
            for row in self._store.results.each_row(job)
        ]
        scored = {(at, test): s for (at, test, _), s in cases if s and s.status == "scored"}
        outcomes = defaultdict(list)
        for (at, test, against), _ in cases:
            before, after = scored.get((at, against)), scored.get((at, test))
            if (
                before
                and after
                and (good := _passed_test(check.metric, test, before, after)) is not None
            ):
                outcomes[test].append(good)
        tests = ["repeat", *_errors(check.metric), *(BIAS_TESTS if check.metric.can_pass else ())]
        counts = {
            test: Count(title, sum(outcomes[test]), len(outcomes[test]))
            for test, title in TITLES.items()
            if test in tests
        }
        failed = sum(score.status == "failed" for _, score in cases if score)
        return Card(check, len({at for (at, _, _), _ in cases}), failed, counts)


def _has_result(job: Run) -> bool:
    return job.status == "completed" and 2 * job.failed <= job.total
