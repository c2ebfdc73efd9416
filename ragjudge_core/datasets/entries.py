"""One row's cells as a sample."""

import json
from typing import Any

from ragjudge_core.datasets import passages
from ragjudge_core.datasets.source import BadRow, Entry
from ragjudge_core.records import Sample

_LABELS = ("id", "category", "model", "knowledge_base")


def to_sample(entry: Entry, row: int, separator: str | None) -> tuple[Sample, list[str]]:
    """The sample, and warnings to follow "Row 3 of tickets.csv"."""
    cells, mapping, given = entry
    values = {field: cells[x] for field, x in mapping.items() if cells[x] is not None}
    fields: dict[str, Any] = {"row": row, "query": _prose(values.get("query", ""))}
    if not fields["query"].strip():
        column = mapping.get("query", "query")
        raise BadRow(f'has no question. Fill in the "{column}" cell, or skip the row.')
    if "answer" in values:
        fields["answer"] = _prose(values["answer"])
    if references := _references(values.get("reference")):
        fields["reference"], *fields["other_references"] = references
    fields |= {x: text for x in _LABELS if x in values and (text := _text(values[x])).strip()}

    warnings = []
    if values.get("reference_contexts") == "":
        del values["reference_contexts"]  # Like any blank reference, it is not supplied.
    for field in ("contexts", "reference_contexts"):
        if field in values:
            fields[field], doubt = passages.parse(values[field], separator)
            warnings += [doubt] if doubt else []

    used = set(mapping.values())
    extra = {
        x: _text(cell) for x, cell in cells.items() if x not in used and cell not in (None, "")
    }
    return Sample(**fields | given | {"extra": given.get("extra", {}) | extra}), warnings


def _references(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for item in items if item is not None and (text := _prose(item)).strip()]


def _prose(value: Any) -> str:
    """Text, which may come wrapped as a message; any other structure stays as its JSON."""
    if isinstance(value, list) and len(value) == 1:
        return _prose(value[0])
    if isinstance(value, dict) and value.keys() <= {"content", "text", "role", "type"}:
        return passages.content_text(value) or ""
    return "" if value is None or value == [] else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return str(value)
