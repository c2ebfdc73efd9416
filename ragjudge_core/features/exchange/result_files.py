"""The use cases that write a run to a file, and read one from a file."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import BinaryIO

from ragjudge_core import datasets
from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.exchange import exports
from ragjudge_core.features.exchange.importing import import_run
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.records import Run
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs


class ResultFiles(Feature):
    @cached_property
    def _undo(self) -> ExitStack:
        return ExitStack()

    def export(self, run: Run, format: str, positions: Sequence[int] | None = None) -> bytes:
        """Write every row, or those at `positions`."""
        run = self._store.runs.get(run.id)  # Its page may be older than its latest marks.
        return exports.FORMATS[format].write(exports.Export(self._store, run, positions))

    def report(
        self,
        run: Run,
        against: Run | None = None,
        margin: float | None = None,
        *,
        unpaired: bool = False,
        others: Sequence[Run] = (),
    ) -> bytes:
        """Write one HTML file on the run, against a baseline and ranked with `others` if given."""
        from ragjudge_core.features.compare.comparisons import Comparisons
        from ragjudge_core.features.compare.ranking import Rankings
        from ragjudge_core.features.exchange import report

        report.require_reportable(run, against, margin)
        run, comparisons = self._store.runs.get(run.id), Comparisons(self._workspace)
        compare = comparisons.unpaired if unpaired else comparisons.paired
        comparison = compare(against, run, margin) if against else None
        every = [*filter(None, [against]), run, *others]
        ranking = Rankings(self._workspace).of(every) if others else None
        return report.write(self._workspace, run, comparison, ranking)

    @contextmanager
    def provisionally(self) -> Iterator[None]:
        """Undo what `import_once` does in the block, if the block is refused."""
        with self._undo:
            yield
            self._undo.pop_all()

    @needs("editor")
    def import_results(self, name: str, file: BinaryIO, file_name: str) -> Run:
        """Store a results file, Bedrock's or our own JSONL, as a dataset and a completed run."""
        return self._import(name, file, file_name, run_id=None)

    @needs("editor")
    def import_once(self, name: str, file: BinaryIO, file_name: str) -> Run:
        """Import a results file, unless the same bytes were imported before."""
        run_id = hashlib.file_digest(file, "sha256").hexdigest()[:10]  # type: ignore[call-overload]
        if self._store.trash.holds("run", run_id):
            self._store.trash.restore("run", run_id)
            self._undo.callback(self._workspace.runs.delete, run_id)
        with suppress(NotFound):
            if (run := self._workspace.runs.get(run_id)).status == "completed":
                return run
            self._store.runs.delete(run_id)  # Its import was cut short.
        run = self._import(name, file, file_name, run_id)
        self._undo.callback(self._discard, run)
        return run

    def _discard(self, run: Run) -> None:
        for each in (*Jobs(self._workspace).about("rescoring", run), run):
            self._store.runs.delete(each.id)
        self._store.datasets.delete(run.dataset_id)

    def _import(self, name: str, file: BinaryIO, file_name: str, run_id: str | None) -> Run:
        reading = datasets.read(file, file_name)
        if not reading.has_results:
            raise UserError(
                f"{file_name} holds no scores that can be imported. Give a run's results as "
                "JSONL, or the output JSONL of a Bedrock job."
            )
        name = checked_name(name, "run")
        return import_run(self._workspace, name, reading, run_id)
