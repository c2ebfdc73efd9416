"""Tracing tools' exports: spans grouped into traces, and a row for each user turn."""

import json
import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from math import inf
from statistics import fmean
from typing import IO, Any

from ragjudge_core.datasets.limits import MAX_CELL, LimitExceeded, storable, too_long, valid_text
from ragjudge_core.datasets.records import RawRow, RawRows, Records
from ragjudge_core.errors import UserError
from ragjudge_core.features.logs import spans, turns
from ragjudge_core.features.logs.tools import TOOLS
from ragjudge_core.records import RowNotice

HASTY_SPANS = 2000  # Provisional rows are made from about this many.
_PROBED = 20  # This many records show whether a file holds traces.
_SPAN_LISTS = ("spans", "traces", "runs", "observations", "data", "result", "post", "patch")
_LEFT_OUT = "[left out: longer than the limit]"
_REDACTED = "__REDACTED__"  # OpenInference writes it in place of a hidden value.
_CAMEL_CASE = re.compile(r"[a-z][^A-Z]*(?<=[a-z])[A-Z].*")
_RUN_TOGETHER = {
    "traceid": "traceId",
    "starttime": "startTime",
    "parentobservationid": "parentObservationId",
}
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{10000,}")


def is_large_export(records: Records) -> bool:
    """Tell whether a large document is an envelope of spans, and not itself one trace."""
    opening = (records.document and records.document.opening) or {}
    return (
        any(found is not opening for _, found in spans.recognised(opening))
        and "trace" not in opening
    )


def regroup(files: list[Records], hasty: bool) -> list[Records]:
    """Pool the files that hold spans, since a trace may be split between them."""
    traced = []
    for records in files:
        if records.document and is_large_export(records):
            records.rows = records.document.listed_under(_SPAN_LISTS)
        first = records.peek_objects(_PROBED)
        if any(map(spans.tool_of, map(_as_written, first) if records.columns else first)):
            traced.append(records)
    if not traced:
        return files
    pooled = replace(
        traced[0],
        unit="Trace",
        columns=None,
        progress=lambda: fmean(each.progress() for each in traced),
    )
    pooled.name += f" and {len(traced) - 1} more" if traced[1:] else ""
    pooled.rows = _rows(traced, pooled, HASTY_SPANS if hasty else inf)
    return [pooled, *(records for records in files if records not in traced)]


def _as_written(cells: dict[str, Any]) -> dict[str, Any]:
    """Give a table's row as its tool wrote it, before anyone changed the titles' letter case."""
    return {_title(column): cell or None for column, cell in cells.items()}


@lru_cache(maxsize=4096)
def _title(column: str) -> str:
    lower = column.lower().replace(" ", "_")
    return column if _CAMEL_CASE.fullmatch(column) else _RUN_TOGETHER.get(lower, lower)


def _rows(files: list[Records], pooled: Records, most_spans: float) -> RawRows:
    name, notices, others = pooled.name, [], []
    with tempfile.TemporaryFile() as spool:
        traces = _Traces(spool, name)
        for records, record in ((each, record) for each in files for record in each.rows):
            if traces.span_count >= most_spans:
                pooled.provisional = True
                break
            if isinstance(record, RowNotice):  # One span cannot be fixed by itself.
                notices.append(record.replace(row=None, cells={}) if record.blocking else record)
                continue
            try:
                if not traces.add(record.source, is_table=bool(records.columns)):
                    others.append(record.number)
            except LimitExceeded as limit:
                raise limit.at(records.unit, record.number, records.name) from None
        if traces.hidden_count:
            what = f'"{_REDACTED}" in place of the text, which counts as not supplied.'
            pooled.notes.append(_notice(name, traces.hidden_count, "value", what).message)
        unasked, pieced, number = [], 0, 0
        for trace in traces.in_order():
            for turn in traces.turns(trace):
                if "query" in turn.cells:
                    pieced += turn.pieced
                    yield _row(number := number + 1, turn, name)
                else:
                    unasked.append(trace)
        if not number:  # The user can then say where the question is.
            for number, turn in enumerate(chain.from_iterable(map(traces.turns, unasked)), 1):
                yield _row(number, turn, name)
            unasked = []
    if others:
        yield _notice(
            name,
            len(others),
            "record",
            f"no span or trace, which gave no row. The first is record {others[0]}.",
        )
    if unasked:
        yield _notice(
            name,
            len(unasked),
            "trace",
            f'no question, which gave no row. The first is "{unasked[0][:64]}".',
        )
    if pieced:
        fault = "several inputs and no span above them that holds the question."
        yield _notice(
            name, pieced, "trace", f"{fault} The first input and the last answer were taken."
        )
    yield from notices


class _Traces:
    """Spans that wait on disk, since a trace's last one may be on the last line."""

    def __init__(self, spool: IO[bytes], name: str) -> None:
        self.span_count = self.hidden_count = 0
        self._spool, self._name = spool, name
        self._places: dict[str, list[int]] = defaultdict(list)
        self._starts: dict[str, float] = {}
        self._whole: dict[str, None] = {}  # The traces that have a record of their own.

    def add(self, record: Any, *, is_table: bool) -> bool:
        if not isinstance(record := storable(record, text=self._plain), dict):
            return False
        if is_table:
            record = _as_written(record)
        found = [span for outer in spans.recognised(record) for span in spans.unpack(*outer)]
        for span in found:
            self.span_count += 1
            self._places[span.trace].append(self._spool.tell())
            line = [span.tool, span.trace, span.id, span.parent, span.record]
            self._spool.write(json.dumps(line, default=str).encode() + b"\n")
            if not span.id:
                self._whole[span.trace] = None
            elif span.start != spans.NO_TIME:
                earliest = self._starts.get(span.trace, inf)
                self._starts[span.trace] = min(earliest, span.start.timestamp())
        return bool(found)

    def in_order(self) -> list[str]:
        """Keep the file's order of whole traces. Loose spans have none, so they go by time."""
        loose = self._places.keys() - self._whole.keys()
        return [*self._whole, *sorted(loose, key=lambda trace: (self._starts.get(trace, 0), trace))]

    def turns(self, trace: str) -> list[turns.Turn]:
        try:
            return list(turns.read(spans.arranged(map(self._span, self._places[trace]))))
        except LimitExceeded as limit:
            raise UserError(f"Trace {trace[:64]} of {self._name} {limit}") from None

    def _plain(self, text: str) -> str:
        is_hidden = text in (_REDACTED, f'"{_REDACTED}"')
        self.hidden_count += is_hidden
        return "" if is_hidden else _shortened(text)

    def _span(self, place: int) -> spans.Span:
        self._spool.seek(place)
        return spans.Span(*json.loads(self._spool.readline()))


def _shortened(text: str) -> str:
    """Leave out a long text's images, or else all of it, as a trace may hold what no row uses."""
    if len(text) > MAX_CELL:
        text = _BASE64.sub(_LEFT_OUT, text)
    return valid_text(text) if len(text) <= MAX_CELL else _LEFT_OUT


def _row(number: int, turn: turns.Turn, name: str) -> RawRow:
    if _LEFT_OUT in str(turn.cells):
        raise too_long().at("Trace", number, name)
    return RawRow(number, turn.source.record, cells=turn.cells, shape=TOOLS[turn.source.tool].title)


def _notice(name: str, count: int, noun: str, what: str) -> RowNotice:
    return RowNotice(message=f"{name} has {count:,} {noun}{'s' * (count != 1)} with {what}")
