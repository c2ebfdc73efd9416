"""One row's cells as a sample."""

import json
from typing import Any

from ragjudge_core.datasets import names, nested, passages
from ragjudge_core.datasets.source import BadRow, Entry
from ragjudge_core.records import Sample

_LABELS = ("id", "category", "model", "knowledge_base")
_LISTS = ("groundtruths", "referenceanswers", "expectedfacts")  # A table's cell may spell a list.


def to_sample(entry: Entry, row: int, separator: str | None) -> tuple[Sample, list[str]]:
    """The sample, and warnings to follow "Row 3 of tickets.csv"."""
    cells, mapping, given = entry
    values = {field: cells[x] for field, x in mapping.items() if cells[x] is not None}
    for field in ("query", "answer", "reference"):
        if isinstance(cell := values.get(field), str) and cell.startswith("{"):
            values[field] = nested.from_cell(cell, mapping[field], field)
    fields: dict[str, Any] = {"row": row, "query": _prose(values.get("query", ""))}
    if not fields["query"].strip():
        column = mapping.get("query", "query")
        raise BadRow(f'has no question. Fill in the "{column}" cell, or skip the row.')
    if "answer" in values:
        fields["answer"] = _prose(values["answer"])
    if "reference" in values and (references := _references(values["reference"], mapping)):
        fields["reference"], *fields["other_references"] = references
    fields |= {x: text for x in _LABELS if x in values and (text := _text(values[x])).strip()}

    warnings = []
    used = set(mapping.values())
    for field in ("contexts", "reference_contexts"):
        if field not in mapping:
            continue
        column = mapping[field]
        series = names.series(column, tuple(cells)) if names.numbered(column) else [column]
        used.update(series)
        # Like any blank reference, blank reference passages are not supplied.
        absent = (None,) if field == "contexts" else (None, "")
        for cell in (cells[x] for x in series if cells[x] not in absent):
            piped = isinstance(cell, str) and "|" in cell and names.is_deepeval(cells)
            found, doubt = passages.parse(cell, separator, piped=piped)
            fields.setdefault(field, []).extend(found)
            warnings += [doubt] if doubt else []

    extra = {
        x: _text(cell) for x, cell in cells.items() if x not in used and cell not in (None, "")
    }
    return Sample(**fields | given | {"extra": given.get("extra", {}) | extra}), warnings


def _references(value: Any, mapping: dict[str, str]) -> list[str]:
    name = names.known(mapping["reference"])
    if name in _LISTS and isinstance(value, str):
        value = value if (spelt := passages.structure(value)) is None else spelt
    items = value if isinstance(value, list) else [value]
    texts = [text for item in items if item is not None and (text := _prose(item)).strip()]
    # Facts are all expected at once, whereas any one of several answers will do.
    return ["\n".join(texts)] if texts and name in ("expectedfacts", "expectations") else texts


def _prose(value: Any) -> str:
    """Text, which may come wrapped as a message; any other structure stays as its JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and len(value) == 1:
        return _prose(value[0])
    if isinstance(value, dict) and nested.is_message(value):
        return passages.content_text(value) or ""
    return "" if value is None or value == [] else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return str(value)
