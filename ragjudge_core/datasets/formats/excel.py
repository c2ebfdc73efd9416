"""The records of a workbook's sheet, with numbers and dates as an English Excel shows them."""

import io
import json
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, partial
from itertools import chain, repeat
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from ragjudge_core.datasets import columns, paths
from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.formats import tables
from ragjudge_core.datasets.limits import MB, LimitExceeded, check_unpacked, valid_text
from ragjudge_core.datasets.records import Records
from ragjudge_core.errors import UserError
from ragjudge_core.records import RowNotice

_MAX_ROW = 1_048_576  # Excel's own limit.
_MAX_STYLE_TAGS = 500_000  # Excel allows 65,490 formats.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}):([A-Z]{1,3}\d{1,7})"')
_STRICT = re.compile(rb'="http://purl\.oclc\.org/ooxml/(\w+)/')
_ASIAN_DATES = {*range(27, 37), *range(50, 59)}  # Built-in formats that openpyxl lacks.
_LAST_DAY = 2_958_465
_UNSAVED_FORMULA = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|[#0?][#0?,]*(?:\.[#0?]*)?(?:E[+-]0+)?|\.[#0?]+'
    r"|y+|m+|d+|h+|s+|.",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\.?[#0?]")
_HALF_UP = Context(prec=800, rounding=ROUND_HALF_UP)
# Formats that follow the reader's own region, so the file does not say how they show.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}

Place = tuple[int, int]  # A row and a column, from 1.


def read(file: InputFile) -> Records:
    name, wanted = file.name, file.options.sheet
    with _damage_reported(name):
        book = _Workbook(file)
    if not (sheets := list(book.sheets)):
        raise UserError(f"{name} has no sheet of cells. Add one with a row for each question.")
    if wanted is None:
        visible = [title for title in sheets if book.sheets[title].sheet_state == "visible"]
        candidates = visible or sheets
    elif found := columns.find(wanted, sheets):
        candidates = [found]
    else:
        choices = columns.quoted_list(sheets)
        raise UserError(f'{name} has no sheet "{wanted}". Choose from {choices}.')
    tops = {title: list(tables.top(book.grid(title), file)) for title in candidates}
    headers = {title: tables.find_header(top, file) for title, top in tops.items()}
    fields = {title: header.fields if header else -1 for title, header in headers.items()}
    usable = [
        title
        for title, header in headers.items()
        if header and "query" in columns.match(header.cells, file.chosen)
    ]
    sheet = max(usable or candidates, key=lambda title: min(fields[title], 2))
    header = headers[sheet]
    grid = partial(_unmerged, book, sheet, file.chosen)
    records = tables.below(
        header, grid, file, "Excel workbook", lambda: book.share_read, ragged=True
    )
    if others := [title for title in usable if title != sheet]:
        message = (
            f'Only the sheet "{sheet}" of {name} was read. To read {columns.quoted_list(others)},'
            " choose that sheet."
        )
        records.rows = chain([RowNotice(message=message)], records.rows)
    return replace(records, sheets=sheets, sheet=sheet)


class _Workbook:
    def __init__(self, file: InputFile) -> None:
        from openpyxl.reader.excel import ExcelReader

        _check_archive(archive := ZipFile(io.BytesIO(file.data)), file.name)
        data = _from_strict(archive) or file.data
        warnings.filterwarnings("ignore", module="openpyxl")  # It warns of parts that go unused.

        @cache
        def opened(saved_results: bool) -> Any:
            stream = io.BytesIO(data)
            reader = ExcelReader(stream, read_only=True, data_only=saved_results, keep_links=False)
            reader.read()
            return reader

        self._name, self._opened, self.share_read = file.name, opened, 0.0
        self.sheets = {sheet.title: sheet for sheet in opened(True).wb.worksheets}
        self._heights = {title: sheet.max_row for title, sheet in self.sheets.items()}
        self.scan = cache(self._scan)

    def grid(self, title: str, time_column: int | None = None) -> tables.Grid:
        from openpyxl.utils.escape import unescape

        with _damage_reported(self._name):
            epoch, (_, has_unsaved) = self._opened(True).wb.epoch, self.scan(title)
            # A script saves text such as "=5 days" as a formula with no result.
            typed = self._rows(title, saved_results=False) if has_unsaved else repeat(())
            rows = zip(self._rows(title, saved_results=True), typed, strict=False)
            for number, (cells, formulas) in enumerate(rows, 1):
                if number > _MAX_ROW:
                    raise ValueError("row number out of range")
                texts = {}
                for at, cell in enumerate(cells):
                    unsaved = formulas and cell.value is None and cell.data_type == "n"
                    value = formulas[at].value if unsaved else cell.value
                    if value is None:
                        continue
                    shown = _shown(cell, value, at == time_column, epoch)
                    if text := valid_text(unescape(shown)).replace("\r\n", "\n").strip():
                        texts[at] = text
                self.share_read = min(1.0, number / (self._heights[title] or _MAX_ROW))
                if texts:
                    yield number, [texts.get(at, "") for at in range(max(texts) + 1)]

    def _rows(self, title: str, saved_results: bool) -> Any:
        sheet = self._opened(saved_results).wb[title]
        sheet.reset_dimensions()  # Some programs state too small a size.
        return sheet.iter_rows()

    def _scan(self, title: str) -> tuple[dict[Place, Place], bool]:
        """Find what read-only mode omits: merged ranges' corners, and any unsaved formula."""
        from openpyxl.utils import coordinate_to_tuple

        reader = self._opened(True)
        path = next(
            link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title
        )
        merged, has_unsaved, tail = {}, False, b""
        with reader.archive.open(path) as part:
            while block := part.read(MB):
                for first, last in _MERGED.findall(text := tail + block):
                    merged[coordinate_to_tuple(first.decode())] = coordinate_to_tuple(last.decode())
                has_unsaved, tail = has_unsaved or bool(_UNSAVED_FORMULA.search(text)), text[-60:]
        return merged, has_unsaved


def _shown(cell: Any, value: object, is_time: bool, epoch: datetime) -> str:
    from openpyxl.utils.datetime import from_excel

    if isinstance(value, str):
        return value
    is_asian_date = cell.style_array.numFmtId in _ASIAN_DATES
    if is_asian_date and isinstance(value, int | float) and 0 <= value <= _LAST_DAY:
        value, is_time = from_excel(value, epoch), True
    if is_time and isinstance(value, date | time):  # As shown, 03/04 could be either of two days.
        return str(value).removesuffix(" 00:00:00")
    return format_value(value, cell.number_format)


def _unmerged(
    book: _Workbook, title: str, chosen: dict[str, str], header: tables.Header
) -> tables.Grid:
    """Fill each row of a merged cell. Rows that only add passages to one question become one."""
    found = columns.match(header.cells, chosen)
    at = {field: header.cells.index(name) for field, name in found.items() if name in header.cells}
    listed = {at[field] for field in at if "context" in field}
    distinct = {at[field] for field in at.keys() & {"query", "answer", "model"}}
    merged, _ = book.scan(title)
    carried: dict[int, tuple[str, int]] = {}  # A column's text, and its last row.
    group: list[tuple[int, dict[int, str]]] = []
    for number, cells in book.grid(title, at.get("time")):
        if number <= header.number or not merged:
            yield number, cells
            continue
        own = {n: text for n, text in enumerate(cells) if text}
        above = {n: text for n, (text, last) in carried.items() if last >= number}
        if not (at.get("query") in above and own.keys() & listed and distinct.isdisjoint(own)):
            yield from _as_one(group, listed)
            group = []
        corners = {n: merged.get((number, n + 1), (0, 0)) for n in own}
        carried |= {n: (own[n], last_row) for n, (last_row, _) in corners.items()}
        [(first, (_, last_column)), *others] = corners.items()
        if not others and sum(map(bool, header.cells[first:last_column])) > 1:
            yield number, tables.Heading(cells)
        else:
            group.append((number, own if group else above | own))
    yield from _as_one(group, listed)


def _as_one(rows: list[tuple[int, dict[int, str]]], listed: set[int]) -> tables.Grid:
    if not rows:
        return
    cells = []
    for column in range(max(max(row) for _, row in rows) + 1):
        texts = [row[column] for _, row in rows if column in row]
        as_list = column in listed and texts[1:]
        items = list(map(paths.decoded, texts)) if as_list else None
        cells.append(json.dumps(items, ensure_ascii=False) if items else "\n".join(texts))
    yield rows[0][0], cells


def _from_strict(archive: ZipFile) -> bytes | None:
    """Give a Strict workbook in the usual namespaces, which are all that openpyxl knows."""
    if "_rels/.rels" not in archive.namelist() or not _STRICT.search(
        archive.open("_rels/.rels").read(MB)
    ):
        return None
    with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as usual:
        for path in archive.namelist():
            with archive.open(path) as old, usual.open(path, "w") as new:
                new.write(
                    _STRICT.sub(rb'="http://schemas.openxmlformats.org/\1/2006/', old.read(MB))
                )
                shutil.copyfileobj(old, new)
    return data.getvalue()


def _check_archive(archive: ZipFile, name: str) -> None:
    paths = archive.namelist()
    if not any(path.startswith("xl/") and path.endswith(".xml") for path in paths):
        raise UserError(
            f"{name} is an archive or a document, not an xlsx workbook."
            " Unpack it, or save the table as xlsx or csv."
        )
    check_unpacked(sum(part.file_size for part in archive.infolist()))
    styles = archive.open("xl/styles.xml").read(50 * MB) if "xl/styles.xml" in paths else b""
    if styles.count(b"<") - styles.count(b"</") > _MAX_STYLE_TAGS:
        raise LimitExceeded("has more formatting than can be read. Save it as csv.")


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except LimitExceeded as limit:
        raise UserError(f"{name} {limit}") from None
    except Exception as error:  # The zip and XML parsers raise errors of many kinds.
        raise UserError(
            f"{name} is damaged or cut off, and cannot be read as a workbook."
            " Open it in Excel and save it again as xlsx."
        ) from error


def format_value(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(_REGIONAL.get(number_format, number_format)):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), sections)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in number_format)
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    elif isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, time())
    return _date_and_time(value, sections[0]) if isinstance(value, datetime) else str(value)


def _number(value: Decimal, sections: list[list[str]]) -> str:
    tokens = sections[0]
    if value < 0 and len(sections) > 1:
        tokens, value = sections[1], -value
    slots = [token for token in tokens if _DIGITS.match(token)]
    if not slots or "/" in tokens or not value.is_finite():  # Fractions read as decimals.
        general = f"{value:f}" if abs(value.adjusted()) < 20 else f"{value:E}"
        parts = [general if x.lower() == "general" else _literal(x) for x in tokens]
        return "".join(parts).strip() if general in parts else general
    size = abs(value) * 100 ** tokens.count("%")
    # Several slots, as in 000-0000, share the digits from the right.
    digits = _digits(size, "".join(slots))
    parts = []
    for token in reversed(tokens):
        if _DIGITS.match(token):
            slots.pop()
            cut = -len(token) if slots else 0
            digits, part = digits[:cut], digits[cut:]
            parts.append(part)
        else:
            parts.append(_literal(token))
    return "-" * (value < 0) + "".join(reversed(parts)).strip()


def _digits(size: Decimal, pattern: str) -> str:
    pattern, _, exponent = pattern.upper().partition("E")
    whole, _, fraction = pattern.partition(".")
    if exponent:
        return f"{float(size):.{len(fraction)}E}"
    size /= 1000 ** (len(whole) - len(whole.rstrip(",")))
    rounded = _HALF_UP.quantize(size, Decimal(1).scaleb(-len(fraction)))
    left, _, right = f"{rounded:{',' if ',' in whole.rstrip(',') else ''}f}".partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    return left.zfill(whole.count("0")) + f".{right}" * bool(right)


def _date_and_time(value: datetime, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    units = [(at, code[0]) for at, code in enumerate(codes) if code[0] in "ymdhs"]
    if not units:
        return value.isoformat(" ")
    # "m" is minutes after hours or before seconds, and otherwise the month.
    letters = "".join(letter for _, letter in units)
    minutes = {units[found.start()][0] for found in re.finditer("(?<=h)m|m(?=s)", letters)}
    hour = (value.hour % 12 or 12) if "am/pm" in codes else value.hour
    numbers = {"m": value.month, "d": value.day, "h": hour, "s": value.second}
    names = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
    parts = []
    for at, code in enumerate(codes):
        if code == "am/pm":
            parts.append("AM" if value.hour < 12 else "PM")
        elif code in names or code[0] == "y":
            parts.append(value.strftime(names.get(code, "%Y")))
        elif code[0] in numbers:
            parts.append(str(value.minute if at in minutes else numbers[code[0]]).zfill(len(code)))
        else:
            parts.append(_literal(tokens[at]))
    return "".join(parts).strip()


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*@":  # Colours, conditions and padding.
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')
