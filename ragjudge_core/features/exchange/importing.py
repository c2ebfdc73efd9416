"""The import of a results file as a finished run."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Protocol

from ragjudge_core.datasets import DatasetReader
from ragjudge_core.datasets.formats.json import OWN_RESULTS, own_results
from ragjudge_core.datasets.formats.json.own_results import RunHeader, ScoredLine
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.inferred_metrics import BedrockResults
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.records import Run, Sample
from ragjudge_core.records.systems import SYSTEM_FIELDS
from ragjudge_core.store.scores import Finished
from ragjudge_core.store.tables import SYSTEM
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.splitting import Census

BATCH = 2000


class _Results(Protocol):
    """The reader of one kind of results file. Its methods are called in this order."""

    def paired(self, samples: list[Sample], taken: Sequence[Any]) -> list[tuple[Sample, Any]]: ...

    def note(self, sample: Sample, results: Any, /) -> Any:
        """Take note of a row's results, and return what `finished` should get for that row."""

    def run(self) -> dict[str, Any]: ...

    def finished(self, position: int, noted: Any, /) -> Iterator[Finished]: ...


class _OwnResults:
    paired = staticmethod(own_results.pair_scores)

    def __init__(self) -> None:
        self._header: RunHeader | None = None

    def note(self, sample: Sample, scored: ScoredLine) -> ScoredLine:
        self._header = self._header or scored.run
        if not scored.system:
            return scored
        answered = {field: getattr(sample, field) for field in SYSTEM_FIELDS}
        return scored.replace(system=scored.system.replace(**answered))

    def run(self) -> dict[str, Any]:
        if not (self._header and self._header.checks):
            raise UserError('No line has the "run" that names the metrics. Export the run again.')
        about = self._header
        description = f"The results of “{about.name}”."
        return {"checks": about.checks, "system": about.system, "description": description}

    def finished(self, position: int, scored: ScoredLine) -> Iterator[Finished]:
        assert self._header
        if scored.system:
            yield position, SYSTEM, scored.system
        for metric in (check.metric for check in self._header.checks):
            score = scored.scores.get(metric.name)
            needs_value = score and score.status == "scored" and metric.scale == "numeric"
            if not score or (needs_value and score.value is None):
                raise UserError(
                    f"Row {position + 1:,} has no score for {metric.name}. Export the run once it "
                    "has completed."
                )
            yield position, metric.name, score


def import_run(workspace: Workspace, name: str, reading: DatasetReader, run_id: str | None) -> Run:
    """Store a results file as a run. Its scores wait on disk until the whole file is read."""
    store = workspace.store
    is_own = reading.format == OWN_RESULTS
    results: _Results = _OwnResults() if is_own else BedrockResults(store.metrics.latest())
    remarks: dict[int, Remarks] = {}
    census = Census(reading.mapping)
    with tempfile.TemporaryFile() as spool:

        def samples() -> Iterator[Sample]:
            for position, (sample, its) in enumerate(reading.with_results(results.paired)):
                if is_own and its.remarks:
                    remarks[position] = its.remarks
                pickle.dump(results.note(sample, its), spool)
                census.note(sample)
                yield sample

        dataset = workspace.datasets.add(name, samples())
        dataset = store.datasets.describe(dataset.replace(pools=census.pools))
        run = None
        try:
            fields = results.run()
            run = workspace.runs.start(name, dataset, origin="import", run_id=run_id, **fields)
            spool.seek(0)
            finished = (
                each for at in range(run.size) for each in results.finished(at, pickle.load(spool))
            )
            while batch := list(islice(finished, BATCH)):
                store.scores.save(run.id, batch)
            for position, said in remarks.items():
                Notes(workspace).restore(run, position, said)
            store.runs.move(run.id, "completed", only_from=["stopped"])
        except BaseException:
            if run:
                store.runs.delete(run.id)
            store.datasets.delete(dataset.id)
            raise
    return store.runs.get(run.id)
