"""DataFrames and lists as datasets, read as a file would be, and runs as DataFrames."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange import exports
from ragjudge_core.records import ReadOptions, Row, Run, Sample
from ragjudge_core.terminal.console import tell
from ragjudge_core.terminal.files import dataset_file, reporting
from ragjudge_core.workspace.imports import DatasetFile

FIELDS = (
    "query",
    "answer",
    "contexts",
    "reference",
    "reference_contexts",
    "citations",
    "id",
    "history",
    "tool_calls",
    "expected_tool_calls",
    "next_message",
)
SKIP = "skip_bad_rows=True"


def source(data: object, options: ReadOptions, skip_bad_rows: bool) -> DatasetFile:
    policy = reporting(skip_bad_rows, SKIP)
    if isinstance(data, str | PathLike):
        return dataset_file(Path(data), options, policy)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise UserError("Give a DataFrame, a list with a dict for each row, or a file's path.")
    name = "DataFrame" if isinstance(data, pd.DataFrame) else "Python list"
    rows = _records(data) if isinstance(data, pd.DataFrame) else list(data)
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise UserError(f"The {name} needs a row for each question, as in {{'query': 'Why?'}}.")
    lines = "\n".join(json.dumps(as_json(dict(row))) for row in rows).encode()
    return replace(DatasetFile.of_stream(name, io.BytesIO(lines), options, policy), tell=tell)


def _records(frame: pd.DataFrame) -> list[Any]:
    """List a frame's rows. As in a spreadsheet, a gap in a filled column is an empty cell."""
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise UserError(f"The DataFrame has two columns named {twice[0]}. Rename one.")
    # Without convert_dtypes, whole numbers beside a gap would read "1.0".
    filled = frame.dropna(how="all").dropna(axis="columns", how="all")
    cells = filled.convert_dtypes().astype(object)
    return cells.where(cells.notna(), "").to_dict("records")


def as_json(value: object) -> Any:
    def other(item: Any) -> Any:
        if item is pd.NA:
            return None
        return item.tolist() if hasattr(item, "tolist") else getattr(item, "__dict__", str(item))

    try:
        return to_jsonable_python(value, fallback=other)
    except (TypeError, ValueError) as error:
        raise UserError(f"A value cannot be read as text, a list or a dict: {error}") from None


def plain_fields(sample: Sample) -> dict[str, Any]:
    """Return a sample's fields, with passages as their text and other records as dicts."""
    fields = sample.model_dump(include=set(FIELDS))
    for name in ("contexts", "reference_contexts"):
        fields[name] = fields[name] and [passage["text"] for passage in fields[name]]
    return fields


def of_run(run: Run, rows: Iterable[Row]) -> pd.DataFrame:
    metrics = run.metrics

    def cells(row: Row) -> dict[str, Any]:
        found = plain_fields(row.sample) | row.sample.model_dump(include={"lead_up"})
        found |= {name: cell for name, cell in row.sample.columns.items() if name not in found}
        for metric in metrics:
            found |= exports.score_values(metric, row.scores.get(metric.name))
        return found | {"history": found["history"] or None}

    frame = pd.DataFrame(map(cells, rows))
    unused = [name for name in (*FIELDS, "lead_up") if frame[name].isna().all()]
    numbers = {metric.name + part: float for metric in metrics for part in ("", "_level")}
    return frame.drop(columns=unused).astype(numbers)
