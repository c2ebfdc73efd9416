"""openpyxl's read-only workbook, less the two whole passes that it makes on opening."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any, BinaryIO

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

_ITEM, _TEXT, _RUN = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "t", "r"))


class _Strings:
    """Excel numbers its shared strings in order of use, so the top of a sheet needs only a few."""

    def __init__(self, unread: Iterator[str]) -> None:
        self._unread = unread
        self._read: list[bytes] = []  # As text, one curly quote would double a string's size.

    def __getitem__(self, index: int) -> str:
        while index >= len(self._read):
            self._read.append(next(self._unread).encode())
        return self._read[index].decode()


class _Sheet(ReadOnlyWorksheet):
    _latest: IO[bytes]

    def fraction(self) -> float:
        """How far through the sheet the latest pass is."""
        sheet: Any = self
        size: int = sheet.parent._archive.getinfo(sheet._worksheet_path).file_size
        return 1.0 if self._latest.closed else self._latest.tell() / size

    def _get_source(self) -> IO[bytes]:
        part: IO[bytes] = super()._get_source()  # type: ignore[misc]
        self._latest = part
        return part

    def _get_size(self) -> None:
        """Some writers state the size wrongly, and others not at all."""


def sheets(file: BinaryIO, *, data_only: bool) -> dict[str, Any]:
    """The sheets of cells, by title."""
    reader: Any = ExcelReader(file, read_only=True, data_only=data_only, keep_links=False)
    reader.read_manifest()
    reader.read_workbook()
    apply_stylesheet(reader.archive, reader.wb)
    part = reader.package.find(SHARED_STRINGS)
    strings: Any = _Strings(_texts(reader.archive.open(part.PartName[1:])) if part else iter(()))
    make = partial(_Sheet, reader.wb, shared_strings=strings)
    found = {}
    for sheet, link in reader.parser.find_sheets():
        if link.target in reader.valid_files and "chartsheet" not in link.Type:
            found[sheet.name] = make(sheet.name, link.target)
            found[sheet.name].sheet_state = sheet.state
    return found


def _texts(part: IO[bytes]) -> Iterator[str]:
    for _, item in iterparse(part):
        if item.tag == _ITEM:
            runs = [item, *item.findall(_RUN)]  # Not the phonetic guides, which also hold text.
            yield "".join([run.findtext(_TEXT, "") for run in runs])
            item.clear()
