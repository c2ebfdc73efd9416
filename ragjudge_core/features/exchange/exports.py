"""A run's rows as a file, in the order of the dataset."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ragjudge_core.datasets.spreadsheets import Sheet, csv_bytes, xlsx_bytes
from ragjudge_core.features.exchange import bedrock_output, sheets
from ragjudge_core.features.exchange.dataset_files import jsonl_bytes
from ragjudge_core.features.exchange.importing import RunHeader
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.features.review.store import RemarkStore
from ragjudge_core.features.topics.store import TopicStore
from ragjudge_core.records import Connection, Judge, Metric, Row, Run, Sample, System
from ragjudge_core.records.long_histories import RecentRows, shortened_prompt
from ragjudge_core.records.systems import SYSTEM_FIELDS
from ragjudge_core.results.causes import Finding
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
        return RemarkStore(self.store.engine).of(self.run.id)

    def topics(self) -> dict[int, str]:
        """Give the name of the topic at each position, if the run is grouped."""
        return {
            at: x.name for x in TopicStore(self.store.engine).of(self.run) for at in x.positions
        }

    def sheet(self) -> Sheet:
        rows = self.shortened_rows()
        return sheets.rows_sheet(self.run, self.samples(), rows, self.remarks(), self.topics())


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
    return xlsx_bytes(sheets.summary_sheet(run, summaries), export.sheet())


def _jsonl(export: Export) -> bytes:
    metrics, remarks = [check.metric for check in export.run.checks], export.remarks()
    topics, rows = export.topics(), export.shortened_rows()
    lines = (_line(x, metrics, remarks.get(x.position), topics.get(x.position)) for x in rows)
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


def _line(
    row: Row, metrics: list[Metric], remarks: Remarks | None, topic: str | None
) -> dict[str, object]:
    scores = {name: score.model_dump(mode="json") for name, score in row.scores.items()}
    line = row.sample.model_dump(mode="json") | {
        "problem": Finding(metrics, row).cause,
        "scores": scores,
    }
    if topic:
        line["topic"] = topic
    if row.output:
        left_out = {*SYSTEM_FIELDS, "history", "turns_before", "session"}
        line["system"] = row.output.model_dump(exclude=left_out)
    if remarks:
        line["remarks"] = remarks.model_dump(mode="json", exclude={"notes": {"__all__": {"id"}}})
    return line


def _bedrock(export: Export) -> bytes:
    rag = any(map(bedrock_output.needs_rag_shape, export.samples()))
    return jsonl_bytes(bedrock_output.records(export.run, export.rows(), rag=rag))


def _naver(export: Export) -> bytes:
    rows = (sheets.naver_cells(export.run, row) for row in export.rows())
    return csv_bytes(sheets.NAVER_HEADER, rows)


FORMATS = {
    "csv": Format("CSV", "csv", _csv),
    "xlsx": Format("Excel", "xlsx", _xlsx),
    "jsonl": Format("JSONL", "jsonl", _jsonl),
    "bedrock": Format("Bedrock result JSONL", "jsonl", _bedrock, common=False),
    "naver": Format("NAVER columns", "csv", _naver, common=False),
}
