"""The import of a results file as a finished run."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

from pydantic import ValidationError

from ragjudge_core.datasets import DatasetReader
from ragjudge_core.datasets.cells import Entry
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.inferred_metrics import BedrockResults
from ragjudge_core.features.exchange.readers import OWN_RESULTS
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.records import Check, Output, Record, Run, Sample, Score, System
from ragjudge_core.records.systems import SYSTEM_FIELDS
from ragjudge_core.store.scores import Finished
from ragjudge_core.store.tables import SYSTEM
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.splitting import Census

BATCH = 2000


class RunHeader(Record):
    """What it takes to compare with a run. The first line of its results holds one."""

    name: str
    checks: list[Check]
    system: System | None = None


class _ScoredLine(Record):
    scores: dict[str, Score]
    system: Output | None = None
    run: RunHeader | None = None
    remarks: Remarks | None = None


class _OwnResults:
    """A reader of our own JSONL results. As with Bedrock's, its methods are called in order."""

    def __init__(self) -> None:
        self._header: RunHeader | None = None

    def note(self, entry: Entry) -> _ScoredLine:
        try:
            scored = _ScoredLine.model_validate(entry.row.scores or {})
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise BadRow(f"has no usable {place}. Use the file as ragjudge wrote it.") from None
        if not all(0 <= (score.value or 0) <= 1 for score in scored.scores.values()):
            raise BadRow("has a value outside 0 to 1. Use the file as ragjudge wrote it.")
        self._header = self._header or scored.run
        answered = {field: getattr(entry.sample, field) for field in SYSTEM_FIELDS}
        return scored.replace(system=scored.system and scored.system.replace(**answered))

    def run(self) -> dict[str, Any]:
        if not (self._header and self._header.checks):
            raise UserError('No line has the "run" that names the metrics. Export the run again.')
        about = self._header
        description = f"The results of “{about.name}”."
        return {"checks": about.checks, "system": about.system, "description": description}

    def finished(self, position: int, scored: _ScoredLine) -> Iterator[Finished]:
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


def import_run(workspace: Workspace, name: str, reader: DatasetReader, run_id: str | None) -> Run:
    """Store a results file as a run. Its scores wait on disk until the whole file is read."""
    store, census = workspace.store, Census(reader.mapping)
    results = (
        _OwnResults() if reader.format == OWN_RESULTS else BedrockResults(store.metrics.latest())
    )
    remarks: dict[int, Remarks] = {}
    with tempfile.TemporaryFile() as spool, ExitStack() as undo:

        def samples() -> Iterator[Sample]:
            for entry in reader.entries():
                if not isinstance(entry, Entry):
                    if entry.blocking:
                        raise UserError(entry.message)
                    continue
                try:
                    pickle.dump(noted := results.note(entry), spool)
                except BadRow as bad:
                    raise UserError(f"{reader.place(entry.row.number)} {bad}") from None
                if isinstance(noted, _ScoredLine) and noted.remarks:
                    remarks[census.rows] = noted.remarks
                yield census.note(entry.sample)

        dataset = workspace.datasets.add(name, samples())
        undo.callback(store.datasets.delete, dataset.id)
        dataset = store.datasets.describe(dataset.replace(pools=census.pools))
        run = workspace.runs.start(name, dataset, origin="import", run_id=run_id, **results.run())
        undo.callback(store.runs.delete, run.id)
        spool.seek(0)
        finished = (
            each for at in range(run.size) for each in results.finished(at, pickle.load(spool))
        )
        while batch := list(islice(finished, BATCH)):
            store.scores.save(run.id, batch)
        for position, said in remarks.items():
            Notes(workspace).restore(run, position, said)
        store.runs.move(run.id, "completed", only_from=["stopped"])
        undo.pop_all()
    return store.runs.get(run.id)
