"""A file as samples and problems."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, TextIO, TypeVar

from ragjudge_core.datasets import (
    columns,
    delimited,
    json_values,
    jsonl,
    screening,
)
from ragjudge_core.datasets.entries import to_sample
from ragjudge_core.datasets.limits import MAX_FILE, MB, PastLimit, storable_text
from ragjudge_core.datasets.source import BadRow, ReadOptions, Row, Source
from ragjudge_core.errors import UserError
from ragjudge_core.records import Problem, Sample

T = TypeVar("T")
_SAVE_AS = "Save the table as csv, xlsx or JSONL."
_REFUSED = {
    b"%PDF-": f"is a PDF, which has no rows to read. {_SAVE_AS}",
    b"\x1f\x8b": "is compressed. Unpack it first.",
}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Office also wraps an encrypted xlsx in this container.
_OPENS_MARKUP = re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE)
_DEFAULTS = ReadOptions()


class Reading:
    """How a file was understood. Iterate once for its samples and problems, in file order."""

    def __init__(
        self, source: Source, progress: Callable[[], float], name: str, options: ReadOptions
    ) -> None:
        self.format = source.format
        self.columns = source.columns
        self.mapping = source.mapping
        self.sheets = source.sheets
        self.sheet = source.sheet
        self.notes = source.notes
        self.has_results = source.has_results  # It could be imported as a finished run.
        self._source = source
        self._name = name
        self._progress = progress
        self._separator = options.separator
        self._fixes = dict(options.fixes)
        self._first_row: dict[int, int] = {}  # By hash, so that no text is held.

    @property
    def fraction(self) -> float:
        """How far through the file the iteration is, from 0 to 1."""
        return self._progress()

    def __iter__(self) -> Iterator[Sample | Problem]:
        empty = True
        for row in self._source.rows:
            for item in self._read(row):
                empty = empty and isinstance(item, Problem) and not item.blocking
                yield item
        self._progress = lambda: 1.0
        if empty:
            raise UserError(f"{self._name} has a header but no rows. Add a row for each question.")

    def with_results(self, paired: Callable[[list[Sample], Sequence[Any]], list[T]]) -> Iterator[T]:
        """In place of iterating: each sample with its scores. An unusable row is an error."""
        for row in self._source.rows:
            items = list(self._read(row))
            if faults := [x.message for x in items if isinstance(x, Problem) and x.blocking]:
                raise UserError(faults[0])
            if isinstance(row, Row):
                samples = [x for x in items if isinstance(x, Sample)]
                try:
                    yield from paired(samples, row.results)
                except BadRow as bad:
                    raise UserError(f"Line {row.number} of {self._name} {bad}") from None

    def _fixed(self, problem: Problem) -> Iterator[Sample | Problem]:
        rows = []
        if problem.blocking and problem.row in self._fixes:
            rows = list(self._source.reread(problem.row, self._fixes.pop(problem.row)))
        if not rows:
            yield problem
        for row in rows:
            yield from self._read(row)

    def _read(self, row: Row | Problem) -> Iterator[Sample | Problem]:
        if isinstance(row, Problem):
            yield from self._fixed(row)
            return
        unit = self._source.unit
        try:
            made = [to_sample(entry, row.number, self._separator) for entry in row.entries]
        except BadRow as bad:
            yield from self._fixed(bad.at(unit, row.number, self._name, row.cells))
            return
        except PastLimit as limit:
            raise limit.at(unit, row.number, self._name) from None
        warnings = []
        for sample, doubts in made:
            yield sample
            warnings += [*doubts, *self._gaps(sample), *self._repeats(sample, row.number)]
        for warning in dict.fromkeys(warnings):
            yield Problem(row=row.number, message=f"{unit} {row.number} of {self._name} {warning}")

    def _gaps(self, sample: Sample) -> Iterator[str]:
        if sample.answer is not None and not sample.answer.strip():
            yield "has an empty answer. It counts as a reply that says nothing."
        if sample.contexts is not None and not any(x.text.strip() for x in sample.contexts):
            yield "has no passages. It counts as a search that found nothing."
        texts = [sample.query, sample.answer or "", *[x.text for x in sample.contexts or ()]]
        if any("\ufffd" in text for text in texts):
            yield 'has characters that could not be read, shown as "\ufffd". Check its text.'
        for field, title in (("answer", "an answer"), ("contexts", "passages")):
            if field in self._source.filled and getattr(sample, field) is None:
                yield f"does not supply {title}, unlike others. Some metrics will not apply to it."

    def _repeats(self, sample: Sample, row: int) -> Iterator[str]:
        texts = tuple(x.text for x in sample.contexts or ())
        asked = tuple(x.query for x in sample.history)
        content = hash((sample.query, sample.answer, sample.reference, sample.model, texts, asked))
        unit = self._source.unit.lower()
        if (first := self._first_row.setdefault(content, row)) != row:
            yield f"repeats {unit} {first}. Both count, so remove one if that is a slip."
        elif sample.id and not sample.history:
            first = self._first_row.setdefault(hash((sample.id, sample.model)), row)
            if first != row:
                yield f"has the same id as {unit} {first}. Give each its own."


def read(file: BinaryIO, name: str, options: ReadOptions = _DEFAULTS) -> Reading:
    """Opens a seekable file, which must stay open until the reading has been iterated.

    A fault of the whole file raises UserError, here or during iteration.
    """
    name = storable_text(name)
    return Reading(*_open(file, name, options), name, options)


def _open(file: BinaryIO, name: str, options: ReadOptions) -> tuple[Source, Callable[[], float]]:
    """Goes by content, since files are often saved under the wrong extension."""
    chosen = columns.by_field(options.mapping)
    if file.seek(0, io.SEEK_END) > MAX_FILE:
        raise UserError(f"{name} is larger than the limit of {MAX_FILE // MB} MB. Split it.")
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    for signature, reason in _REFUSED.items():
        if start.startswith(signature):
            raise UserError(f"{name} {reason}")
    if start.startswith(_OLD_OFFICE):
        raise UserError(f"{name} {_old_office(file.read())}")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from ragjudge_core.datasets import workbook

        return workbook.source(file, name, chosen, options.sheet)

    text = _Text(data := file.read(), name)
    opening = text().read(4096)
    if _OPENS_MARKUP.match(opening):
        raise UserError(f"{name} is a web page or XML. {_SAVE_AS}")
    named_json = name.lower().endswith((".jsonl", ".json", ".ndjson"))
    if json_values.OPENING.match(opening) or (named_json and opening.strip()):
        for number, line in screening.long_or_deep_lines(data):
            # Reading a line is what refuses it.
            list(json_values.values(io.StringIO(text.decode(line)), name, number))
        return jsonl.source(text(), name, chosen), text.fraction
    suspect = screening.has_long_row(data)
    return delimited.source(text, name, chosen, check_first=suspect), text.fraction


def _old_office(data: bytes) -> str:
    if "EncryptedPackage".encode("utf-16-le") in data:
        return (
            "is protected by a password. In Excel, clear it under File, Info, Protect Workbook,"
            " and save a copy."
        )
    return "is an old .xls workbook or Office document. Save the table as xlsx or csv."


class _Text:
    """Each call starts the text again from its top."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data = data
        self._encoding = _encoding(data, name)
        self._latest = io.BytesIO(data)

    def __call__(self) -> TextIO:
        self._latest = io.BytesIO(self._data)
        return io.TextIOWrapper(self._latest, self._encoding, errors="replace")

    def decode(self, part: bytes) -> str:
        return part.decode(self._encoding, errors="replace")

    def fraction(self) -> float:
        return 1.0 if self._latest.closed else self._latest.tell() / len(self._data)


def _encoding(data: bytes, name: str) -> str:
    import chardet

    if not data:
        raise UserError(f"{name} is empty. Add a header and a row for each question.")
    # With DOS and Mac encodings in the running, a lone curly quote or pound sign is misread.
    encoding = chardet.detect(
        data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )["encoding"]
    if encoding is None:
        raise UserError(f"{name} is not text or a workbook. {_SAVE_AS}")
    return encoding
