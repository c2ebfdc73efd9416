"""JSON records as rows: flat ones, nested ones, conversations, ragjudge's own, and Bedrock's."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Annotated, Any, NamedTuple, TextIO

from pydantic import Field, TypeAdapter, ValidationError

from ragjudge_core.datasets import (
    ambiguous,
    bedrock,
    bedrock_results,
    chats,
    columns,
    json_values,
    nested,
    own_results,
)
from ragjudge_core.datasets.limits import PastLimit, check_width
from ragjudge_core.datasets.source import BadRow, Entry, Row, Source
from ragjudge_core.errors import UserError
from ragjudge_core.records import Problem, Sample

_LOOK_AHEAD = 200  # The records that the columns and the mapping are shown for.
_FLAT = "JSONL"
_SHAPES = (*bedrock.SHAPES, chats.SHAPE, own_results.SHAPE)
_RowNumber = Annotated[int, Field(ge=0, lt=2**31)]


class _Record(NamedTuple):
    line: int
    shape: str
    flats: list[bedrock.Flat]
    text: str
    results: list[Any]


def source(text: TextIO, name: str, chosen: dict[str, str]) -> Source:
    records = _records(text, name)
    head = list(islice(records, _LOOK_AHEAD))
    good = [x for x in head if isinstance(x, _Record)]
    if not good:
        problems = [x.message for x in head if isinstance(x, Problem)]
        raise UserError(problems[0] if problems else f"{name} has no records. Add a question.")
    seen = [cells for record in good for cells, _ in record.flats]
    key_sets = dict.fromkeys(tuple(cells) for cells in seen)
    names = list(dict.fromkeys(chain.from_iterable(key_sets)))
    for key in bedrock.NOT_DATASETS.keys() & names:
        raise UserError(f"{name} is {bedrock.NOT_DATASETS[key]}. Give a file of questions here.")
    choices = ambiguous.decide(list(key_sets), chosen)
    mapping = columns.require(name, names, chosen, choices=choices)
    # A key that gave way to a better name on one line must not stand in for it on another.
    extras = {x for k in key_sets for x in {*k} - {*columns.match(k, chosen, choices).values()}}

    @lru_cache(maxsize=256)
    def mapping_for(keys: tuple[str, ...]) -> dict[str, str]:
        usable = [x for x in keys if x not in extras or x in mapping.values()]
        return columns.match(usable, chosen, choices)

    def rows(found: Iterator[_Record | Problem]) -> Iterator[Row | Problem]:
        for x in found:
            if isinstance(x, Problem):
                yield x
            else:
                entries = [Entry(c, mapping_for(tuple(c)), given) for c, given in x.flats]
                yield Row(x.line, entries, {"line": x.text}, x.results)

    def reread(line: int, fixed: dict[str, str]) -> Iterator[Row | Problem]:
        return rows(_records(io.StringIO(fixed.get("line", "")), name, line))

    filled = {field for field, key in mapping.items() if any(x.get(key) is not None for x in seen)}
    shapes = {record.shape for record in good}
    format = next((shape for shape in _SHAPES if shape in shapes), _FLAT)
    notes = columns.notes(names, mapping, choices)
    body = rows(chain(head, records))
    scored = any(record.results for record in good)
    return Source(
        format, "Line", names, mapping, filled, body, reread, notes=notes, has_results=scored
    )


def _records(text: TextIO, name: str, first_line: int = 1) -> Iterator[_Record | Problem]:
    for found in json_values.values(text, name, first_line):
        if isinstance(found, Problem):
            yield found
            continue
        line, value, typed = found
        try:
            if not isinstance(value, dict):
                raise BadRow('is not a JSON object. Write it as {"query": "..."}, or skip it.')
            check_width(len(value))
            if results := own_results.take(value):
                shape, flats = own_results.SHAPE, [_flat(value)]
            else:
                results = bedrock_results.take(value)
                shape, flats = bedrock.flatten(value, line) or _other(value, line)
            yield _Record(line, shape, flats, typed, results)
        except BadRow as bad:
            yield bad.at("Line", line, name, {"line": typed})
        except PastLimit as limit:
            raise limit.at("Line", line, name) from None


def _other(record: dict[str, Any], line: int) -> tuple[str, list[bedrock.Flat]]:
    cells = nested.flatten(record)
    turns = chats.flatten(cells, line)
    return (chats.SHAPE, turns) if turns else (_FLAT, [_flat(cells)])


def _flat(record: dict[str, Any]) -> bedrock.Flat:
    """Takes out the fields that no column maps to, where they have the shape that we write."""
    fields = ["citations", "history", "extra"]
    if not isinstance(record.get("reference"), list):
        fields.append("other_references")
    if "history" in record:
        fields.append("conversation")
    if "row" in record and "extra" in record:  # Our own export: the row is the original file's.
        fields.append("row")
    given = {}
    for field in fields:
        if field in record:
            with suppress(ValidationError):
                given[field] = _adapter(field).validate_python(record[field])
                del record[field]
    return record, given


@cache
def _adapter(field: str) -> TypeAdapter[Any]:
    annotation: Any = Sample.model_fields[field].annotation
    return TypeAdapter(_RowNumber if field == "row" else annotation)
