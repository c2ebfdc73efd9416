"""csv, whatever its separator."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TextIO

from ragjudge_core.datasets import tables
from ragjudge_core.datasets.limits import MAX_CELL
from ragjudge_core.datasets.source import Source
from ragjudge_core.datasets.spreadsheets import unprotected
from ragjudge_core.errors import UserError

_FORMATS = {",": "csv", ";": "csv with semicolons", "\t": "tab-separated text", "|": "csv with |"}
_MARKDOWN = re.compile(r"```\w*|:?-{3,}:?")  # The fence and rule of a table copied from a chat.


def source(
    text: Callable[[], TextIO], name: str, chosen: dict[str, str], *, check_first: bool
) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    trials = {mark: _try(_lines(text, mark, name, strict=False), chosen) for mark in _FORMATS}
    mark = max(trials, key=lambda mark: trials[mark][0])
    header = trials[mark][1]
    recognised = header is not None and header.known > 0
    if not recognised and trials[","][1] is None:  # Nothing but commas, or too many of them.
        mark, header = ",", None
    grid = partial(_lines, text, mark, name, strict=True)
    if not recognised:
        tables.top(grid())  # A broken quote explains a missing header better than "no column".
    if check_first:
        deque(_split(text, mark, name, strict=True), maxlen=0)
    one_column = header is not None and len(header.cells) == 1
    format = _FORMATS["," if one_column else mark]
    return tables.source(grid, header, name, chosen, format=format, skim=grid)


def _try(
    lines: Iterator[tables.Line], chosen: dict[str, str]
) -> tuple[tuple[int, ...], tables.Header | None]:
    """How well a separator explains the top of the file, and the header that it gives."""
    top: list[tables.Line] = []
    with suppress(UserError):  # The reading proper reports it, if this separator is the one.
        top.extend(islice(lines, tables.HEADER_WITHIN))
    header = tables.find_header(top, chosen)
    if header is None:
        return (), None
    width = len(header.cells)
    fitting = sum(len(cells) == width for number, cells in top if number >= header.number)
    unsplit = width == 1 and any(mark in header.cells[0] for mark in _FORMATS)
    return (header.known, width > 1, not unsplit, fitting, width), header


def _lines(
    text: Callable[[], TextIO], mark: str, name: str, wanted: tables.Wanted = any, *, strict: bool
) -> Iterator[tables.Line]:
    for number, cells in _split(text, mark, name, strict=strict):
        if not wanted(cells):
            continue
        row = tables.tidy(number, list(map(unprotected, cells)), name)
        if not all(map(_MARKDOWN.fullmatch, filter(None, row))):
            yield number, row


def _split(
    text: Callable[[], TextIO], mark: str, name: str, *, strict: bool
) -> Iterator[tables.Line]:
    number = 0
    try:
        reader = csv.reader(text(), delimiter=mark, skipinitialspace=True, strict=strict)
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise UserError(f"Row {number + 1} of {name} {_explain(error)}") from None


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"has a cell longer than the limit of {MAX_CELL:,} characters."
            " Shorten it, or close its quote if that is missing."
        )
    if "end of data" in str(error):
        return (
            "opens a quote that is never closed. Close it, or check that the file is not cut off."
        )
    return (
        "has a quote that is not closed at the end of its cell. Put the whole cell in double"
        ' quotes, and write each quote inside it twice ("").'
    )
