"""Taking in a project's rows and spans, through the same readers and masking as an upload."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO

from ragjudge_core.datasets import DatasetReader, UnmappedColumns
from ragjudge_core.datasets.files import Samples, spooled
from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import StoreUnavailable, UserError
from ragjudge_core.features.projects.inbox import AT_ONCE, Arrivals, Traces
from ragjudge_core.features.projects.otlp import Part
from ragjudge_core.features.projects.records import Project, Source, Status
from ragjudge_core.features.projects.store import ProjectStore
from ragjudge_core.records import Record, RowNotice, Sample
from ragjudge_core.records.datasets import are_bare_questions
from ragjudge_core.results.wording import counted
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import DatasetFile, NoUsableRow, usable
from ragjudge_core.workspace.use_cases import needs

QUIET_SECONDS = 15  # Exporters send a batch every 5, and a trace may be in several.
MAX_LISTED = 20
NO_QUESTION = "Traces came, but none held a question. Check that inputs and outputs are recorded."


class Receipt(Record):
    added: int = 0
    repeated: int = 0
    unusable: int = 0
    problems: list[str] = []  # Those of the first unusable rows.

    @property
    def error(self) -> str:
        if not self.unusable:
            return ""
        return f"Left out: {counted(self.unusable, 'row')}. {self.problems[0]}"

    @property
    def sentence(self) -> str:
        repeated = f", and {self.repeated:,} had come before" if self.repeated else ""
        return f"Added {counted(self.added, 'row')}{repeated}. {self.error}".strip()


@contextmanager
def traffic_in(file: DatasetFile, project: Project) -> Iterator[Samples]:
    """Read a whole file as the project says, so that nothing of a refused one is stored."""

    def policy(reader: DatasetReader) -> Iterator[Sample]:
        yield from file.policy(reader)
        if reader.has_doubtful_dates:
            raise UserError(
                f"The dates in {file.name} could be day first or month first. Write them as "
                "year-month-day, or give their order in the project's settings."
            )
        if are_bare_questions(reader.mapping):
            raise NoUsableRow(f"{file.name} has questions, but no answers or passages to judge.")

    options = project.options(file.options).replace(is_traffic=True)
    traffic = replace(file, options=options, policy=policy).treating("masked")
    with spooled(traffic.samples()) as rows:
        yield rows


class Intake(Feature):
    def waiting(self) -> tuple[int, int]:
        """Count the rows that wait to be scored, and the parts of traces that wait to be read."""
        return Arrivals(self._store, self._saved.get()).count(), Traces(self._store).count()

    @needs("editor")
    def add(self, file: DatasetFile, source: Source) -> Receipt:
        """Store a file's rows, to be scored when their day ends. The source's status follows."""
        with self.noting_errors(source):
            receipt = self.store(file)
        self.report(source, receipt.error, has_rows=bool(receipt.added))
        return receipt

    @needs("editor")
    def store(self, file: DatasetFile) -> Receipt:
        notices: list[RowNotice] = []
        if not (project := self._saved.get()).version:  # The schedule tends only stored ones.
            project = self._saved.save(project)
        file, _ = self._workspace.imports.as_remembered(file)
        file = replace(file, policy=partial(usable, on_problem=notices.append))
        with traffic_in(file, project) as samples:
            added, repeated = Arrivals(self._store, project).add(samples())
        problems = [notice.message for notice in notices if notice.blocking]
        return Receipt(
            added=added, repeated=repeated, unusable=len(problems), problems=problems[:MAX_LISTED]
        )

    @needs("editor")
    def add_spans(self, parts: Sequence[Part], source: Source) -> None:
        Traces(self._store).add(parts, source)

    @needs("editor")
    def read_traces(self, source: Source, quiet: float = QUIET_SECONDS) -> None:
        """Make rows of the traces that are whole."""
        whole = Traces(self._store).whole(source, quiet)
        for start in range(0, len(whole), AT_ONCE):
            if errors := self._read(whole[start : start + AT_ONCE], source):
                self.report(source, errors[0])

    def _read(self, traces: list[str], source: Source) -> list[str]:
        """Read traces, and give the errors. One that cannot be read costs no other its row."""
        lines = Traces(self._store).lines(traces)
        text = "\n".join(filter(None, lines.values()))
        try:
            receipt = self.store(DatasetFile.of_stream("the traces", BytesIO(text.encode())))
            self.report(source, receipt.error, has_rows=bool(receipt.added))
            errors = []
        except (UnmappedColumns, NoUsableRow):  # Most services also trace what is no chat.
            errors = [] if self._saved.state(source, Status).last_rows else [NO_QUESTION]
        except StoreUnavailable:
            raise
        except UserError as error:
            if (half := len(traces) // 2) and text:
                return self._read(traces[:half], source) + self._read(traces[half:], source)
            errors = [str(error)] if text else []
        Traces(self._store).remove(lines)
        return errors

    @contextmanager
    def noting_errors(self, source: Source) -> Iterator[None]:
        try:
            yield
        except StoreUnavailable:
            raise
        except UserError as error:
            self.report(source, str(error))
            raise

    @needs("editor")
    def report(self, source: Source, error: str = "", *, has_rows: bool = False) -> None:
        before = self._saved.state(source, Status)
        status = Status(last_rows=now() if has_rows else before.last_rows, error=self.masked(error))
        if status != before:
            self._saved.set_state(source, status)

    def masked(self, error: str) -> str:
        """Mask a message that is to be stored, since it may quote a cell."""
        masker = Masker(self._saved.get().reading)
        return error and masker.sample(Sample(row=1, query=error[:1000])).query

    @property
    def _saved(self) -> ProjectStore:
        return ProjectStore(self._store)
