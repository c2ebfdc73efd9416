"""Samples as a file that reads back."""

import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ragjudge_core.datasets.column_names import OWN_NAMES
from ragjudge_core.datasets.files import Samples, spooled
from ragjudge_core.features.downloads import bedrock_output
from ragjudge_core.features.downloads.spreadsheets import Sheet, csv_bytes, xlsx_bytes
from ragjudge_core.records import Dataset, Passage, Sample
from ragjudge_core.records.long_histories import RecentRows
from ragjudge_core.workspace import Workspace

# Each field's column name and width.
_COLUMNS = {
    "id": ("id", 12),
    "query": ("query", 40),
    "answer": ("llm_answer", 50),
    "contexts": ("contexts", 70),
    "reference": ("reference", 40),
    "category": ("category", 16),
    "reference_contexts": ("reference_contexts", 50),
    "history": ("history", 50),
    **{field: (field, 40) for field in ("next_message", "tool_calls", "expected_tool_calls")},
    **{field: (name, 22) for field, name in OWN_NAMES.items()},
    "model": ("model", 18),
    "knowledge_base": ("knowledge_base", 18),
}
_EXTRA_WIDTH = 22


class ColumnLayout:
    """The columns that some samples need, under names that read back."""

    def __init__(
        self, samples: Iterable[Sample], always: Collection[str] = (), taken: Iterable[str] = ()
    ) -> None:
        """Keep the fields in `always` even if blank, and avoid the column names in `taken`."""
        used = {"query", *always}
        extras: dict[str, Any] = {}
        for sample in samples:
            used.update(field for field in _COLUMNS if _cell_value(sample, field) is not None)
            extras |= sample.extra
        self._fields = [field for field in _COLUMNS if field in used]
        self._extras = list(extras)
        self.header = [_COLUMNS[field][0] for field in self._fields]
        self.widths = [_COLUMNS[field][1] for field in self._fields] + [_EXTRA_WIDTH] * len(extras)
        names = {*self.header, *taken}
        for name in extras:
            while name in names:
                name += " (dataset)"
            names.add(name)
            self.header.append(name)

    def cells(self, sample: Sample) -> list[str | None]:
        values = (_cell_value(sample, field) for field in self._fields)
        own = [passages_cell(value) if isinstance(value, list) else value for value in values]
        return own + [sample.extra.get(name) for name in self._extras]


def _cell_value(sample: Sample, field: str) -> Any:
    if field == "history":
        turns = [turn.model_dump() for turn in sample.history]
        return json.dumps(turns, ensure_ascii=False) if turns else None
    value = getattr(sample, field)
    if field.endswith("tool_calls") and value is not None:
        value = [call.model_dump(exclude_defaults=True) for call in value]
    if field.endswith(("_ids", "tool_calls")) and value is not None:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else value


def passages_cell(passages: list[Passage]) -> str:
    """Write a JSON list of texts, with an object wherever a passage is more than its text."""
    items = [
        passage.text
        if passage.text.strip() and passage.name is None and not passage.metadata
        else passage.model_dump(mode="json", exclude_defaults=True)
        for passage in passages
    ]
    return json.dumps(items, ensure_ascii=False)


def jsonl_bytes(records: Iterable[dict[str, Any]]) -> bytes:
    data = io.BytesIO()
    data.writelines(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)
    return data.getvalue()


def _shortened(samples: Samples) -> Iterator[Sample]:
    return map(RecentRows().shortened, samples())


def _csv(samples: Samples) -> bytes:
    layout = ColumnLayout(samples())
    return csv_bytes(layout.header, map(layout.cells, _shortened(samples)))


def _xlsx(samples: Samples) -> bytes:
    layout = ColumnLayout(samples())
    return xlsx_bytes(
        Sheet("Dataset", layout.header, layout.widths, map(layout.cells, _shortened(samples)))
    )


def _jsonl(samples: Samples) -> bytes:
    return jsonl_bytes(sample.model_dump(mode="json") for sample in _shortened(samples))


def _bedrock(samples: Samples) -> bytes:
    rag = any(map(bedrock_output.needs_rag_shape, samples()))
    return jsonl_bytes(bedrock_output.input_records(samples(), rag=rag))


class DatasetFormat(NamedTuple):
    title: str
    extension: str
    write: Callable[[Samples], bytes]


def write(samples: Iterable[Sample], format: str) -> bytes:
    with spooled(samples) as again:  # The columns or the shape depend on them all.
        return FORMATS[format].write(again)


FORMATS = {
    "csv": DatasetFormat("CSV", "csv", _csv),
    "xlsx": DatasetFormat("Excel", "xlsx", _xlsx),
    "jsonl": DatasetFormat("JSONL", "jsonl", _jsonl),
    "bedrock": DatasetFormat("Bedrock input JSONL", "jsonl", _bedrock),
}


def export(
    workspace: Workspace, dataset: Dataset, format: str, positions: Sequence[int] | None = None
) -> bytes:
    stored = workspace.datasets
    rows = stored.each_sample(dataset) if positions is None else stored.at(dataset, positions)
    return write(rows, format)


_EXAMPLES = [
    (
        "How long is the kettle's warranty?",
        "The kettle is covered for three years.",
        ["Every kettle has a three-year warranty.", "Keep your receipt as proof of purchase."],
        "Three years.",
        "Warranty",
    ),
    (
        "Can I return an opened item?",
        "Yes, within 30 days, and we pay for the postage.",
        ["Opened items can be returned within 30 days.", "The customer pays for return postage."],
        "Yes, within 30 days, at your own cost.",
        "Returns",
    ),
    (
        "Do you deliver on Sundays?",
        "No, deliveries run from Monday to Saturday.",
        ["We deliver from Monday to Saturday, between 8:00 and 18:00."],
        "No.",
        "Delivery",
    ),
]


def template(extension: Literal["csv", "xlsx", "jsonl"]) -> bytes:
    samples = [
        Sample(
            row=row,
            query=query,
            answer=answer,
            contexts=[Passage(text=text) for text in passages],
            reference=reference,
            category=category,
        )
        for row, (query, answer, passages, reference, category) in enumerate(_EXAMPLES, 2)
    ]
    return write(samples, "bedrock" if extension == "jsonl" else extension)
