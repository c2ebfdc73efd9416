"""The records of a workbook's sheet, with numbers and dates as an English Excel shows them."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, partial
from itertools import chain, repeat
from typing import Any
from zipfile import ZipFile

from ragjudge_core.datasets import columns
from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.formats import tables
from ragjudge_core.datasets.limits import MB, LimitExceeded, check_unpacked, valid_text
from ragjudge_core.datasets.records import Records
from ragjudge_core.errors import UserError
from ragjudge_core.records import RowNotice

_MAX_ROW = 1_048_576  # Excel's own limit.
_MAX_STYLE_TAGS = 500_000  # Excel allows 65,490 formats.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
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
    grid = partial(book.grid, sheet, header.number if header else _MAX_ROW)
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

        _check_archive(ZipFile(io.BytesIO(file.data)), file.name)
        warnings.filterwarnings("ignore", module="openpyxl")  # It warns of parts that go unused.

        @cache
        def opened(saved_results: bool) -> Any:
            stream = io.BytesIO(file.data)
            reader = ExcelReader(stream, read_only=True, data_only=saved_results, keep_links=False)
            reader.read()
            return reader

        self._name, self._opened, self.share_read = file.name, opened, 0.0
        self.sheets = {sheet.title: sheet for sheet in opened(True).wb.worksheets}
        self._heights = {title: sheet.max_row for title, sheet in self.sheets.items()}

    def grid(self, title: str, header_row: int = _MAX_ROW) -> tables.Grid:
        """Give a sheet's rows. Below the header, a merged cell fills each of its rows."""
        from openpyxl.utils.escape import unescape

        with _damage_reported(self._name):
            merged, has_unsaved = self._scan(title)
            # A script saves text such as "=5 days" as a formula with no result.
            typed = self._rows(title, saved_results=False) if has_unsaved else repeat(())
            carried: dict[int, tuple[str, int]] = {}  # A column's text, and its last row.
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
                    shown = (
                        value if isinstance(value, str) else format_value(value, cell.number_format)
                    )
                    if text := valid_text(unescape(shown)).replace("\r\n", "\n").strip():
                        texts[at] = text
                        if number > header_row and (last := merged.get((number, at + 1))):
                            carried[at] = (text, last)
                self.share_read = min(1.0, number / (self._heights[title] or _MAX_ROW))
                if texts:
                    texts = {
                        at: text for at, (text, last) in carried.items() if last >= number
                    } | texts
                    yield number, [texts.get(at, "") for at in range(max(texts) + 1)]

    def _rows(self, title: str, saved_results: bool) -> Any:
        sheet = self._opened(saved_results).wb[title]
        sheet.reset_dimensions()  # Some programs state too small a size.
        return sheet.iter_rows()

    def _scan(self, title: str) -> tuple[dict[tuple[int, int], int], bool]:
        """Find what read-only mode omits: merged ranges' last rows, and any unsaved formula."""
        from openpyxl.utils import coordinate_to_tuple

        reader = self._opened(True)
        path = next(
            link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title
        )
        merged, has_unsaved, tail = {}, False, b""
        with reader.archive.open(path) as part:
            while block := part.read(MB):
                for first, last in _MERGED.findall(text := tail + block):
                    merged[coordinate_to_tuple(first.decode())] = int(last)
                has_unsaved, tail = has_unsaved or bool(_UNSAVED_FORMULA.search(text)), text[-60:]
        return merged, has_unsaved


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
