"""A row's cells to a sample. Every text from a file passes through `SampleMaker.entry`."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from ragjudge_core.datasets import column_names as names
from ragjudge_core.datasets import passages, paths, tool_calls
from ragjudge_core.datasets.limits import check_turns
from ragjudge_core.datasets.records import BadRow, RawRow
from ragjudge_core.records import Sample, Turn
from ragjudge_core.records.datasets import ToolCall

_LABELS = ("id", "category", "model", "knowledge_base", "next_message")
_LISTS = ("groundtruths", "referenceanswers", "expectedfacts")  # A table's cell may spell a list.
_WEB_ADDRESS = re.compile(r"https?://[^\s/]\S{0,2000}", re.IGNORECASE)
_YES = {"true", "yes", "y", "t", "1", "x", "はい", "예", "ja", "oui", "sí", "si", "wahr", "vrai"}
_NO = {"false", "no", "n", "f", "0", "いいえ", "아니오", "nein", "non", "falsch", "faux"}
# Words that mean the same under any column title.
_SHOULD_DECLINE = {
    **dict.fromkeys(("unanswerable", "notanswerable", "underspecified", "outofscope"), True),
    **dict.fromkeys(("decline", "refuse", "abstain", "clarify"), True),
    **dict.fromkeys(("answerable", "partial", "partiallyanswerable", "answer"), False),
    **dict.fromkeys(("", "na", "conversational"), None),
}


@dataclass(slots=True)
class Entry:
    sample: Sample
    row: RawRow
    values: dict[str, Any]  # The mapped cells, by field.
    warnings: list[str]  # Each continues "Row 3 of tickets.csv ...".


class Unreadable(Exception):
    """A cell that is kept as text. The message continues "Row 3 of tickets.csv ..."."""


class SampleMaker:
    """A maker of samples from rows with the same columns, which it looks at only once."""

    def __init__(
        self,
        columns: tuple[str, ...],
        mapping: dict[str, str],
        separator: str | None,
        unwrappers: Sequence[Callable[[dict[str, Any], dict[str, str]], None]],
    ) -> None:
        self._mapping, self._separator, self._unwrappers = mapping, separator, unwrappers
        self._piped = names.is_deepeval(columns)
        self._numbered_after = {
            field: names.numbered_series(mapping[field], columns)[1:] if field in mapping else []
            for field in ("contexts", "reference_contexts")
        }
        # Rubrics and groups may want a column under another name in its own words: "partial".
        used = {
            column
            for field, column in mapping.items()
            if names.OWN_NAMES.get(field, column) == column
        }
        used.update(*self._numbered_after.values())
        self._extra = [column for column in columns if column not in used]

    def entry(self, row: RawRow) -> Entry:
        cells, mapping, warnings = row.cells, self._mapping, []
        values = {
            field: value
            for field, path in mapping.items()
            if (value := cells[path] if path in cells else paths.cell(row, path)) is not None
        }
        for unwrap in self._unwrappers:
            unwrap(values, mapping)
        fields: dict[str, Any] = {"row": row.number, "query": _message_text(values.get("query"))}
        if not fields["query"].strip():
            column = mapping.get("query", "query")
            raise BadRow(f'has no question. Fill in the "{column}" cell, or skip the row.')
        extra = {name: _text(cells[name]) for name in self._extra if cells[name] not in (None, "")}
        link = row.fields.get("link") or values.get("link")
        if link is not None and (link := _text(link).strip()):
            if _WEB_ADDRESS.fullmatch(link):
                fields["link"] = link
            else:
                warnings.append("has a trace link that is not http or https, so it is not shown.")
        for field, value in values.items():
            try:
                if field in _LABELS:
                    fields[field] = text if (text := _text(value)).strip() else None
                elif field == "answer":
                    fields[field] = _message_text(value)
                elif field == "reference" and (references := _references(value, mapping[field])):
                    fields[field], *fields["other_references"] = references
                elif field in ("context_ids", "reference_context_ids"):
                    fields[field] = passages.ids(value) or ([] if field == "context_ids" else None)
                elif field == "history":
                    fields[field] = history(value, mapping[field], fields["query"])
                elif field.endswith("tool_calls"):
                    # A blank says that no call was made only where some were expected, or none.
                    if value != "" or (field == "tool_calls" and values.get("expected_tool_calls")):
                        fields[field] = _calls(value, mapping.get(field, field))
                elif field == "should_decline":
                    fields[field] = should_decline(value, mapping[field])
            except Unreadable as unread:
                warnings.append(str(unread))
                extra |= {mapping[field]: _text(value)} if mapping[field] in cells else {}
        for field, numbered in self._numbered_after.items():
            for cell in (values.get(field), *map(cells.get, numbered)):
                # Like any blank reference, blank reference passages are not supplied.
                if cell is not None and (cell != "" or field == "contexts"):
                    found, warning = passages.parse(cell, self._separator, piped=self._piped)
                    fields[field] = fields.get(field, []) + found
                    warnings += [warning] if warning else []
        if row.fields:
            fields |= {field: value for field, value in row.fields.items() if field != "link"}
        fields["extra"] = fields.get("extra", {}) | extra
        return Entry(Sample.model_validate(fields), row, values, warnings)


def with_own_fields(row: RawRow) -> RawRow:
    """Take out the fields that no column maps to, where they have the shape that we write."""
    cells = row.cells
    fields = ["citations", "extra"]
    if not isinstance(cells.get("reference"), list):
        fields.append("other_references")
    if "history" in cells:
        fields.append("conversation")
    if "row" in cells and "extra" in cells:  # Our own export: the row is the original file's.
        fields += ["row", "history", "time", "link", "feedback"]
        fields += ["context_ids", "reference_context_ids", "lead_up", "next_message"]
        fields += ["tool_calls", "expected_tool_calls", "expects_of_all_turns"]
    elif "conversation_id" in cells:
        cells.pop("lead_up", None)  # A run's DataFrame has it, and the rows give it again.
    given = {}
    for field in filter(cells.__contains__, fields):
        with suppress(ValidationError):
            given[field] = _adapter(field).validate_python(cells[field])
            del cells[field]
    return row._replace(fields=given) if given else row


@cache
def _adapter(field: str) -> TypeAdapter[Any]:
    annotation: Any = Sample.model_fields[field].annotation
    return TypeAdapter(Annotated[int, Field(ge=0, lt=2**31)] if field == "row" else annotation)


def should_decline(cell: Any, column: str) -> bool | None:
    word = names.normalize(str(cell).strip().removesuffix(".0"))
    if word in _SHOULD_DECLINE:
        return _SHOULD_DECLINE[word]
    if word not in _YES | _NO:
        raise Unreadable(f'has neither yes nor no under "{column}", so that was left open.')
    return (word in _YES) != (names.lookup_name(column) in names.ANSWERABLE)


def history(cell: Any, column: str, query: str) -> list[Turn]:
    try:
        turns: list[Turn] = _adapter("history").validate_python(
            [] if cell == "" else paths.decoded(cell)
        )
    except ValidationError:
        raise Unreadable(
            f'has earlier turns under "{column}" that could not be read, so the judge will not see'
            ' them. Write them as [{"role": "user", "content": "..."}, ...].'
        ) from None
    # Applications often log the list after adding the new question to it.
    if turns and turns[-1] == Turn(query=query):
        turns.pop()
    check_turns(len(turns))
    return turns


def _calls(cell: Any, column: str) -> list[ToolCall]:
    if (calls := tool_calls.from_cell(cell)) is None:
        raise Unreadable(
            f'has calls under "{column}" that could not be read. Write names with commas between'
            ' them, or [{"name": "...", "arguments": {...}}, ...].'
        )
    return calls


def is_message(value: dict[str, Any]) -> bool:
    return value.keys() <= {"content", "text", "role", "type"}


def _references(value: Any, column: str) -> list[str]:
    if (name := names.lookup_name(column)) in _LISTS:
        value = paths.decoded(value)
    texts = list(
        filter(str.strip, map(_message_text, value if isinstance(value, list) else [value]))
    )
    # Facts are all expected at once, whereas any one of several answers will do.
    return ["\n".join(texts)] if texts and name in ("expectedfacts", "expectations") else texts


def _message_text(value: Any) -> str:
    """Give the text, which may come wrapped as a message. Any other structure stays as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and len(value) == 1:
        return _message_text(value[0])
    if isinstance(value, dict) and is_message(value):
        return passages.content_text(value) or ""
    return "" if value is None or value == [] else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return str(value)
