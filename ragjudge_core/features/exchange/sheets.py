"""A run as tables: its rows with their scores, its summary, and NAVER's columns."""

import json
from collections.abc import Iterable, Iterator

from ragjudge_core.datasets.spreadsheets import Cell, ScoreCell, Sheet
from ragjudge_core.features.exchange.dataset_files import ColumnLayout
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.records import Metric, Row, Run, Sample, Score, Summary
from ragjudge_core.results import wording
from ragjudge_core.results.causes import Finding

_ALWAYS = ("id", "query", "answer", "contexts", "reference", "category")
_SCORE_WIDTHS = {"": 14, "_level": 10, "_label": 16, "_status": 14, "_rationale": 50}
_REMARK_WIDTHS = {"marks": 16, "failure_modes": 30, "notes": 50}
_SUMMARY_WIDTHS = {
    "Metric": 26,
    "Mean": 9,
    "Likely low": 11,
    "Likely high": 11,
    "Pass rate": 11,
    "Passes with": 16,
    "Scored": 9,
    "Not applicable": 14,
    "Failed": 9,
    "Pending": 10,
    "Labels": 32,
    "Judge": 22,
    "Run": 30,
}
NAVER_HEADER = ["query", "llm_answer", "retrieval_context", "result", "success"]


def rows_sheet(
    run: Run,
    samples: Iterable[Sample],
    rows: Iterable[Row],
    remarks: dict[int, Remarks],
    topics: dict[int, str],
) -> Sheet:
    metrics = [check.metric for check in run.checks]
    scores = [metric.name + part for metric in metrics for part in _SCORE_WIDTHS]
    graded = [metric for metric in metrics if metric.can_pass]
    scores += [*(f"{metric.name}_pass" for metric in graded), "problem"]
    said = _REMARK_WIDTHS if remarks else {}
    scores += said
    layout = ColumnLayout(samples, _ALWAYS, taken=["row", *scores])
    # A file's own column of that name keeps it, since grouping must not change what it means.
    topic = ["found_topic" if "topic" in layout.header else "topic"] * bool(topics)

    def cells(row: Row) -> Iterator[Cell]:
        yield row.sample.row
        yield from layout.cells(row.sample)
        for metric in metrics:
            yield from _score_cells(metric, row.scores.get(metric.name))
        yield from map(row.passes, graded)
        yield Finding(metrics, row).cause
        if said:
            yield from _remark_cells(remarks.get(row.position, Remarks()))
        if topics:
            yield topics[row.position]

    widths = [7, *layout.widths, *list(_SCORE_WIDTHS.values()) * len(metrics)]
    widths += [*[14] * (len(graded) + 1), *said.values(), *[26] * len(topic)]
    header = ["row", *layout.header, *scores, *topic]
    return Sheet("Rows", header, widths, (list(cells(x)) for x in rows))


def summary_sheet(run: Run, summaries: list[Summary]) -> Sheet:
    rows: list[list[Cell]] = []
    for check, each in zip(run.checks, summaries, strict=True):
        metric = check.metric
        numeric = metric.scale == "numeric"
        rows.append(
            [
                metric.title,
                ScoreCell(each.mean, None if each.mean is None else metric.passes(each.mean)),
                *(ScoreCell(figure, None) for figure in (each.low, each.high, each.pass_rate)),
                wording.pass_mark(metric) if numeric else ", ".join(metric.passing_labels),
                each.scored,
                each.not_applicable,
                each.failed,
                run.size - each.scored - each.not_applicable - each.failed,
                "\n".join(f"{label}: {count:,}" for label, count in each.labels.items()),
                check.judge.name,
                run.name,
            ]
        )
    return Sheet("Summary", list(_SUMMARY_WIDTHS), list(_SUMMARY_WIDTHS.values()), rows)


def naver_cells(run: Run, row: Row) -> list[Cell]:
    sample = row.sample
    scores = [(check.metric, row.scores.get(check.metric.name)) for check in run.checks]
    result = {metric.name: _result(score) for metric, score in scores}
    # A score that failed or is still to come has not passed. One that does not apply has no say.
    verdicts = [
        bool(score and score.passes(metric))
        for metric, score in scores
        if metric.can_pass and not (score and score.status == "not_applicable")
    ]
    texts = [passage.text for passage in sample.contexts or []]
    return [
        sample.query,
        sample.answer,
        None if sample.contexts is None else json.dumps(texts, ensure_ascii=False),
        json.dumps(result, ensure_ascii=False),
        bool(verdicts) and all(verdicts),
    ]


def _result(score: Score | None) -> float | str | None:
    if score is None or score.status != "scored":
        return None
    return score.label if score.value is None else score.value


def score_values(metric: Metric, score: Score | None) -> dict[str, object]:
    """Map a metric's column names to a score's values, without a sheet's colours."""
    cells = zip(_SCORE_WIDTHS, _score_cells(metric, score), strict=True)
    return {metric.name + part: x[0] if isinstance(x, ScoreCell) else x for part, x in cells}


def _remark_cells(remarks: Remarks) -> list[Cell]:
    return [
        "\n".join(f"{mark} ({author})" for author, mark in remarks.marks.items()),
        "\n".join(f"{name} ({author})" for name, author in remarks.modes.items()),
        "\n".join(f"{note.text} ({note.author})" for note in remarks.notes),
    ]


def _score_cells(metric: Metric, score: Score | None) -> list[Cell]:
    if score is None:
        return [None, None, None, "pending", None]
    passed = score.passes(metric)
    label = ScoreCell(score.label, passed) if score.value is None else score.label
    return [ScoreCell(score.value, passed), score.level, label, score.status, score.rationale]
