"""The records of a grid of text: its header, and the rows below that hold questions."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice, zip_longest
from statistics import mode
from typing import NamedTuple

from ragjudge_core.datasets import columns
from ragjudge_core.datasets.column_names import OWN_NAMES
from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.limits import LimitExceeded, check_width
from ragjudge_core.datasets.records import BadRow, RawRow, RawRows, Records
from ragjudge_core.errors import UserError
from ragjudge_core.records import RowNotice

MAX_HEADER_ROW = 30  # Empty rows do not count.
_SENTENCE = re.compile(r".{60}|\s.*[.?!]$|[。？]$", re.DOTALL)
_SHORT_TITLE = re.compile(r"[^a-z][^?？\n]{0,38}[^?？.。!！か]")
_TOTAL = re.compile(r"(?:(?:sub|grand )?totals?|合計|小計|합계)(?:\W+\d[^?？]{0,30}|\W*)", re.I)
_UNCLOSED = (
    "has a quote that is never closed at the end of its cell. Close it, write each quote inside"
    ' the cell twice (""), and check that the file is not cut off. If nothing is wrong, use xlsx.'
)

Line = tuple[int, list[str]]  # A row's number, and its cells less the space round them.
Grid = Iterator[Line]  # It leaves out empty rows.


class Header(NamedTuple):
    number: int
    cells: list[str]
    fields: int  # How many fields it names.
    lines_above: int = 0
    under_title: bool = False  # A title above it, such as "Questions", names a field.


class Unclosed(list[str]):
    """The cells of a row in which a quote is never closed."""


class Heading(list[str]):
    """The cells of a row whose one text is merged across the table."""


def below(
    header: Header | None,
    open_grid: Callable[[Header], Grid],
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
    if isinstance(header.cells, Unclosed):
        raise UserError(f"Row {header.number} of {name} {_UNCLOSED}")
    names = _names(header.cells)

    def rows() -> RawRows:
        grid = dropwhile(lambda line: line[0] <= header.number, open_grid(header))
        first = list(islice(grid, 2))
        has_sections, headings = _opens_with_heading([cells for _, cells in first]), {}
        for number, cells in chain(first, grid):
            width, surplus = len(cells), len(_trimmed(cells)) - len(names)
            if cells == header.cells and cells[1:]:
                message = f"Row {number} of {name} repeats the header, so it was left out."
                yield RowNotice(row=number, message=message)
                continue
            keys = _names(header.cells + [""] * surplus) if surplus > 0 else names
            named = dict(zip_longest(keys, cells, fillvalue=""))
            if isinstance(cells, Unclosed):
                yield BadRow(_UNCLOSED).at("Row", number, name, named)
                continue
            if _is_heading_or_total(cells, has_sections):
                headings[number] = next(filter(None, cells))
                continue
            yield RawRow(number, named)
            if width < len(names) and not ragged:
                message = (
                    f"Row {number} of {name} has {width} of the {len(names)} cells."
                    " The last ones were taken as blank, so check that none is missing before them."
                )
                yield RowNotice(row=number, message=message)
        if headings:
            listed = columns.quoted_list([f"{text} (row {n})" for n, text in headings.items()])
            yield RowNotice(message=f"These headings or totals of {name} were left out: {listed}.")

    notes = []
    if header.lines_above and not chosen_row:
        notes.append(f"Row {header.number} was taken as the header, and what is above it left out.")
    return Records(
        name, format, "Row", rows(), progress, notes, names, rows, header_row=header.number
    )


def _opens_with_heading(rows: list[list[str]]) -> bool:
    """Tell whether the table is in sections. Otherwise a lone cell is an unanswered question."""
    return len(rows) > 1 and _is_heading_or_total(rows[0], True) and sum(map(bool, rows[1])) > 2


def _is_heading_or_total(cells: list[str], has_sections: bool) -> bool:
    first, *others = filter(None, cells)
    if isinstance(cells, Heading) or (
        has_sections and not others and _SHORT_TITLE.fullmatch(first)
    ):
        return True
    return bool(_TOTAL.fullmatch(first)) and not any(map(str.isalpha, "".join(others)))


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
        row for n, row in enumerate(rows) if not _is_preamble(row, named[n], rows[n + 1 :], width)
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
    header = next((row for row in rows if len(row.cells) >= width), rows[0])
    return header._replace(fields=0, under_title=any(named[: header.lines_above]))


def _named(cells: list[str], chosen: dict[str, str]) -> list[str]:
    """List the cells that name a field. "Date" and its like are as common in a title."""
    found = columns.match([cell[:200] for cell in cells], chosen)
    return [cell for field, cell in found.items() if field in chosen or field not in OWN_NAMES]


def _is_preamble(row: Header, named: list[str], below: list[Header], width: int) -> bool:
    """Tell a title, such as "Questions", or settings, such as "Model, gpt-4o, Prompt, v3"."""
    if not named or not any(
        len(cells) >= width and _is_titles(list(filter(None, cells))) for _, cells, *_ in below[:3]
    ):
        return False
    set_apart = len(row.cells) < width and row.number + 1 < below[0].number
    if sum(map(bool, row.cells)) == 1:
        return set_apart or len(row.cells) + 1 < width
    names, values = row.cells[::2], row.cells[1::2]
    in_pairs = len(names) == len(values) and not set(named) & set(values)
    return in_pairs and (set_apart or any(map(str.isdigit, "".join(values))))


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
