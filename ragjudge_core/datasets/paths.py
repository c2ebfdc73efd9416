"""Paths such as `a.b[0].c` to nested fields, and the lists and objects that strings spell."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, Self

from ragjudge_core.datasets.column_names import normalize
from ragjudge_core.datasets.limits import LimitExceeded, storable, too_deep
from ragjudge_core.datasets.records import RawRow

MAX_DEPTH = 7
MAX_OFFERED = 300
EXAMPLE_LENGTH = 80
_INDEX = re.compile(r"\[(-?\d{1,9}|\*?)\]|(\d{1,9})(?=$|[.\[])")
_STEP_END = re.compile(r"[.\[]|$")
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_STRINGS = re.compile(_STRING, re.DOTALL)
# An unclosed string takes the rest of the text, so that no quote is scanned from twice.
_ITEM_END = re.compile(rf"""({_STRING}|['"].*|[\]}}])(?=\s*+(['"\[{{])?)""", re.DOTALL)
# Commas are optional because NumPy prints none, and Python's own parser would glue those items.
_LIST_OF_STRINGS = re.compile(rf"\[\s*+(?:{_STRING}\s*+,?+\s*+)*+\]", re.DOTALL)
_NUMPY_CALL = re.compile(r"array\((\[.*\])(?:,\s*dtype=[^()\[\]]{1,20})?\)", re.DOTALL)
_ESCAPE = re.compile(
    r"""\\(?:[\\'"abfnrtv]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"""
)
OPENS_A_LIST = re.compile(r"""\[[\s\[]*+(?:['"{“‘]|Document\()""")


class _VerbatimFloat(float):
    """A number that prints as the file spelt it, so that an answer of 1.10 keeps its zero."""

    _text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number._text = text
        return number

    def __str__(self) -> str:
        return self._text


DECODER = json.JSONDecoder(parse_float=_VerbatimFloat, strict=False)


def get(value: Any, path: str) -> Any:
    """Follow a path, or give None. `[-1]` is a list's last item, and `[*]` is each of them."""
    if not (path := path.removeprefix(".")):
        return value
    value = decoded(value)
    if isinstance(value, list) and (step := _INDEX.match(path)):
        rest, index = path[step.end() :], step[1] or step[2] or "*"
        if index == "*":
            return [found for item in value if (found := get(item, rest)) is not None]
        return get(value[int(index)], rest) if -len(value) <= int(index) < len(value) else None
    if isinstance(value, Mapping):
        if path.isidentifier():  # Most paths are one word.
            return value.get(path)
        for key, rest in _steps(path):
            if key in value and (found := get(value[key], rest)) is not None:
                return found
    return None


def first(value: Any, choices: str) -> Any:
    """Follow the first of these paths that leads anywhere. Spaces stand between them."""
    return next(
        (found for path in choices.split() if (found := get(value, path)) is not None), None
    )


def cell(row: RawRow, path: str) -> Any:
    if path in row.cells:
        return row.cells[path]
    return get(row.cells, path) if (found := get(row.source, path)) is None else found


@lru_cache(maxsize=4096)
def _steps(path: str) -> list[tuple[str, str]]:
    """Give each key that the path may start with, and the rest of it. A key may hold dots."""
    return [(path[: x.start()], path[x.start() :]) for x in _STEP_END.finditer(path)][::-1]


def column_of(path: str, columns: list[str]) -> tuple[str, str] | None:
    """Find the column that a path leads into, in any letter case, and the rest of the path."""
    by_name = {normalize(column): column for column in columns} | {name: name for name in columns}
    for key, rest in _steps(path):
        if column := by_name.get(key) or by_name.get(normalize(key) or "."):
            return column, rest
    return None


def decoded(value: Any) -> Any:
    """Give the list or object that a string spells, as JSON or Python, or else the value."""
    if not isinstance(value, str):
        return value
    text = call[1] if (call := _NUMPY_CALL.fullmatch(value.strip())) else value.strip()
    if text.startswith(('"[', '"{', '"\\"')):  # It may have been encoded once more.
        with suppress(ValueError):
            inner = decoded(DECODER.decode(text))
            return value if isinstance(inner, str) else inner
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return value
    try:
        inner = DECODER.decode(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        inner = _python_literal(text)
    if isinstance(inner, list) and inner and all(isinstance(item, int | float) for item in inner):
        return value  # "[1]" is a footnote mark.
    return storable(inner) if isinstance(inner, list | dict) else value


def _python_literal(text: str) -> Any:
    if _LIST_OF_STRINGS.fullmatch(text):
        return [_unquoted(literal) for literal in _STRINGS.findall(text)]
    if not OPENS_A_LIST.match(text) and text[0] != "{":
        return None
    try:
        value = ast.literal_eval(_ITEM_END.sub(_repair_item, text))
        return json.loads(json.dumps(value))  # Refuses what JSON cannot hold, such as "...".
    except (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError):
        return None


def _repair_item(end: re.Match[str]) -> str:
    """Add NumPy's missing comma after an item, and escape line breaks for Python's parser."""
    token, next_item = end.groups()
    return (token if token in "]}" else repr(_unquoted(token))) + ("," if next_item else "")


def _unquoted(literal: str) -> str:
    text = _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def examples(records: list[Mapping[str, Any]]) -> dict[str, str]:
    """Map each path that the records have, nested ones too, to the start of one of its values."""
    found: dict[str, str] = {}
    for record in records:
        leaves = (leaf for key, value in record.items() for leaf in _leaves(value, key, 1))
        for path, value in islice(leaves, MAX_OFFERED):
            if len(found) < MAX_OFFERED and not found.get(path):
                found[path] = "" if value is None else " ".join(str(value)[:EXAMPLE_LENGTH].split())
    return found


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    yield path, value
    inner = None
    with suppress(LimitExceeded):  # Such a cell is offered only as a whole.
        inner = decoded(value) if depth < MAX_DEPTH else None
    if isinstance(inner, dict):
        for key, item in inner.items():
            yield from _leaves(item, f"{path}.{key}", depth + 1)
    elif isinstance(inner, list) and inner and isinstance(inner[0], dict | list):
        for index in ("0", "-1", "*")[: 3 if inner[1:] else 1]:
            leaves = _leaves(inner[0 if index == "0" else -1], f"{path}[{index}]", depth + 1)
            yield from islice(leaves, 1, None)
