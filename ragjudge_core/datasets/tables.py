"""From a grid of text, with perhaps a title on top, to rows under named columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import mode
from typing import NamedTuple

from ragjudge_core.datasets import ambiguous, columns
from ragjudge_core.datasets.limits import PastLimit, check_width, storable_text
from ragjudge_core.datasets.source import BadRow, Entry, Row, Source
from ragjudge_core.errors import UserError
from ragjudge_core.records import Problem

HEADER_WITHIN = 30  # Rows that are not empty.

Line = tuple[int, list[str]]
Grid = Callable[[], Iterator[Line]]  # Each call starts again from the top.
Wanted = Callable[[list[str]], bool]
Skim = Callable[[Wanted], Iterator[Line]]  # A grid that passes over unwanted rows, untidied.


class Header(NamedTuple):
    number: int
    cells: list[str]
    known: int  # How many fields it names.


def tidy(number: int, cells: Sequence[str], name: str) -> list[str]:
    """A row without the space around its cells or the blank cells at its end."""
    try:
        row = [storable_text(cell).strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        check_width(len(row))
    except PastLimit as limit:
        raise limit.at("Row", number, name) from None
    return row


def top(lines: Iterator[Line]) -> list[Line]:
    return list(islice(lines, HEADER_WITHIN))


def find_header(lines: list[Line], chosen: dict[str, str]) -> Header | None:
    """The row that names most fields or, failing that, the first that is as wide as the table."""
    candidates, widest = [], 0
    for number, cells in lines:
        known = len(columns.match([cell[:200] for cell in cells], chosen))
        # Below a row as wide, a lone "question" is more likely a value than a heading.
        if known > 1 or (known and (len(cells) > widest or widest == 1)):
            candidates.append(Header(number, cells, known))
        widest = max(widest, len(cells))
    if candidates:
        return max(candidates, key=lambda x: (x.known, x.known == 1 and len(x.cells)))
    if not lines:
        return None
    width = mode(len(cells) for _, cells in reversed(lines))
    return next(Header(number, cells, 0) for number, cells in lines if len(cells) >= width)


def source(
    grid: Grid,
    header: Header | None,
    name: str,
    chosen: dict[str, str],
    *,
    format: str,
    sheets: Sequence[str] = (),
    sheet: str | None = None,
    skim: Skim | None = None,
) -> Source:
    if header is None:
        raise UserError(f"{name} is empty. Add a header and a row for each question.")
    names = _names(header.cells)
    mapping = columns.require(name, names, chosen, sheets)

    def body(lines: Iterator[Line]) -> Iterator[Line]:
        return (line for line in lines if line[0] > header.number)

    positions = {x: names.index(mapping[x]) for x in mapping if x in _MAY_BE_EMPTY}
    filled = _filled(lambda wanted: body(skim(wanted) if skim else grid()), positions)
    used = {x: column for x, column in mapping.items() if x in filled or x not in _MAY_BE_EMPTY}

    def rows() -> Iterator[Row | Problem]:
        yield from _rivals(header, names, mapping, name)
        for number, cells in body(grid()):
            if cells == header.cells and len(cells) > 1:
                message = f"Row {number} of {name} repeats the header, so it was left out."
                yield Problem(row=number, message=message)
            else:
                yield row(number, cells)

    def row(number: int, cells: list[str]) -> Row | Problem:
        surplus = len(cells) - len(names)
        keys = _names(header.cells + [""] * surplus) if surplus > 0 else names
        named = dict(zip_longest(keys, cells, fillvalue=""))
        if surplus > 0 and sheet is None:  # In a sheet, a note beside the table shifts nothing.
            return BadRow(
                f"has {len(cells)} cells, but the header has {len(names)}. Put double quotes"
                " around a cell that holds the separator, or skip the row."
            ).at("Row", number, name, named)
        return Row(number, [Entry(named, used, {})], named)

    def reread(number: int, fixed: dict[str, str]) -> Iterator[Row | Problem]:
        beyond = [cell for column, cell in fixed.items() if column not in names]
        yield row(number, tidy(number, [fixed.get(x, "") for x in names] + beyond, name))

    notes = columns.notes(names, used, ambiguous.decide([names], chosen))
    return Source(format, "Row", names, mapping, filled, rows(), reread, list(sheets), sheet, notes)


# A blank cell of these is empty if another row fills the column, and otherwise not supplied.
_MAY_BE_EMPTY = ("answer", "contexts")


def _filled(skim: Skim, positions: dict[str, int]) -> set[str]:
    filled: set[str] = set()

    def newly(cells: list[str]) -> set[str]:
        return {field for field, at in positions.items() if at < len(cells) and cells[at]} - filled

    for _, cells in skim(lambda cells: bool(newly(cells))):
        filled |= newly(cells)
        if len(filled) == len(positions):
            break
    return filled


def _names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell or f"Column {position}"
        while name in names:
            name = f"{name} (column {position})"
        names[name] = None
    return list(names)


def _rivals(
    header: Header, names: list[str], mapping: dict[str, str], name: str
) -> Iterator[Problem]:
    used = {columns.plain(column): column for column in mapping.values()}
    for cell, column in zip(header.cells, names, strict=True):
        if cell and column not in mapping.values() and (first := used.get(columns.plain(cell))):
            yield Problem(
                message=f'{name} has more than one "{first}" column. "{column}" was kept as an'
                " extra column; map it by hand if it is the one to use."
            )
