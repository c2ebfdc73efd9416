"""xlsx: which sheet to read, and its cells as text."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any, BinaryIO

from openpyxl.utils.escape import unescape

from ragjudge_core.datasets import columns, lazy_book, tables
from ragjudge_core.datasets.limits import MAX_UNPACKED, MB
from ragjudge_core.datasets.shown import shown
from ragjudge_core.datasets.source import Source
from ragjudge_core.errors import UserError
from ragjudge_core.records import Problem

_LAST_ROW = 1_048_576  # Excel's own.

# These tell of styles and extensions that saving would lose, and nothing is saved.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def source(
    file: BinaryIO, name: str, chosen: dict[str, str], wanted: str | None
) -> tuple[Source, Callable[[], float]]:
    """The table, and how far through it the reading is."""
    with _damage_reported(name):
        _check_archive(file, name)
        book = _Book(file, name)
    sheets = book.sheets
    if wanted is None:
        candidates = book.visible or sheets
    elif found := columns.find(wanted, sheets):
        candidates = [found]
    else:
        raise UserError(f'{name} has no sheet "{wanted}". Choose from {columns.listed(sheets)}.')

    headers = {x: tables.find_header(tables.top(book.lines(x)), chosen) for x in candidates}
    known = {x: header.known if header else -1 for x, header in headers.items()}
    usable = [x for x, h in headers.items() if h and "query" in columns.match(h.cells, chosen)]
    sheet = max(usable or candidates, key=lambda x: min(known[x], 2))
    grid = partial(book.lines, sheet)
    table = tables.source(
        grid, headers[sheet], name, chosen, format="Excel workbook", sheets=sheets, sheet=sheet
    )
    if others := [x for x in usable if x != sheet]:
        message = (
            f'Only the sheet "{sheet}" of {name} was read. To read {columns.listed(others)},'
            " choose that sheet."
        )
        table = replace(table, rows=chain([Problem(message=message)], table.rows))
    return table, partial(book.fraction, sheet)


class _Book:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self._name = name
        self._load = cache(partial(lazy_book.sheets, file))
        worksheets = self._load(data_only=False).values()
        self.sheets = [x.title for x in worksheets]
        self.visible = [x.title for x in worksheets if x.sheet_state == "visible"]
        if not self.sheets:
            raise UserError(f"{name} has no sheet of cells. Add one with a row for each question.")

    def fraction(self, sheet: str) -> float:
        return float(self._load(data_only=False)[sheet].fraction())

    def lines(self, sheet: str) -> Iterator[tables.Line]:
        with _damage_reported(self._name):
            results = None  # A second pass, begun only at the first formula.
            for number, cells in self._rows(sheet, data_only=False):
                if any(cell.data_type == "f" for cell in cells):
                    results = results or self._rows(sheet, data_only=True)
                    saved = next(row for at, row in results if at == number)
                    cells = [_result(*pair) for pair in zip(cells, saved, strict=True)]
                if row := tables.tidy(number, [_text(cell) for cell in cells], self._name):
                    yield number, row

    def _rows(self, sheet: str, *, data_only: bool) -> Iterator[tuple[int, Any]]:
        worksheet = self._load(data_only=data_only)[sheet]
        for number, cells in enumerate(worksheet.iter_rows(), 1):
            if number > _LAST_ROW:
                raise ValueError("row number out of range")
            yield number, cells


def _result(cell: Any, saved: Any) -> Any:
    """A script saves text such as "=5 days" as a formula with no result; that stays as typed."""
    return cell if saved.value is None and saved.data_type == "n" else saved


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, str):
        return unescape(cell.value).replace("\r\n", "\n")
    if cell.data_type == "f":
        return str(getattr(cell.value, "text", ""))
    return shown(cell.value, cell.number_format)


def _check_archive(file: BinaryIO, name: str) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
    if not any(x.filename.startswith("xl/") and x.filename.endswith(".xml") for x in parts):
        raise UserError(
            f"{name} is an archive or a document, not an xlsx workbook."
            " Unpack it, or save the table as xlsx or csv."
        )
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        raise UserError(
            f"{name} unpacks to more than the limit of {MAX_UNPACKED // MB:,} MB."
            " Split it, or save it as csv."
        )


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise UserError(
            f"{name} is damaged or cut off, and cannot be read as a workbook."
            " Open it in Excel and save it again as xlsx."
        ) from error
