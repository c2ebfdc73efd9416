"""Reading files as one dataset: their records, the columns' mapping, then samples and warnings."""

import json as standard_json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import chain
from statistics import fmean
from typing import BinaryIO

from ragjudge_core.datasets import columns, log_fields, passages, paths
from ragjudge_core.datasets.cells import Entry, SampleMaker, with_own_fields
from ragjudge_core.datasets.column_names import normalize, numbered_series
from ragjudge_core.datasets.columns import FIELDS, quoted_list
from ragjudge_core.datasets.files import GZIP, SAVE_AS, InputFile
from ragjudge_core.datasets.formats import delimited, excel, json, parquet
from ragjudge_core.datasets.limits import (
    MAX_CELL,
    MAX_UNPACKED,
    MB,
    LimitExceeded,
    check_width,
    storable,
    too_long,
)
from ragjudge_core.datasets.records import BadRow, RawRow, Reader, Records, readers
from ragjudge_core.errors import UserError
from ragjudge_core.records import ReadOptions, RowNotice, Sample
from ragjudge_core.records.long_histories import RecentRows, pointed_to

LOOK_AHEAD = 200  # The columns and their mapping are worked out from this many records.
EXAMPLE_ROWS = 10
LISTED_ROWS = 10
PROGRESS_ROWS = 1000
# A blank cell of these is empty if another row fills the column, and otherwise not supplied.
_MAY_BE_EMPTY = {"answer": "an answer", "contexts": "passages"}
_REFUSED = {
    b"%PDF-": f"is a PDF, which has no rows to read. {SAVE_AS}",
    GZIP: "is compressed twice. Unpack it first.",
    b"\xd0\xcf\x11\xe0": f"is an old .xls workbook or Office document. {SAVE_AS}",
}
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # Office wraps such an xlsx like an old .xls.
_OPENS_MARKUP = re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_DEFAULTS = ReadOptions()


def read(
    file: BinaryIO,
    name: str,
    options: ReadOptions = _DEFAULTS,
    others: Sequence[tuple[BinaryIO, str]] = (),
    *,
    hasty: bool = False,
) -> "DatasetReader":
    """Open seekable files. A fault of a whole file raises UserError, here or during iteration.

    `hasty` allows a `provisional` reader, where the first rows would take the whole file to find.
    """
    files: list[InputFile] = []
    for stream, file_name in [(file, name), *others]:
        files.append(InputFile(stream, file_name, options))
        if sum(len(each.data) for each in files) > MAX_UNPACKED:
            raise UserError(
                f"{files[0].name} and the files with it come to more than the limit of"
                f" {MAX_UNPACKED // MB:,} MB. Add fewer at once."
            )
    chosen, known = files[0].chosen, readers()
    try:
        parts = [_records(each) for each in files]
        for reader in known:
            parts = reader.regroup(parts, chosen, hasty)
        return DatasetReader([_Part(part, known, chosen, options) for part in parts], files)
    except LimitExceeded as limit:  # It was met while working out the format, in no one row.
        raise UserError(f"{files[0].name} {limit}") from None


def _records(file: InputFile) -> Records:
    """Pick the format by content, since files are often saved under the wrong extension."""
    for signature, reason in _REFUSED.items():
        if file.data.startswith(signature):
            if _ENCRYPTED in file.data:
                reason = (
                    "is protected by a password. In Excel, clear it under File, Info, Protect"
                    " Workbook, and save a copy."
                )
            raise UserError(f"{file.name} {reason}")
    if file.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return excel.read(file)
    if file.data.startswith(b"PAR1\x15"):
        return parquet.read(file)
    opening = file.text().read(4096)
    if _OPENS_MARKUP.match(opening):
        raise UserError(f"{file.name} is a web page or XML. {SAVE_AS}")
    named_json = file.name.lower().removesuffix(".gz").endswith((".jsonl", ".json", ".ndjson"))
    is_json = json.OPENING.match(opening) or (named_json and opening.strip())
    return json.read(file) if is_json else delimited.read(file)


class _Part:
    """One file's records, and which column holds which field, going by the first of them."""

    def __init__(
        self, records: Records, known: list[Reader], chosen: dict[str, str], options: ReadOptions
    ) -> None:
        self.records, self._readers = records, known
        self.before = 0  # Rows are numbered on from one file to the next.
        first = [self._rows_or_notice(record) for record in records.peek(LOOK_AHEAD)]
        self.head = [row for rows in first if isinstance(rows, list) for row in rows]
        if not (self.head or records.columns):
            faults = (notice.message for notice in first if isinstance(notice, RowNotice))
            raise UserError(next(faults, f"{records.name} has no records. Add a question."))
        titles = [records.columns] if records.columns else [row.cells for row in self.head]
        headers = list(dict.fromkeys(map(tuple, titles)))
        self.columns = list(dict.fromkeys(chain.from_iterable(headers)))
        guesses = columns.guess_ambiguous(headers, chosen, is_traffic=options.is_traffic)
        mapping = columns.match(self.columns, chosen, guesses)
        # A path that leads into no column may still lead somewhere in a row's source.
        self.mapping = mapping | {
            field: path for field, path in chosen.items() if path and field not in mapping
        }
        nested = {field: path for field, path in self.mapping.items() if path not in self.columns}
        named = {
            field: mapping[field] for field in _MAY_BE_EMPTY if mapping.get(field) in self.columns
        }
        self.filled = {field for field, column in named.items() if self._is_filled(column)}
        if records.columns:
            mapping = {
                field: column
                for field, column in mapping.items()
                if field not in named.keys() - self.filled
            }
        self.notes = records.notes + columns.notes(self.columns, mapping, guesses)
        # A key that gave way to a better name on one line must not stand in for it on another.
        lesser = {
            key
            for keys in headers
            for key in {*keys} - {*columns.match(keys, chosen, guesses).values()}
        } - {*mapping.values()}
        unwrappers = [reader.unwrap for reader in known if reader.unwrap]

        @lru_cache(maxsize=256)
        def maker(keys: tuple[str, ...]) -> SampleMaker:
            usable = [key for key in keys if key not in lesser]
            own = mapping if records.columns else columns.match(usable, chosen, guesses)
            return SampleMaker(keys, own | nested, options.separator, unwrappers)

        self.maker = maker

    @property
    def format(self) -> str:
        found, format = {row.shape for row in self.head}, self.records.format
        shape = next(
            (title for reader in self._readers for title in reader.shapes if title in found), format
        )
        is_json = format.startswith("JSON")
        return shape if is_json else re.sub("^JSONL ", f"{format} of ", shape)

    def place(self, number: int) -> str:
        return f"{self.records.unit} {number - self.before} of {self.records.name}"

    def rows(self, record: RawRow) -> list[RawRow]:
        """Check a record, and make a row for each of its samples."""
        if record.cells:  # A reader made it from several records.
            return [record]
        if titles := self.records.columns:
            check_width(width := len(cells := record.source))
            if max(map(len, cells.values())) > MAX_CELL:
                raise too_long()
            # In a sheet, a note beside the table shifts nothing.
            if width > len(titles) and not self.records.sheets:
                raise BadRow(
                    f"has {width} cells, but the header has {len(titles)}. Put double quotes"
                    " around a cell that holds the separator, or skip the row."
                )
            return [RawRow(record.number, None, "", cells)]
        if not isinstance(cells := storable(record.source), dict):
            raise BadRow('is not a JSON object. Write it as {"query": "..."}, or skip it.')
        check_width(len(cells))
        row = RawRow(record.number, cells, "", cells, shape=record.shape)
        rows = next(filter(None, (reader.split(row) for reader in self._readers)), [row])
        return [row if row.shape else with_own_fields(row) for row in rows]

    def refusal(self, record: RawRow, bad: BadRow) -> RowNotice:
        """Say why a record cannot be used, and give the cells in which it can be fixed."""
        if self.records.columns or record.cells:
            cells = {} if record.cells else record.source
        else:
            cells = {
                "line": record.text
                or standard_json.dumps(storable(record.source), ensure_ascii=False)
            }
        message = f"{self.place(record.number)} {bad}"
        return RowNotice(row=record.number, message=message, blocking=True, cells=cells)

    def fixed(self, number: int, cells: dict[str, str]) -> list[RawRow | RowNotice]:
        if not (titles := self.records.columns):
            return list(json.Values(cells.get("line", ""), self.records.name, number))
        filled = {title: cell.strip() for title, cell in storable(cells).items() if cell.strip()}
        return [RawRow(number, dict.fromkeys(titles, "") | filled)]

    def repeated_columns(self) -> Iterator[RowNotice]:
        used = {normalize(column): column for column in self.mapping.values()}
        for column in self.records.columns or ():
            first = used.get(normalize(re.sub(r"( \(column \d+\))+$", "", column)))
            if first and column not in self.mapping.values():
                yield RowNotice(
                    message=f'{self.records.name} has more than one "{first}" column. "{column}"'
                    " was kept as an extra column; map it by hand if it is the one to use."
                )

    def _rows_or_notice(self, record: RawRow | RowNotice) -> list[RawRow] | RowNotice:
        if isinstance(record, RowNotice):
            return record
        try:
            return self.rows(record)
        except BadRow as bad:
            return self.refusal(record, bad)
        except LimitExceeded as limit:
            raise UserError(f"{self.place(record.number)} {limit}") from None

    def _is_filled(self, column: str) -> bool:
        if not self.records.columns:
            return any(row.cells.get(column) is not None for row in self.head)
        return any(row.cells[column] for row in self.head) or any(
            isinstance(row, RawRow) and row.source[column] for row in self.records.reopen()
        )


class DatasetReader:
    """How files were understood. Iterate it once for their samples and warnings."""

    def __init__(self, parts: list[_Part], files: list[InputFile]) -> None:
        self._parts, self._file = parts, files[0]
        first = parts[0].records
        self.sheets, self.sheet, self.header_row = first.sheets, first.sheet, first.header_row
        self.format = " and ".join(dict.fromkeys(part.format for part in parts))
        self.provisional = any(part.records.provisional for part in parts)
        # It could be imported as a finished run.
        self.has_results = all(any(row.scores is not None for row in part.head) for part in parts)
        self.mapping = {
            field: part.mapping[field]
            for field in FIELDS
            for part in parts[::-1]
            if field in part.mapping
        }
        self.has_times = "time" in self.mapping  # The mapping loses a column that is not read.
        self.has_doubtful_dates = False  # It is known once every row has been read.
        self.columns: list[str] = []
        self.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
        for part in parts:
            renamed = {
                column: field
                for field, column in part.mapping.items()
                if column != self.mapping[field]
            }
            self.columns += [name for name in part.columns if name not in [*renamed, *self.columns]]
            self.notes += [
                f'"{column}" of {part.records.name} was read as the {FIELDS[field].lower()}.'
                for column, field in renamed.items()
            ]
        if files[1:]:
            self.notes.append(f"{len(files)} files were read as one dataset.")
        if self._file.options.header_row and not any(part.records.header_row for part in parts):
            self.notes.append(
                f"{files[0].name} has no header row to choose, so that choice was not used."
            )
        self.rows_read = 0  # The usable rows, whether or not they were taken.
        # It is told the share read, and the rows, since a log gives no sample until its end.
        self.on_progress: Callable[[float, int], object] = lambda *_: None
        self._head = [row for part in parts for row in part.head]
        self._filled = {field for part in parts for field in part.filled}
        self._first_row: dict[int, int] = {}  # The keys are hashes, so that no text is held.
        self._starts: list[int] = []  # The `before` of each part that has been reached.
        self._recent = RecentRows()
        self._suspects_separator = not self._file.options.separator and first.unit == "Row"
        self._finished = False
        self._require_mapped()
        is_log = any(row.shape for row in self._head)
        if "answer" not in self.mapping | self._file.chosen and (self.unused or is_log):
            advice = f" If they are under {quoted_list(self.unused)}, map that to the answer."
            self.notes.append(
                f"No answers were found in {self._file.name}.{advice * bool(self.unused)}"
            )

    @cached_property
    def examples(self) -> dict[str, str]:
        """Map each column and nested field that can be chosen to an example of its values."""
        records = [
            each for row in self._head[:EXAMPLE_ROWS] for each in (row.cells, row.source) if each
        ]
        return dict.fromkeys(self.columns, "") | paths.examples(records)

    @property
    def unused(self) -> list[str]:
        """List the columns that hold no field. They are kept as text, for rubrics and groups."""
        every = tuple(self.columns)
        used = {name for column in self.mapping.values() for name in numbered_series(column, every)}
        return [column for column in self.columns if column not in used]

    @property
    def shape(self) -> str:
        """Give a name that next week's file will share, if it has the same columns."""
        return sha256(str(sorted(map(normalize, self.columns))).encode()).hexdigest()[:16]

    @property
    def fraction(self) -> float:
        """Tell how far through the files the iteration is, from 0 to 1."""
        return 1.0 if self._finished else fmean(part.records.progress() for part in self._parts)

    def first_samples(self) -> Iterator[Sample]:
        """Give the first usable rows at once, without what only the whole file shows."""
        for part in self._parts:
            for row in part.head:
                with suppress(BadRow, LimitExceeded):
                    yield part.maker(tuple(row.cells)).entry(row).sample

    def __iter__(self) -> Iterator[Sample | RowNotice]:
        options, entries = self._file.options, self.entries()
        is_part = options.sample or options.since or options.until
        is_log = is_part or self.mapping.keys() & {*log_fields.FIELDS}
        for item in entries:
            if is_log or (isinstance(item, Entry) and item.sample.conversation):
                log = log_fields.Log(self._file, self.mapping)
                yield from log.read(chain([item], entries))
                self.has_doubtful_dates = log.has_doubtful_dates
            else:
                yield item.sample if isinstance(item, Entry) else item

    def entries(self) -> Iterator[Entry | RowNotice]:
        """Give each sample with the row that it was made from, in place of iterating."""
        return _each_warning_once(self._entries())

    def _entries(self) -> Iterator[Entry | RowNotice]:
        last, refused, fixes = 0, False, self._file.options.fixes
        for part in self._parts:
            self._starts.append(last)
            part.before = last
            for found in chain(part.repeated_columns(), part.records.rows):
                number = found.number if isinstance(found, RawRow) else found.row or 0
                last = max(last, number + part.before)
                items = self._items(part, found)
                if (fix := fixes.get(number + part.before)) and any(map(_is_refusal, items)):
                    items = [
                        item for each in part.fixed(number, fix) for item in self._items(part, each)
                    ] or items
                refused = refused or any(map(_is_refusal, items))
                yield from items
        self._finished = True
        if not (self.rows_read or refused):
            if self._file.options.left_out:
                raise UserError(f"Every row of {self._file.name} is left out.")
            raise UserError(
                f"{self._file.name} has a header but no rows. Add a row for each question."
            )

    def place(self, row: int) -> str:
        return self._parts[max(0, bisect_left(self._starts, row) - 1)].place(row)

    def _items(self, part: _Part, record: RawRow | RowNotice) -> list[Entry | RowNotice]:
        """Make a record's samples, which are used or refused together, and its warnings."""
        leaves_out = self._file.options.leaves_out
        if isinstance(record, RowNotice):
            row = record.row and record.row + part.before
            return [] if row and leaves_out(row) else [record.replace(row=row)]
        if part.before:
            record = record._replace(number=record.number + part.before)
        try:
            entries = [part.maker(tuple(row.cells)).entry(row) for row in part.rows(record)]
        except BadRow as bad:
            return [] if leaves_out(record.number) else [part.refusal(record, bad)]
        except LimitExceeded as limit:
            raise UserError(f"{part.place(record.number)} {limit}") from None
        items: list[Entry | RowNotice] = []
        warnings: list[str] = []
        for entry in entries:
            entry.sample = self._recent.restored(entry.sample)
            if leaves_out(entry.sample.row):
                continue
            if pointed_to(entry.sample):
                entry.sample = entry.sample.replace(history=[])
                warnings.append(
                    "takes its earlier turns from the rows above it, which have been changed or "
                    "moved. The judge will not see them."
                )
            warnings += [*entry.warnings, *self._warnings(entry)]
            items.append(entry)
            self.rows_read += 1
            if self.rows_read % PROGRESS_ROWS == 0:
                self.on_progress(self.fraction, self.rows_read)
        for warning in dict.fromkeys(warnings):
            items.append(
                RowNotice(row=record.number, message=f"{part.place(record.number)} {warning}")
            )
        return items

    def _warnings(self, entry: Entry) -> Iterator[str]:
        sample, number = entry.sample, entry.row.number
        texts = tuple([passage.text for passage in sample.contexts or ()])
        if sample.answer is not None and not sample.answer.strip():
            yield "has an empty answer. It counts as a reply that says nothing."
        if sample.contexts is not None and not any(map(str.strip, texts)):
            yield "has no passages. It counts as a search that found nothing."
        if any("\ufffd" in text for text in (sample.query, sample.answer or "", *texts)):
            yield 'has characters that could not be read, shown as "\ufffd". Check its text.'
        for field, title in _MAY_BE_EMPTY.items():
            if field in self._filled and getattr(sample, field) is None:
                yield f"does not supply {title}, unlike others. Some metrics will not apply to it."
        whole = texts == (entry.values.get("contexts"),) and not entry.warnings
        if (
            self._suspects_separator
            and whole
            and (separator := passages.suspected_separator(texts[0]))
        ):
            yield (
                f"has {separator} in its passages cell, which was kept as one passage."
                f' If those divide passages, give "{separator}" as the separator.'
            )
        asked = tuple([turn.query for turn in sample.history])
        content = hash((sample.query, sample.answer, sample.reference, sample.model, texts, asked))
        if (first := self._first_row.setdefault(content, number)) != number:
            yield f"repeats {self._earlier(first)}. Both count, so remove one if that is a slip."
        elif sample.id and not sample.history:
            first = self._first_row.setdefault(hash((sample.id, sample.model)), number)
            if first != number:
                yield f"has the same id as {self._earlier(first)}. Give each its own."

    def _earlier(self, row: int) -> str:
        unit, number, of_file = self.place(row).split(" ", 2)
        return f"{unit.lower()} {number}" + f" {of_file}" * (len(self._parts) > 1)

    def _require_mapped(self) -> None:
        """Insist on the question, and on a value for each path that the user gave."""
        name = self._file.name
        for field, path in self.mapping.items():
            if path not in self.columns and all(
                paths.cell(row, path) is None for row in self._head
            ):
                finding = f'{name} has no column "{self._file.chosen[field]}".'
                raise UnmappedColumns(finding, f"Map one of {quoted_list([*self.examples])}.", self)
        if "query" not in self.mapping:
            header = f" Row {self.header_row} was taken as the header." if self.header_row else ""
            found = quoted_list(self.columns)
            raise UnmappedColumns(
                f"{name} has no question column. Its columns are {found}.{header}",
                'Title one of them "question", or say which it is: --map query=COLUMN on the'
                " command line, where a nested field is written a.b[0].c.",
                self,
            )


def _each_warning_once(items: Iterator[Entry | RowNotice]) -> Iterator[Entry | RowNotice]:
    """Hold back warnings about rows, and then give the first of each kind with a count."""
    first: dict[str, RowNotice] = {}
    rows: dict[str, list[int]] = defaultdict(list)
    for item in items:
        if isinstance(item, Entry) or item.blocking or item.row is None:
            yield item
        else:
            first.setdefault(kind := _DIGITS.sub("", item.message), item)
            rows[kind].append(item.row)
    for kind, notice in first.items():
        listed = ", ".join(map(str, rows[kind][:LISTED_ROWS]))
        listed += " and more" if rows[kind][LISTED_ROWS:] else ""
        count = f" {len(rows[kind]):,} rows are like this: {listed}." if rows[kind][1:] else ""
        yield notice.replace(message=notice.message + count)


def _is_refusal(item: Entry | RowNotice) -> bool:
    return isinstance(item, RowNotice) and item.blocking


class UnmappedColumns(UserError):
    """A file that cannot be read until the user says which column holds what."""

    def __init__(self, finding: str, advice: str, outline: DatasetReader) -> None:
        super().__init__(f"{finding} {advice}")
        self.finding = finding
        self.outline = outline
