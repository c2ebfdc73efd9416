"""Importing a dataset. The dashboard, the commands, the API and Python all do it here."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, pairwise
from typing import Any, BinaryIO, Self

from ragjudge_core.datasets import DatasetReader, UnmappedColumns, read
from ragjudge_core.datasets.files import spooled
from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import Forbidden, UserError
from ragjudge_core.records import (
    DEFAULT_METRICS,
    EMBEDDED,
    Check,
    Dataset,
    Range,
    ReadOptions,
    RowNotice,
    RunOptions,
    Sample,
    columns_in,
)
from ragjudge_core.records.datasets import OWN_MASKS, PersonalData, are_bare_questions
from ragjudge_core.runs.estimate import from_rows
from ragjudge_core.settings import Settings
from ragjudge_core.workspace.datasets import PREVIEW_ROWS, PROGRESS_ROWS, Datasets
from ragjudge_core.workspace.metrics import Metrics
from ragjudge_core.workspace.splitting import UNNAMED, Census, part_name
from ragjudge_core.workspace.use_cases import UseCases, needs

MAX_LISTED_NOTICES = 500
AS_TYPED = (
    "These questions are stored as typed, to be put to a live system. Personal details are masked "
    "for the judge, and in the results."
)

RowPolicy = Callable[[DatasetReader], Iterator[Sample]]
OnProgress = Callable[[float, int], object]  # It takes the share of the file read, and the rows.


class NoUsableRow(UserError):
    pass


@dataclass
class Preview:
    """What a file holds, before it is stored."""

    samples: list[Sample] = field(default_factory=list)
    problems: list[RowNotice] = field(default_factory=list)
    supplied: Counter[str] = field(default_factory=Counter)
    unusable: int = 0
    census: Census = field(default_factory=lambda: Census({}))
    rows_read: int = 0  # With a sample or a range of dates, this is more than its size.
    masking: str = ""  # What was done with personal details.

    @property
    def size(self) -> int:
        return self.supplied["query"]


def usable(
    reading: DatasetReader, on_problem: Callable[[RowNotice], None] = lambda _: None
) -> Iterator[Sample]:
    first_fault, any_usable = "", False
    for item in reading:
        if isinstance(item, Sample):
            any_usable = True
            yield item
        else:
            first_fault = first_fault or (item.message if item.blocking else "")
            on_problem(item)
    if not any_usable:
        raise NoUsableRow(f"No row of this file can be used. {first_fault}")


def require_may_keep() -> None:
    if Settings().always_mask:
        raise Forbidden("Personal data is always masked here, since RAGJUDGE_ALWAYS_MASK is set.")


def _side_by_side(samples: Iterable[Sample]) -> bool:
    return any(
        first.row == second.row and second.conversation is None and first.model != second.model
        for first, second in pairwise(samples)
    )


@dataclass(frozen=True)
class DatasetFile:
    """A file to import. Its `policy` says what a front end does about warnings and bad rows."""

    name: str
    open: Callable[[], AbstractContextManager[BinaryIO]]
    options: ReadOptions = field(default_factory=ReadOptions)
    policy: RowPolicy = usable
    others: Sequence["DatasetFile"] = ()  # Files whose rows join its own.
    tell: Callable[[str], object] = lambda _: None

    @classmethod
    def of_stream(
        cls,
        name: str,
        stream: BinaryIO,
        options: ReadOptions | None = None,
        policy: RowPolicy = usable,
    ) -> Self:
        """Wrap a seekable stream, which stays open."""
        return cls(name, lambda: nullcontext(stream), options or ReadOptions(), policy)

    @contextmanager
    def reader(self, *, hasty: bool = False) -> Iterator[DatasetReader]:
        with self.open() as stream, ExitStack() as stack:
            others = [(stack.enter_context(other.open()), other.name) for other in self.others]
            yield read(stream, self.name, self.options, others, hasty=hasty)

    def samples(self) -> Iterator[Sample]:
        with self.reader() as reader:
            yield from self.masked(reader, self.policy(reader))

    def personal_data(self, reader: DatasetReader) -> PersonalData:
        if self.options.personal_data == "kept":
            require_may_keep()
        # Bare questions can only be meant for a live system.
        is_bare = are_bare_questions(reader.mapping)
        return self.options.personal_data or ("as_typed" if is_bare else "masked")

    def masked(self, reader: DatasetReader, rows: Iterable[Sample]) -> Iterator[Sample]:
        """Mask the rows as the options say, and then say what was masked."""
        masker, treatment = Masker(self.options), self.personal_data(reader)
        yield from masker.each(rows, reader.unused) if treatment == "masked" else rows
        if said := AS_TYPED if treatment == "as_typed" else masker.summary:
            self.tell(said)

    def treating(self, personal_data: PersonalData) -> Self:
        """Choose what is done with personal data, unless that is chosen already."""
        chosen = self.options.personal_data or personal_data
        return replace(self, options=self.options.replace(personal_data=chosen))

    def fitting(self, layout: ReadOptions | None) -> ReadOptions:
        """Give an earlier file's layout, less a sheet or header row that does not fit this one."""
        layout = layout or ReadOptions()
        loosest = layout.replace(sheet=None, header_row=None)
        for tried in (layout, layout.replace(header_row=None), layout.replace(sheet=None)):
            if tried != loosest:
                with suppress(UserError), replace(self, options=tried).reader(hasty=True):
                    return tried
        return loosest

    def shape(self) -> str:
        """Name the file's shape, which is that of its columns before any choice is made."""
        try:
            with replace(self, options=ReadOptions(), others=()).reader(hasty=True) as reader:
                return reader.shape
        except UnmappedColumns as error:
            return error.outline.shape

    def columns(self) -> set[str]:
        """Name the file's own columns, going by its first rows."""
        with self.reader(hasty=True) as reader:
            return {
                name
                for row in islice(usable(reader), PROGRESS_ROWS)
                for name in columns_in(row.supplied)
            }

    def models(self) -> list[str]:
        """Name the models, if each row holds the answers of several."""
        with self.reader(hasty=True) as reader:
            if not _side_by_side(islice(usable(reader), PROGRESS_ROWS)):
                return []
        with self.reader() as reader:
            return list(dict.fromkeys(row.model or UNNAMED for row in usable(reader)))


class Imports(UseCases):
    def remembered(self, file: DatasetFile) -> Dataset | None:
        """Find the latest dataset of this file's shape that the user chose a layout for."""
        if not (laid_out := [x for x in self._store.datasets.listed() if x.layout]):
            return None
        shape = file.shape()
        found = next((dataset for dataset in laid_out if dataset.shape == shape), None)
        return found and found.replace(layout=file.fitting(found.layout))

    def as_remembered(self, file: DatasetFile) -> tuple[DatasetFile, Dataset | None]:
        """Apply an earlier dataset's layout, if the file has none and cannot be read without."""
        if file.options.has_own_columns:
            return file, None
        if not (earlier := self.remembered(file)) or not earlier.layout:
            return file, None
        try:
            with file.reader(hasty=True):
                return file, None
        except UnmappedColumns:
            layout = earlier.layout.model_dump(exclude_defaults=True)
            layout |= file.options.model_dump(include=OWN_MASKS, exclude_defaults=True)
            return replace(file, options=file.options.replace(**layout)), earlier

    def seconds_to_judge(self, preview: Preview, rows: int) -> Range:
        """Estimate how long the embedded judge takes over this many rows like these."""
        metrics = map(Metrics(self._store, self._person).get, DEFAULT_METRICS)
        checks = [Check(metric=metric, judge=EMBEDDED) for metric in metrics]
        return from_rows(self._store, preview.samples, rows, checks, RunOptions()).seconds

    @needs("editor")
    def preview(
        self, file: DatasetFile, reader: DatasetReader, on_progress: OnProgress = lambda *_: None
    ) -> Preview:
        """Check every row."""
        preview = Preview(census=Census(reader.mapping))
        reader.on_progress = on_progress

        def note(problem: RowNotice) -> None:
            preview.unusable += problem.blocking
            if not problem.blocking or preview.unusable <= MAX_LISTED_NOTICES:
                preview.problems.append(problem)

        # A file with no usable row still has rows to put right.
        try:
            told = replace(file, tell=partial(setattr, preview, "masking"))
            for sample in told.masked(reader, usable(reader, note)):
                preview.supplied.update(sample.supplied)
                preview.census.note(sample)
                if len(preview.samples) < PREVIEW_ROWS:
                    preview.samples.append(sample)
        except NoUsableRow:
            if not any(problem.cells for problem in preview.problems):
                raise
        preview.rows_read = reader.rows_read
        return preview

    @needs("editor")
    def store(
        self,
        name: str,
        file: DatasetFile,
        split_by: str | None = None,
        on_progress: OnProgress = lambda *_: None,
        only: str | None = None,
    ) -> list[Dataset]:
        """Store one dataset, or one for each value of a column, or for `only` one of its values."""
        options, datasets = file.options, Datasets(self._store, self._person)
        layout = options.layout if options.layout != ReadOptions() else None
        about: dict[str, Any] = {"layout": layout, "shape": file.shape() if layout else ""}
        with file.reader() as reader:
            census = Census(reader.mapping)
            reader.on_progress = on_progress
            about["personal_data"] = file.personal_data(reader)
            rows = map(census.note, file.masked(reader, file.policy(reader)))
            if split_by is not None:
                added = self._add_parts(name, rows, census, split_by, only)
                return [self._store.datasets.describe(x.replace(**about)) for x in added]
            dataset = datasets.add(name, rows)
        if (options.sample or options.since or options.until) and reader.rows_read > dataset.size:
            about["drawn_from"] = reader.rows_read
        return [self._store.datasets.describe(dataset.replace(**about, pools=census.pools))]

    def _add_parts(
        self, name: str, rows: Iterable[Sample], census: Census, split_by: str, only: str | None
    ) -> list[Dataset]:
        """Read the rows once, and keep them on disk meanwhile. If one part fails, none is kept."""
        added = []
        with spooled(rows) as again, ExitStack() as undo:
            column = census.column(split_by)
            for value in (x for x in census.parts(column) if only in (None, x)):
                part = (row for row in again() if census.value(row, column) == value)
                dataset = Datasets(self._store, self._person).add(part_name(name, value), part)
                undo.callback(self._store.datasets.delete, dataset.id)
                added.append(dataset.replace(part=(column, value)))
            undo.pop_all()
        return added
