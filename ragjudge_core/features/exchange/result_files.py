"""The use cases that write a run to a file, and read one from a file."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ragjudge_core import datasets
from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.exchange import exports
from ragjudge_core.features.exchange.importing import import_run
from ragjudge_core.records import Run
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import require_may_keep
from ragjudge_core.workspace.trash import sweep
from ragjudge_core.workspace.use_cases import checked_name, needs


class ResultFiles(Feature):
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

    @needs("editor")
    def import_results(
        self, name: str, file: BinaryIO, file_name: str, *, keep_personal_data: bool = False
    ) -> Run:
        """Store a results file, Bedrock's or our own JSONL, as a dataset and a completed run."""
        return self._import(name, file, file_name, None, keep_personal_data)

    @needs("editor")
    def import_once(self, name: str, file: BinaryIO, file_name: str) -> Run:
        """Import a results file, unless the same bytes were imported before."""
        run_id = _id_of(file)
        self._store.trash.restore("run", run_id)
        if run := self._imported(run_id):
            return run
        self._store.runs.delete(run_id)  # Its import may have been cut short.
        return self._import(name, file, file_name, run_id, keep=False)

    @needs("editor")
    @contextmanager
    def borrowed(self, name: str, file: BinaryIO, file_name: str) -> Iterator[Run]:
        """Make a results file a run for the length of the block, unless it is one already."""
        if run := self._imported(_id_of(file)):
            yield run
            return
        run = self.import_results(name, file, file_name)
        try:
            yield run
        finally:
            self._store.runs.delete_with_jobs(run.id)
            self._store.datasets.delete(run.dataset_id)
            sweep(self._store)

    def _imported(self, run_id: str) -> Run | None:
        with suppress(NotFound):
            run = self._workspace.runs.get(run_id)
            return run if run.status == "completed" else None
        return None

    def _import(
        self, name: str, file: BinaryIO, file_name: str, run_id: str | None, keep: bool
    ) -> Run:
        if keep:
            require_may_keep()
        reading = datasets.read(file, file_name)
        if not reading.has_results:
            raise UserError(
                f"{file_name} holds no scores that can be imported. Give a run's results as "
                "JSONL, or the output JSONL of a Bedrock job."
            )
        return import_run(self._workspace, checked_name(name, "run"), reading, run_id, keep)


def _id_of(file: BinaryIO) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()[:10]  # type: ignore[call-overload, no-any-return]
