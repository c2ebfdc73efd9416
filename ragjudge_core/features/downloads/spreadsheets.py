"""Rows as a csv or a workbook in which Excel shows text as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ragjudge_core.datasets.formats.delimited import FORMULA
from ragjudge_core.errors import UserError

MAX_EXCEL_CELL = 32_767  # Excel's own limit, in UTF-16 units.
SHORTENED = "… [shortened from {:,} characters]"
_NUMBER = re.compile(r"[-+][.,]?\d[\d.,]*(?:[eE][-+]?\d+|%)?", re.ASCII)
# Blue and orange stay apart for colour-blind readers.
_FILLS = {True: "#D6E8F7", False: "#FBDDBF"}


class ScoreCell(NamedTuple):
    """A score, which a workbook colours by whether it passes."""

    value: str | float | bool | None
    passes: bool | None


Cell = str | float | bool | ScoreCell | None


class Sheet(NamedTuple):
    name: str
    header: list[str]
    widths: list[int]  # In characters.
    rows: Iterable[Sequence[Cell]]


def csv_bytes(header: list[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """Write UTF-8 with the byte-order mark that Excel needs in order to notice it."""
    data = io.BytesIO()
    text = io.TextIOWrapper(data, "utf-8-sig", errors="replace", newline="")
    first, *others = header
    # The needless quotes tell the reader that the apostrophes before formulas are ours.
    text.write(f'"{_escape_formula(first)}"' + "," * bool(others))
    csv.writer(text).writerows(map(_escape_formula, row) for row in chain([others], rows))
    text.flush()
    return data.getvalue()


def _escape_formula(cell: Cell) -> Cell:
    value = cell.value if isinstance(cell, ScoreCell) else cell
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str) and FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"  # Otherwise Excel runs it as a formula.
    return value


def xlsx_bytes(*sheets: Sheet) -> bytes:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    data = io.BytesIO()
    try:
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            Workbook(data, {"constant_memory": True, "use_zip64": True, "tmpdir": folder}) as book,
        ):
            for sheet in sheets:
                _add_sheet(book, sheet)
    except (OSError, FileCreateError) as error:
        raise UserError(
            f"The workbook cannot be made ({error}). Make room in the folder for temporary files."
        ) from None
    return data.getvalue()


def _add_sheet(book: Any, sheet: Sheet) -> None:
    wrapped = {"text_wrap": True, "valign": "top"}
    plain = book.add_format(wrapped)
    # The Text format keeps "=1+1" and "007" as they are when someone edits the cell.
    as_typed = book.add_format(wrapped | {"num_format": "@"})
    heading = book.add_format(wrapped | {"bold": True, "bottom": 1})
    score = wrapped | {"num_format": "0.00"}
    marked = {
        passes: book.add_format(score | ({} if passes is None else {"bg_color": _FILLS[passes]}))
        for passes in (True, False, None)
    }
    page = book.add_worksheet(sheet.name)
    page.freeze_panes(1, 0)
    for column, (title, width) in enumerate(zip(sheet.header, sheet.widths, strict=True)):
        page.set_column(column, column, width)
        page.write_string(0, column, _fit_to_cell(title), heading)
    row = 0
    for row, cells in enumerate(sheet.rows, 1):
        if row >= page.xls_rowmax:
            raise UserError(f"A sheet holds {row:,} rows at most. Choose csv or JSONL instead.")
        for column, cell in enumerate(cells):
            value, style = cell, plain
            if isinstance(cell, ScoreCell):
                value, style = cell.value, marked[cell.passes]
            elif isinstance(cell, str) and len(cell) <= 255:  # Longer Text cells can show as ###.
                style = as_typed
            if isinstance(value, str):
                page.write_string(row, column, _fit_to_cell(value), style)
            elif value is not None:
                page.write(row, column, value, style)
    page.autofilter(0, 0, row, len(sheet.header) - 1)


def _fit_to_cell(text: str) -> str:
    if text.startswith("<r>") and text.endswith("</r>"):
        text += " "  # XlsxWriter would copy it into the sheet as rich-text XML.
    units = text.encode("utf-16-le") if len(text) * 2 > MAX_EXCEL_CELL else b""
    if len(units) <= MAX_EXCEL_CELL * 2:
        return text
    mark = SHORTENED.format(len(text))
    return units[: (MAX_EXCEL_CELL - len(mark)) * 2].decode("utf-16-le", "ignore") + mark
