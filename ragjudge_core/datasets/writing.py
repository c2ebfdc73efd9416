"""Samples as a file that reads back."""

import io
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ragjudge_core.datasets import bedrock_writing
from ragjudge_core.datasets.layout import Layout
from ragjudge_core.datasets.spreadsheets import Sheet, csv_bytes, xlsx_bytes
from ragjudge_core.records import Sample

Samples = Callable[[], Iterator[Sample]]  # Each call starts again from the first.


class Format(NamedTuple):
    title: str
    extension: str
    write: Callable[[Samples], bytes]


def write(samples: Iterable[Sample], format: str) -> bytes:
    """The columns or shape depend on every sample, so they wait on disk for a second pass."""
    with tempfile.TemporaryFile() as spool:
        spool.writelines(x.model_dump_json(exclude_defaults=True).encode() + b"\n" for x in samples)

        def again() -> Iterator[Sample]:
            spool.seek(0)
            return map(Sample.model_validate_json, spool)

        return FORMATS[format].write(again)


def jsonl_bytes(records: Iterable[dict[str, Any]]) -> bytes:
    data = io.BytesIO()
    data.writelines(json.dumps(x, ensure_ascii=False).encode() + b"\n" for x in records)
    return data.getvalue()


def _csv(samples: Samples) -> bytes:
    layout = Layout(samples())
    return csv_bytes(layout.header, map(layout.cells, samples()))


def _xlsx(samples: Samples) -> bytes:
    layout = Layout(samples())
    return xlsx_bytes(Sheet("Dataset", layout.header, layout.widths, map(layout.cells, samples())))


def _jsonl(samples: Samples) -> bytes:
    return jsonl_bytes(sample.model_dump(mode="json") for sample in samples())


def _bedrock(samples: Samples) -> bytes:
    rag = any(map(bedrock_writing.needs_rag_shape, samples()))
    return jsonl_bytes(bedrock_writing.input_records(samples(), rag=rag))


FORMATS = {
    "csv": Format("CSV", "csv", _csv),
    "xlsx": Format("Excel", "xlsx", _xlsx),
    "jsonl": Format("JSONL", "jsonl", _jsonl),
    "bedrock": Format("Bedrock input JSONL", "jsonl", _bedrock),
}
