"""The values of a JSON file: one a line, pretty-printed, or in one array."""

import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

import ijson
from pydantic_core import from_json

from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.limits import MB, storable_text, too_deep
from ragjudge_core.datasets.paths import DECODER
from ragjudge_core.datasets.records import BadRow, LargeDocument, RawRow, RawRows, Records
from ragjudge_core.errors import UserError

LARGE = 16 * MB  # A larger file is not held as one text, which may take four times its size.
# Comments, a Markdown fence or the byte-order marks of joined files may stand between records.
_GAP = r"(?:[\s,\ufeff]++|(?://|#|```)[^\n]*+)*+"
_IN_STRING = r'(?:\[\s*)?"(?:\\+["nrt]|[ \[])*+\{(?:\\+[nrt]| )*+\\+"'
OPENING = re.compile(rf'{_GAP}(?:(?:\[\s*){{0,2}}\{{\s*"|\[\s*\[\s*"|{_IN_STRING})')
_NEXT = re.compile(rf"{_GAP}(.?)")
_WHOLE_LINE = re.compile(r"^\{.*\} *\n", re.MULTILINE)
_CUT_OFF = re.compile(r'\s*+$|"(?:[^"\\]|\\.)*+\\?$', re.DOTALL)
_Events = Iterator[tuple[str, Any]]


def read(file: InputFile) -> Records:
    name, text = file.name, file.text()
    records = Records(name, "JSONL", "Line", iter(()), partial(file.share_read, text))
    opening = file.text().read(MB)
    start, first = _next(opening, 0)
    if len(file.data) <= LARGE:
        values = Values(text.read(), name)
        records.rows, records.progress = iter(values), values.share_read
    elif first != "[" and _WHOLE_LINE.search(opening):
        records.rows = chain.from_iterable(Values(line, name, n) for n, line in enumerate(text, 1))
    else:
        source = SimpleNamespace(read=lambda size: text.read(size).encode())
        streamed = partial(_streamed, file, source)
        if first == "{":
            records.document = LargeDocument(_partly_parsed(opening[start:]), streamed)
        return records.numbered("JSON", streamed([""] if first == "[" else []))
    lines = [row.number for row in records.peek(2) if isinstance(row, RawRow)]
    return records.numbered("JSON", records.rows) if len(set(lines)) < len(lines) else records


class Values:
    """A text's values by line, with a notice in place of each that is not valid."""

    def __init__(self, text: str, name: str, first_line: int = 1) -> None:
        self._text, self._name, self._line, self._at = text, name, first_line, 0

    def share_read(self) -> float:
        return self._at / len(self._text)

    def __iter__(self) -> RawRows:
        text, end, in_list = self._text, 0, False
        has_lists = _next(text, 0)[1] == "["
        while (following := _next(text, end))[1]:
            start, character = following
            self._line += text.count("\n", self._at, start)
            self._at = start
            if has_lists and character == ("]" if in_list else "["):
                in_list, end = not in_list, start + 1
                continue
            try:
                value, end = DECODER.raw_decode(text, start)
                yield RawRow(self._line, value, text[start:end])
            except RecursionError:
                raise too_deep().at("Line", self._line, self._name) from None
            except ValueError as error:
                if in_list:  # There is no telling where the next item starts.
                    raise UserError(
                        f"Line {self._line} of {self._name} {self._fault(error)}"
                    ) from None
                typed = self._broken_record()
                try:
                    DECODER.raw_decode(text[: start + len(typed)], start)
                except ValueError as own_error:
                    yield self._fault(own_error).at("Line", self._line, self._name, {"line": typed})
                end = start + len(typed)
        if in_list:
            raise _never_ends(self._name)

    def _broken_record(self) -> str:
        """Give the text up to the line that opens the next record."""
        text, start = self._text, self._at
        indent = start - text.rfind("\n", 0, start) - 1
        mark = rf"\n[ \t,\ufeff]{{0,{indent}}}\{{" if text[start] == "{" else r"\n"
        found = re.compile(mark).search(text, start)
        return text[start : found.start() if found else None].rstrip()

    def _fault(self, error: ValueError) -> BadRow:
        if not isinstance(error, json.JSONDecodeError):
            return BadRow("has a number with too many digits. Put it in quotes.")
        text, at = error.doc, error.pos
        if _CUT_OFF.match(text, at):
            return BadRow(
                "ends before its JSON does. Check that it is whole, and its brackets closed."
            )
        below = text.count("\n", self._at, at)
        place = f"line {self._line + below}, " * bool(below) + f"column {error.colno}"
        if is_trailing_comma(error):
            return BadRow(f"has a comma before a closing bracket at {place}. Remove the comma.")
        near = storable_text(text[at : at + 25].partition("\n")[0])
        return BadRow(
            f"is not valid JSON at {place}, near «{near}». Check its quotes and brackets."
        )


def is_trailing_comma(error: json.JSONDecodeError) -> bool:
    # Python points at the comma or at the bracket, depending on its version.
    before, after = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos :]
    return any(re.match(r",\s*[]}]", text) for text in (before + after, after))


def _next(text: str, at: int) -> tuple[int, str]:
    """Give the place and the first character of whatever follows a gap."""
    found = _NEXT.match(text, at)
    assert found
    return found.start(1), found[1]


def _never_ends(name: str) -> UserError:
    return UserError(f"{name} opens a list or an object that never ends. Check that it is whole.")


def _partly_parsed(opening: str) -> Any:
    try:
        return from_json(opening, allow_partial=True)
    except ValueError:
        return None


def _streamed(file: InputFile, source: Any, keys: Collection[str]) -> RawRows:
    """Give the items of the lists under these keys, or with no keys the values whole."""
    events, number = ijson.basic_parse(source, multiple_values=True), 0
    try:
        values = _listed(events, keys) if keys else (_built(events, *event) for event in events)
        for number, value in enumerate(values, 1):
            yield RawRow(number, value)
    except RecursionError:
        raise too_deep().at("Record", number + 1, file.name) from None
    except (ijson.JSONError, ValueError):
        if not file.data[-100:].rstrip(b"\0 \r\n").endswith((b"]", b"}")):
            raise _never_ends(file.name) from None
        # ijson takes no NaN and names no line, so Python's parser goes on, at a cost in memory.
        yield from islice(Values(file.text().read(), file.name), 0 if any(keys) else number, None)


def _listed(events: _Events, keys: Collection[str]) -> Iterator[Any]:
    key = ""
    for event, value in events:
        if event == "start_array" and key in keys:
            yield from _items(events)
        key = value if event == "map_key" else ""


def _items(events: _Events) -> Iterator[Any]:
    return (_built(events, *event) for event in iter(events.__next__, ("end_array", None)))


def _built(events: _Events, event: str, value: Any) -> Any:
    """Build the value that an event opens. ijson's own builder has no bound on nesting."""
    if event == "start_map":
        keys = iter(events.__next__, ("end_map", None))
        return {key: _built(events, *next(events)) for _, key in keys}
    if event == "start_array":
        return list(_items(events))
    return DECODER.decode(str(value)) if isinstance(value, Decimal) else value
