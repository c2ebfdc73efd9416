"""The records of a csv, whatever its separator."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count

from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.formats import tables
from ragjudge_core.datasets.formats.tables import Grid, Header, Line, Unclosed
from ragjudge_core.datasets.limits import MAX_CELL, too_long
from ragjudge_core.datasets.records import Records
from ragjudge_core.errors import UserError

# Apostrophes that were there already get one more on writing, so that taking one off is exact.
FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # Full-width signs count too.
# We quote the first title, and no other. Earlier releases' results are known by their titles.
_OWN_FILE = re.compile(rb'\xef\xbb\xbf(?:"\w+"(?:,[^"]|\r)|row,id,query,llm_answer,contexts,)')
_FORMATS = {",": "csv", ";": "csv with semicolons", "\t": "tab-separated text", "|": "csv with |"}
_MARKDOWN = re.compile(r"```\w*|:?-{3,}:?")  # The fence and rule of a table copied from a chat.
_INCHES = re.compile(r"[^\W\d]{2} ?\d[\d.]*$")
_MAX_LOOSE_LINES = 200
_MAX_TRACE_CELL = 16 * MAX_CELL  # One cell may hold all of a trace's spans.


def read(file: InputFile) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_TRACE_CELL))
    trials = {mark: _rate_separator(file, mark) for mark in _FORMATS}
    mark = max(trials, key=lambda mark: trials[mark][0])
    header = trials[mark][1]
    if not (header and header.fields) and trials[","][1] is None:  # Nothing but commas, or a fault.
        mark, header = ",", None
        list(tables.top(_split(file, file.text(), mark), file))
    format = _FORMATS["," if header and len(header.cells) == 1 else mark]
    unread = [text := file.text()]

    def grid(header: Header) -> Grid:
        rows = _split(file, unread.pop() if unread else file.text(), mark, header)
        return _with_loose_lines(rows, len(header.cells))

    return tables.below(header, grid, file, format, partial(file.share_read, text), ragged=False)


def _rate_separator(file: InputFile, mark: str) -> tuple[tuple[int, ...], Header | None]:
    """Rate how well a separator explains the top of the file, and give the header it finds."""
    lines: list[Line] = []
    with suppress(UserError):  # The reading proper reports it, if this separator is the one.
        lines.extend(tables.top(_split(file, file.text(), mark), file))
    if (header := tables.find_header(lines, file)) is None:
        return (), None
    width = len(header.cells)
    fitting = sum(len(cells) == width for number, cells in lines if number >= header.number)
    unsplit = width == 1 and any(mark in header.cells[0] for mark in _FORMATS)
    return (header.fields or header.under_title, width > 1, not unsplit, fitting, width), header


def _split(file: InputFile, text: Iterator[str], mark: str, header: Header | None = None) -> Grid:
    """Give the rows. A quote that is never closed spoils its own line, and none below it."""
    is_own, taken, put_back = _OWN_FILE.match(file.data), list[str](), deque[str]()

    def lines() -> Iterator[str]:
        while line := put_back.popleft() if put_back else next(text, ""):
            taken.append(line := line.replace("\x00", ""))
            yield line

    read_from = partial(csv.reader, delimiter=mark, skipinitialspace=True, strict=True)
    reader = read_from(lines())
    for number in count(1):
        taken.clear()
        try:
            if (cells := next(reader, None)) is None:
                return
            width = len(header.cells) if header and number > header.number and not is_own else 0
            end = len(taken[0]) if taken[1:] and _swallows(taken, cells, mark, width) else None
        except csv.Error:
            if sum(map(len, taken)) > _MAX_TRACE_CELL:
                advice = "Or close its quote, if that is missing."
                raise UserError(f"Row {number} of {file.name} {too_long()} {advice}") from None
            cells, end = _with_stray_quotes("".join(taken), mark)
        if end is not None:
            row = "".join(taken)
            put_back.extendleft(reversed(re.findall(r".*\n|.+", row[end:])))
            reader = read_from(lines())  # The last one may have met the end of the file.
            yield number, Unclosed(_with_stray_quotes(row[:end], mark)[0])
            continue
        if is_own:
            cells = [x[1:] if x.startswith("'") and FORMULA.match(x) else x for x in cells]
        cells = list(map(str.strip, cells))
        if not all(map(_MARKDOWN.fullmatch, filter(None, cells))):
            yield number, cells


def _swallows(lines: list[str], cells: list[str], mark: str, width: int) -> bool:
    """Tell whether a cell's lines are whole rows, up to some later quote, as in `a 15" screen`."""
    if width < 2 or lines[-1].count(mark) < width - 1:
        return False
    first, *later = filter(str.strip, lines)
    if len(long := [cell for cell in cells if "\n" in cell]) > 1:
        return False
    if any(len(next(csv.reader([line], delimiter=mark))) != width for line in later):
        return False
    # Prose has marks too, but before a space or inside a number.
    end = re.escape(mark)
    inner = long[0].split("\n")[1:]
    prose = sum(bool(re.search(rf"{end} |\d{end}\d{{3}}\b", line)) for line in inner)
    is_whole = len(re.findall(rf"{end}\S", first)) == width - 1
    if width > 2 and later[1:]:
        return prose < len(later) or len(later) > 2
    # One mark a line, or one line, is too little to go by alone.
    is_likely = width > 2 or later[2:] or _INCHES.search(inner[-1])
    return is_whole and not prose and mark in "".join(inner) and bool(is_likely)


def _with_stray_quotes(row: str, mark: str) -> tuple[list[str], int | None]:
    """Split a row such as `"Pro" is the plan`. If a quote stays open, give its line's end too."""
    end = re.escape(mark)
    cell = re.compile(rf' *+(?:"((?:[^"]|"")*+)" *+{end}|([^{end}]*+){end})')
    found = list(cell.finditer(row.rstrip("\n") + mark))
    broken = (x.start() for x in found if x[2] and ("\n" in x[2] or x[2].count('"') % 2))
    line_end = next((row.find("\n", start) + 1 or len(row) for start in broken), None)
    return [(x[2] or (x[1] or "").replace('""', '"')).strip() for x in found], line_end


def _with_loose_lines(grid: Grid, width: int) -> Grid:
    """Join the lines below an unclosed quote to its cell, while they are too short to be rows."""
    held: Line | None = None
    for number, cells in grid:
        if held and len(cells) < width and number - held[0] < _MAX_LOOSE_LINES:
            held[1][-1] += "\n" + cells[0]
            held[1].extend(cells[1:])
            continue
        if held:
            yield held
        if not (held := (number, cells) if isinstance(cells, Unclosed) else None):
            yield number, cells
    if held:
        yield held
