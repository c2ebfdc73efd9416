"""The JSON values in a text, each with its line: one a line, pretty-printed, or in one array."""

import json
import re
from collections.abc import Iterator
from typing import Any, Self, TextIO

from ragjudge_core.datasets.limits import PastLimit, storable, storable_text, too_deep
from ragjudge_core.datasets.source import BadRow
from ragjudge_core.errors import UserError
from ragjudge_core.records import Problem

Found = tuple[int, Any, str] | Problem  # The line, the value and its text.


class _AsTyped(float):
    """A number that prints as the file spelt it, so that an answer of 1.10 keeps its zero."""

    _text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number._text = text
        return number

    def __str__(self) -> str:
        return self._text


_DECODER = json.JSONDecoder(parse_float=_AsTyped, strict=False)
# Between records: comments, a Markdown fence, and the byte-order marks of files that were joined.
_BETWEEN = r"(?:[\s,\ufeff]++|(?://|#|```)[^\n]*+)*+"
_GAP = re.compile(_BETWEEN)
OPENING = re.compile(rf'{_BETWEEN}(?:\[\s*)?\{{\s*"')


def values(text: TextIO, name: str, first_line: int = 1) -> Iterator[Found]:
    """A record that is not valid gives a problem, and reading goes on at the next one."""
    pending: list[str] = []  # The lines of a record that did not end on its first.
    start = indent = 0
    first = True
    for number, line in enumerate(text, first_line):
        opening = _after_gap(line, 0)
        opens_record = line.startswith("{", opening)
        if pending and not (opens_record and opening <= indent):
            pending.append(line)
            continue
        if pending:
            yield from _scan("".join(pending), start, name)
            pending = []
        if opening == len(line):
            continue
        if first and line.startswith("[", opening):
            yield from _array(line[opening + 1 :] + text.read(), number, name)
            return
        first = False
        found = list(_scan(line, number, name))
        if opens_record and isinstance(found[-1], Problem):
            pending, start, indent = [line], number, opening
        else:
            yield from found
    yield from _scan("".join(pending), start, name)


def _array(text: str, line: int, name: str) -> Iterator[Found]:
    items = text.rstrip().removesuffix("```").rstrip()
    for found in _scan(items.removesuffix("]"), line, name):
        if isinstance(found, Problem):  # There is no telling where the next item starts.
            raise UserError(found.message)
        yield found
    if not items.endswith("]"):
        raise UserError(f'{name} opens a list that never ends with "]". Check that it is whole.')


def _scan(text: str, line: int, name: str) -> Iterator[Found]:
    counted = end = 0
    while (start := _after_gap(text, end)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _DECODER.raw_decode(text, start)
            yield line, storable(value), text[start:end]
        except RecursionError:
            raise too_deep().at("Line", line, name) from None
        except PastLimit as limit:
            raise limit.at("Line", line, name) from None
        except ValueError as error:
            cells = {"line": text[start:].rstrip()}
            yield _invalid(error, text, start, line).at("Line", line, name, cells)
            return


def _invalid(error: ValueError, text: str, start: int, line: int) -> BadRow:
    if not isinstance(error, json.JSONDecodeError):
        return BadRow("has a number with too many digits. Put it in quotes.")
    if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
        return BadRow("ends before its JSON does. Check that it is whole, and its brackets closed.")
    below = text.count("\n", start, error.pos)
    place = f"line {line + below}, column {error.colno}" if below else f"column {error.colno}"
    # Python points at the comma or at the bracket, depending on its version.
    if "trailing comma" in error.msg or (
        text[error.pos] in "]}" and text[start : error.pos].rstrip().endswith(",")
    ):
        return BadRow(f"has a comma before a closing bracket at {place}. Remove the comma.")
    near = storable_text(text[error.pos : error.pos + 25].partition("\n")[0])
    return BadRow(f"is not valid JSON at {place}, near «{near}». Check its quotes and brackets.")


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
