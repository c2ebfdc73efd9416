"""A report's chart of metrics, and the few rows that it shows in full."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from math import ceil
from typing import NamedTuple

from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.moves import Moves
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.reader.highlights import Mark, Piece, pieces
from ragjudge_core.features.reader.highlights import of as marks_of
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.features.review.store import RemarkStore
from ragjudge_core.records import Metric, Row, RowFilter, Run, Score, Summary
from ragjudge_core.results import wording
from ragjudge_core.results.diagnosis import Diagnosis
from ragjudge_core.results.wording import listed
from ragjudge_core.store import Store


class MetricLine(NamedTuple):
    """One metric in the chart."""

    title: str
    note: str
    headline: str
    detail: str
    marks: tuple[float, float, float] | None  # The low end, the estimate and the high end.
    tone: str = ""


@dataclass(frozen=True)
class Findings:
    sentences: list[str]
    lines: list[MetricLine]
    ticks: dict[float, str]
    caption: str

    def percent(self, value: float) -> str:
        """Return how far along the chart a value lies."""
        least, most = min(self.ticks), max(self.ticks)
        return f"{(value - least) / (most - least):.1%}"


def of_run(run: Run, summaries: list[Summary], diagnosis: Diagnosis) -> Findings:
    rates = [
        f"{wording.share(each.pass_rate)} pass on {each.metric.title}"
        for each in summaries
        if each.pass_rate is not None
    ]
    conclusion = "No metric of this run gave a pass or a fail."
    if rates:
        conclusion = f"Of the rows scored, {listed(rates)}."
    return Findings(
        [conclusion, *diagnosis.details, *_failure_notes(run)],
        [_summary_line(summary) for summary in summaries],
        {0: "0", 0.5: "0.5", 1: "1"},
        "Each dot is a mean score, and its line the likely range (a 95% interval).",
    )


def of_comparison(comparison: Comparison, objections: list[str], moves: Moves | None) -> Findings:
    changes = comparison.changes
    sentences = [*objections, conclusions.other_conclusion(comparison)]
    sentences += [moves.sentence] if moves and not comparison.is_paired else []
    sentences += [conclusions.on_categories(comparison), conclusions.pairing(comparison)]
    sentences.append(f"Refusals {wording.from_and_to(*comparison.refusals)}.")
    sentences += conclusions.all_advice(comparison)
    lines = [
        MetricLine(
            change.metric.title,
            _note(f"from {conclusions.means(change)}" if change.means else "", change.metric),
            f"{conclusions.VERDICTS[change.verdict]} {conclusions.difference(change)}".strip(),
            conclusions.likely_range(change),
            (change.test.low, change.test.difference, change.test.high) if change.test else None,
            change.verdict or "",
        )
        for change in changes
    ]
    reach = ceil(10 * max([0.1, *(abs(x) for line in lines for x in line.marks or ())])) / 10
    return Findings(
        sentences + [gap for run in comparison.runs for gap in _failure_notes(run)],
        lines,
        {-reach: f"{-reach:g}", 0: "no change", reach: f"{reach:+g}"},
        "Each dot is the change from the baseline, and its line the likely range (a 95% interval).",
    )


def _summary_line(summary: Summary) -> MetricLine:
    mean, low, high = summary.mean, summary.low, summary.high
    return MetricLine(
        summary.metric.title,
        _note(f"{summary.scored:,} scored", summary.metric),
        wording.headline(summary),
        wording.likely_range(summary),
        None if mean is None or low is None or high is None else (low, mean, high),
    )


def _note(text: str, metric: Metric) -> str:
    return ", ".join(filter(None, [text, "" if metric.higher_is_better else "lower is better"]))


def _failure_notes(run: Run) -> list[str]:
    failures = {
        f"the judge failed on {wording.counted(run.failed, 'score')}": run.failed,
        f"the system failed on {wording.counted(run.failed_outputs, 'row')}": run.failed_outputs,
    }
    return [
        f"In {run.name}, {failure}, which these figures leave out."
        for failure, count in failures.items()
        if count
    ]


SHOWN = 3
MAX_NOTED = 10
MIN_DROP = 0.1
MAX_PASSAGES = 3
MAX_TEXT_LENGTH = 1200


class Example(NamedTuple):
    why: str
    row: Row
    metric: Metric
    before: Row | None = None  # The same question in the baseline.

    @property
    def score(self) -> Score | None:
        return self.row.scores.get(self.metric.name)

    @property
    def marks(self) -> list[Mark]:
        return marks_of(self.score.verdicts) if self.score else []

    @property
    def passages(self) -> list[int]:
        """Choose the passages to show, preferring those with marks."""
        marked = {span.passage for span, _ in self.marks if span.field == "contexts"}
        every = range(len(self.row.sample.contexts or []))
        return sorted(sorted(every, key=lambda n: n not in marked)[:MAX_PASSAGES])

    def pieces(self, text: str, field: str = "", passage: int = 0) -> list[Piece]:
        """Split a text at its marks, and cut a long one to the stretch around its first mark."""
        starts = [s.start for s, _ in self.marks if (s.field, s.passage) == (field, passage)]
        start = max(0, min(min(starts, default=0) - 200, len(text) - MAX_TEXT_LENGTH))
        end, at = start + MAX_TEXT_LENGTH, 0
        kept = [("… ", "")] if start else []
        for part, kind in pieces(text, self.marks, field, passage):
            if shown := part[max(0, start - at) : max(0, end - at)]:
                kept.append((shown, kind))
            at += len(part)
        return [*kept, (" …", "")] if end < len(text) else kept


def chosen(
    store: Store, run: Run, comparison: Comparison | None, diagnosis: Diagnosis
) -> list[Example]:
    """Choose rows that got worse, then a failing row for each cause, then the lowest scores."""
    found: dict[int, Example] = {}
    worse = _interleave(_worsened(comparison)) if isinstance(comparison, PairedComparison) else []
    for example in chain(worse, _interleave(_failing(store, run, diagnosis)), _lowest(store, run)):
        found.setdefault(example.row.position, example)
        if len(found) == SHOWN:
            break
    return list(found.values())


def noted(store: Store, run: Run) -> list[tuple[Row, Remarks]]:
    """Choose rows that people wrote about, those that they found bad first."""
    remarks = {at: said for at, said in RemarkStore(store.engine).of(run).items() if said.notes}
    positions = sorted(remarks, key=lambda at: (remarks[at].opinion != "bad", at))[:MAX_NOTED]
    return [(row, remarks[row.position]) for row in store.results.rows(run, positions)]


def _worsened(comparison: PairedComparison) -> Iterator[list[Example]]:
    for metric in (change.metric for change in comparison.changes if change.test):
        worst = comparison.worsened(metric)[:SHOWN]
        before, after = (side.values[worst] for side in comparison.sides(metric))
        pairs = comparison.rows(worst[abs(after - before) >= MIN_DROP], metric)
        yield [Example("Got worse", theirs, metric, ours) for ours, theirs in pairs]


def _failing(store: Store, run: Run, diagnosis: Diagnosis) -> Iterator[list[Example]]:
    for bucket in diagnosis.buckets:
        rows = store.results.rows(run, diagnosis.rows(bucket.cause)[:SHOWN])
        yield [Example(bucket.title, row, _failed_metric(run, row)) for row in rows]


def _lowest(store: Store, run: Run) -> Iterator[Example]:
    for metric in run.metrics:
        rows = store.results.rows(run, store.results.find(run, RowFilter(metric=metric), SHOWN))
        yield from (Example("", row, metric) for row in rows if row.passes(metric) is not None)


def _failed_metric(run: Run, row: Row) -> Metric:
    """Choose a metric that the row fails, and if possible one that marks sentences."""

    def rank(metric: Metric) -> tuple[bool, ...]:
        score = row.scores.get(metric.name)
        has_marks = bool(score and score.value is not None and marks_of(score.verdicts))
        return not metric.is_about_retrieval, row.passes(metric) is False, has_marks

    return max((check.metric for check in run.checks), key=rank)


def _interleave(groups: Iterable[list[Example]]) -> Iterator[Example]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
