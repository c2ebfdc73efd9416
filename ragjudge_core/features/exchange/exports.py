"""A run's rows as a file, in the order of the dataset."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ragjudge_core.features.downloads import bedrock_output
from ragjudge_core.features.downloads.dataset_files import ColumnLayout, jsonl_bytes
from ragjudge_core.features.downloads.spreadsheets import (
    Cell,
    ScoreCell,
    Sheet,
    csv_bytes,
    xlsx_bytes,
)
from ragjudge_core.features.exchange.importing import RunHeader
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.features.review.store import RemarkStore
from ragjudge_core.features.topics.store import TopicStore
from ragjudge_core.records import (
    Connection,
    Judge,
    Metric,
    Row,
    RowVerdict,
    Run,
    Sample,
    Score,
    Summary,
    System,
)
from ragjudge_core.records.long_histories import RecentRows, shortened_prompt
from ragjudge_core.records.systems import SYSTEM_FIELDS
from ragjudge_core.results import wording
from ragjudge_core.results.summary import summarise
from ragjudge_core.store import Store
from ragjudge_core.store.results import PAGE


class Export(NamedTuple):
    """What is written: a whole run, or the rows at some positions."""

    store: Store
    run: Run
    positions: Sequence[int] | None = None

    def rows(self) -> Iterator[Row]:
        return self.store.results.each_row(self.run, self.positions)

    def shortened_rows(self) -> Iterator[Row]:
        recent = RecentRows()
        for row in self.rows():
            scores = {name: shortened_prompt(x, row.sample) for name, x in row.scores.items()}
            yield row.replace(sample=recent.shortened(row.sample), scores=scores)

    def samples(self) -> Iterator[Sample]:
        if self.run.system or self.positions is not None:
            yield from (row.sample for row in self.rows())
            return
        for start in range(0, self.run.size, PAGE):
            yield from self.store.datasets.samples(self.run.dataset_id, start, PAGE)

    def remarks(self) -> dict[int, Remarks]:
        """Give what people said of each row, with the marks that earlier runs handed down."""
        found, verdicts = RemarkStore(self.store.engine).of(self.run), self.store.verdicts
        earlier = verdicts.column(self.run.id, "marked_in", but=self.run.id)
        opinions, authors = (verdicts.column(self.run.id, x) for x in ("opinion", "marked_by"))
        for at in earlier:
            found.setdefault(at, Remarks()).marks[authors[at]] = opinions[at]
        return found

    def topics(self) -> dict[int, str]:
        """Give the name of the topic at each position, if the run is grouped."""
        return {
            at: x.name for x in TopicStore(self.store.engine).of(self.run) for at in x.positions
        }

    def sheet(self) -> Sheet:
        rows = self.shortened_rows()
        return rows_sheet(self.run, self.samples(), rows, self.remarks(), self.topics())


class Format(NamedTuple):
    title: str
    extension: str
    write: Callable[[Export], bytes]
    common: bool = True  # The others are for people who come from another service.


def _csv(export: Export) -> bytes:
    sheet = export.sheet()
    return csv_bytes(sheet.header, sheet.rows)


def _xlsx(export: Export) -> bytes:
    store, run, positions = export
    if positions is not None:  # A summary of the whole run would not be true of these rows.
        return xlsx_bytes(export.sheet())
    summaries = [summarise(store, run, check.metric) for check in run.checks]
    return xlsx_bytes(summary_sheet(run, summaries), export.sheet())


def _jsonl(export: Export) -> bytes:
    remarks, topics, rows = export.remarks(), export.topics(), export.shortened_rows()
    lines = (_line(x, remarks.get(x.position), topics.get(x.position)) for x in rows)
    return jsonl_bytes(chain([next(lines) | {"run": _run_header(export.run)}], lines))


def _run_header(run: Run) -> dict[str, object]:
    """Describe the run without addresses, since the file may be kept in a public repository."""

    def named(judge: Judge) -> Judge:
        if not (to := judge.connection):
            return judge
        bare = Connection(name=to.name, provider=to.provider, model=to.model, base_url="")
        return judge.replace(connection=bare)

    checks = [check.replace(judge=named(check.judge)) for check in run.checks]
    system = run.system and System(name=run.system.name, kind=run.system.kind)
    return RunHeader(name=run.name, checks=checks, system=system).model_dump(exclude_defaults=True)


def _line(row: Row, remarks: Remarks | None, topic: str | None) -> dict[str, object]:
    scores = {name: score.model_dump(mode="json") for name, score in row.scores.items()}
    line = row.sample.model_dump(mode="json") | _problems(row) | {"scores": scores}
    if topic:
        line["topic"] = topic
    if row.output:
        left_out = {*SYSTEM_FIELDS, "history", "turns_before", "session", "asked"}
        line["system"] = row.output.model_dump(exclude=left_out)
    if remarks and remarks.text:
        line["remarks"] = remarks.model_dump(mode="json", exclude={"notes": {"__all__": {"id"}}})
    return line


def _problems(row: Row) -> dict[str, str | None]:
    """Give the row's problem, and the judge's own, which a mark may have overruled."""
    verdict = row.verdict or RowVerdict(judged="unjudged")
    return {"problem": verdict.problem, "judge_problem": verdict.judge_problem}


def _bedrock(export: Export) -> bytes:
    rag = any(map(bedrock_output.needs_rag_shape, export.samples()))
    return jsonl_bytes(bedrock_output.records(export.run, export.rows(), rag=rag))


def _naver(export: Export) -> bytes:
    rows = (naver_cells(export.run, row) for row in export.rows())
    return csv_bytes(NAVER_HEADER, rows)


FORMATS = {
    "csv": Format("CSV", "csv", _csv),
    "xlsx": Format("Excel", "xlsx", _xlsx),
    "jsonl": Format("JSONL", "jsonl", _jsonl),
    "bedrock": Format("Bedrock result JSONL", "jsonl", _bedrock, common=False),
    "naver": Format("NAVER columns", "csv", _naver, common=False),
}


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
    metrics = run.metrics
    scores = [metric.name + part for metric in metrics for part in _SCORE_WIDTHS]
    graded = [metric for metric in metrics if metric.can_pass]
    scores += [*(f"{metric.name}_pass" for metric in graded), "problem", "judge_problem"]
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
        yield from _problems(row).values()
        if said:
            yield from _remark_cells(remarks.get(row.position, Remarks()))
        if topics:
            yield topics[row.position]

    widths = [7, *layout.widths, *list(_SCORE_WIDTHS.values()) * len(metrics)]
    widths += [*[14] * (len(graded) + 2), *said.values(), *[26] * len(topic)]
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
