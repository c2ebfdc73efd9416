"""The records of a grid of text: a csv, whatever its separator, or a workbook's sheet."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count, dropwhile, islice, tee, zip_longest
from statistics import mode
from typing import NamedTuple

from ragjudge_core.datasets import columns
from ragjudge_core.datasets.column_names import OWN_NAMES
from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.limits import MAX_CELL, LimitExceeded, check_width, too_long
from ragjudge_core.datasets.records import RawRow, RawRows, Records
from ragjudge_core.errors import UserError
from ragjudge_core.records import RowNotice

MAX_HEADER_ROW = 30  # Empty rows do not count.
# Apostrophes that were there already get one more on writing, so that taking one off is exact.
FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # Full-width signs count too.
_FORMATS = {",": "csv", ";": "csv with semicolons", "\t": "tab-separated text", "|": "csv with |"}
_MARKDOWN = re.compile(r"```\w*|:?-{3,}:?")  # The fence and rule of a table copied from a chat.
_MAX_TRACE_CELL = 16 * MAX_CELL  # One cell may hold all of a trace's spans.
_SENTENCE = re.compile(r".{60}|\s.*[.?!]$|[。？]$", re.DOTALL)

Line = tuple[int, list[str]]  # A row's number, and its cells less the space round them.
Grid = Iterator[Line]  # It leaves out empty rows.


class Header(NamedTuple):
    number: int
    cells: list[str]
    fields: int  # How many fields it names.
    lines_above: int = 0


def read_csv(file: InputFile) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_TRACE_CELL))
    lines, *copies = tee(text := file.text(), len(_FORMATS) + 1)
    trials = {mark: _rate_separator(file, copies.pop(), mark) for mark in _FORMATS}
    mark = max(trials, key=lambda mark: trials[mark][0])
    header = trials[mark][1]
    if not (header and header.fields):
        if trials[","][1] is None:  # Nothing but commas.
            mark, header = ",", None
        # A broken quote explains a missing header better than "no column".
        list(top(_split(file.name, file.text(), mark), file))
    format = _FORMATS["," if header and len(header.cells) == 1 else mark]
    openings = chain([lines], iter(file.text, None))
    grids = (_split(file.name, opening, mark) for opening in openings)
    return below(header, grids.__next__, file, format, partial(file.share_read, text), ragged=False)


def _rate_separator(
    file: InputFile, text: Iterator[str], mark: str
) -> tuple[tuple[int, ...], Header | None]:
    """Rate how well a separator explains the top of the file, and give the header it finds."""
    lines: list[Line] = []
    with suppress(UserError):  # The reading proper reports it, if this separator is the one.
        lines.extend(top(_split(file.name, text, mark, strict=False), file))
    if (header := find_header(lines, file)) is None:
        return (), None
    width = len(header.cells)
    fitting = sum(len(cells) == width for number, cells in lines if number >= header.number)
    unsplit = width == 1 and any(mark in header.cells[0] for mark in _FORMATS)
    return (header.fields, width > 1, not unsplit, fitting, width), header


def _split(name: str, text: Iterator[str], mark: str, strict: bool = True) -> Grid:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in text:
            taken.append(line)
            yield line.replace("\x00", "")

    reader = csv.reader(lines(), delimiter=mark, skipinitialspace=True, strict=strict)
    for number in count(1):
        taken.clear()
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error:
            cells = _with_stray_quotes("".join(taken), mark, f"Row {number} of {name}")
        cells = [
            (cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell).strip()
            for cell in cells
        ]
        if not all(map(_MARKDOWN.fullmatch, filter(None, cells))):
            yield number, cells


def _with_stray_quotes(row: str, mark: str, place: str) -> list[str]:
    """Split a row in which a cell only starts with a quoted word, as `"Pro" is the plan` does."""
    if len(row) > _MAX_TRACE_CELL:
        raise UserError(f"{place} {too_long()} Or close its quote, if that is missing.")
    end = re.escape(mark)
    cell = re.compile(rf' *+(?:"((?:[^"]|"")*+)" *+{end}|([^{end}]*+){end})')
    found = cell.findall(row.replace("\x00", "").rstrip("\n") + mark)
    if any("\n" in bare or bare.count('"') % 2 for _, bare in found):
        raise UserError(
            f"{place} has a quote that is never closed at the end of its cell. Put the whole cell"
            ' in double quotes, write each quote inside it twice (""), and check that the file is'
            " not cut off."
        )
    return [bare or quoted.replace('""', '"') for quoted, bare in found]


def below(
    header: Header | None,
    open_grid: Callable[[], Grid],
    file: InputFile,
    format: str,
    progress: Callable[[], float],
    *,
    ragged: bool,
) -> Records:
    """Name the cells below the header. A `ragged` grid leaves out blank cells at a row's end."""
    name, chosen_row = file.name, file.options.header_row
    if header is None and chosen_row:
        raise UserError(f"Row {chosen_row} of {name} is empty. Choose the row of column titles.")
    if header is None:
        raise UserError(f"{name} is empty. Add a header and a row for each question.")
    names = _names(header.cells)

    def rows(grid: Grid) -> RawRows:
        for number, cells in dropwhile(lambda line: line[0] <= header.number, grid):
            width, surplus = len(cells), len(_trimmed(cells)) - len(names)
            if cells == header.cells and cells[1:]:
                message = f"Row {number} of {name} repeats the header, so it was left out."
                yield RowNotice(row=number, message=message)
                continue
            keys = _names(header.cells + [""] * surplus) if surplus > 0 else names
            yield RawRow(number, dict(zip_longest(keys, cells, fillvalue="")))
            if width < len(names) and not ragged:
                message = (
                    f"Row {number} of {name} has {width} of the {len(names)} cells."
                    " The last ones were taken as blank, so check that none is missing before them."
                )
                yield RowNotice(row=number, message=message)

    notes = []
    if header.lines_above and not chosen_row:
        notes.append(f"Row {header.number} was taken as the header, and what is above it left out.")
    records = Records(name, format, "Row", rows(open_grid()), progress, notes, names)
    return replace(records, reopen=lambda: rows(open_grid()), header_row=header.number)


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _names(titles: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, title in enumerate(titles, 1):
        name = title or f"Column {position}"
        while name in names:
            name = f"{name} (column {position})"
        names[name] = None
    return list(names)


def top(grid: Iterable[Line], file: InputFile) -> Iterator[Line]:
    """Give the rows among which the header is looked for."""
    first = file.options.header_row or 0
    for number, cells in islice(dropwhile(lambda line: line[0] < first, grid), MAX_HEADER_ROW):
        try:
            check_width(len(_trimmed(cells)))
        except LimitExceeded as limit:
            raise limit.at("Row", number, file.name) from None
        yield number, cells


def find_header(lines: list[Line], file: InputFile) -> Header | None:
    """Find the row that names most fields, or else the first that is as wide as the table."""
    if not lines:
        return None
    named = [_named(cells, file.chosen) for _, cells in lines]
    rows = [Header(*line, len(named[n]), n) for n, line in enumerate(lines)]
    if file.options.header_row:
        return rows[0] if rows[0].number == file.options.header_row else None
    width = mode(len(row.cells) for row in reversed(rows))
    rows = [
        row for n, row in enumerate(rows) if not _is_settings(row, named[n], rows[n + 1 :], width)
    ]
    candidates, widest = [], 0
    for above, row in zip([None, *rows], rows, strict=False):
        # Below a row as wide, a lone "question" is more likely a value than a heading.
        enough = row.fields > 1 or (row.fields and (len(row.cells) > widest or widest == 1))
        if enough and not (above and _is_data(row, above, rows)):
            candidates.append(row)
        widest = max(widest, len(row.cells))
    if candidates:
        return max(candidates, key=lambda row: (row.fields, row.fields == 1 and len(row.cells)))
    return next((row for row in rows if len(row.cells) >= width), rows[0])._replace(fields=0)


def _named(cells: list[str], chosen: dict[str, str]) -> list[str]:
    """List the cells that name a field. "Date" and its like are as common in a title."""
    found = columns.match([cell[:200] for cell in cells], chosen)
    return [cell for field, cell in found.items() if field in chosen or field not in OWN_NAMES]


def _is_settings(row: Header, named: list[str], below: list[Header], width: int) -> bool:
    """Tell whether a row holds names and values, as "Model, gpt-4o, Prompt, v3" does."""
    names, values = row.cells[::2], row.cells[1::2]
    in_pairs = named and len(names) == len(values) and not set(named) & set(values)
    if not in_pairs or not any(
        len(cells) >= width and _is_titles(cells) for _, cells, *_ in below[:3]
    ):
        return False
    has_versions = any(character.isdigit() for value in values for character in value)
    return has_versions or (len(row.cells) < width and row.number + 1 < below[0].number)


def _is_titles(cells: list[str]) -> bool:
    worded = all(any(map(str.isalpha, cell)) and not _SENTENCE.search(cell) for cell in cells)
    return worded and len(set(cells)) == len(cells)


def _is_data(row: Header, above: Header, rows: list[Header]) -> bool:
    """Tell whether a row goes on from a table above it, and only happens to hold a field's name."""
    filled = [cell for cell in row.cells if cell]
    if len(above.cells) < len(row.cells) or len(filled) == row.fields:
        return False
    others = (other.cells for other in rows if other.cells != row.cells)
    recurs = any(
        own and own == cell for cells in others for own, cell in zip(row.cells, cells, strict=False)
    )
    return above.number + 1 == row.number and (recurs or not _is_titles(filled))
