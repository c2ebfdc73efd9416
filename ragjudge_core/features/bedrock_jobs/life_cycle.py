"""What the server does for a stored job. Each call does what is missing, as for a run."""

import io
import json
import re
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from tempfile import TemporaryFile

from ragjudge_core import datasets
from ragjudge_core.errors import Cancelled, NotFound, StoreUnavailable, UserError
from ragjudge_core.features.bedrock_jobs.locations import HERE, Locations
from ragjudge_core.features.bedrock_jobs.request import located_at
from ragjudge_core.features.bedrock_jobs.store import (
    ACTIVE_JOB,
    BedrockJob,
    InferenceSource,
    JobStatus,
    JobStore,
    Part,
)
from ragjudge_core.features.bedrock_jobs.translation import AUTOMATED, TITLES
from ragjudge_core.features.downloads import bedrock_output
from ragjudge_core.records import Dataset, Origin, Row, RowNotice, Run, Sample
from ragjudge_core.records.datasets import PersonalData
from ragjudge_core.runs.background import Work
from ragjudge_core.runs.lifecycle import lease, settled
from ragjudge_core.store import Store
from ragjudge_core.workspace.datasets import PROGRESS_ROWS, Datasets
from ragjudge_core.workspace.imports import DatasetFile, usable
from ragjudge_core.workspace.results import Results
from ragjudge_core.workspace.runs import Runs, data_obstacle

Watch = Callable[[Iterable[Sample]], Iterable[Sample]]


class Parts:
    """The steps for a job's parts, carried out with the role of the job's creator."""

    def __init__(self, store: Store, locations: Locations, job: BedrockJob) -> None:
        self._store = store
        self._locations = locations
        self._job = job
        self._datasets = Datasets(store, job.creator)

    def import_dataset(self, part: Part, watch: Watch = iter) -> Part:
        """Import and check a part's dataset. Its rows pass through `watch`, which may raise."""
        source = self._job.source
        if part.dataset_id:
            dataset = self._datasets.get(part.dataset_id)
            if not source.system:
                for _ in _require_source(source, watch(self._datasets.each_sample(dataset))):
                    pass
            self._require_metrics_apply(part, dataset)
            return part
        with self._locations.opened(part.location) as file:
            treatment: PersonalData = "as_typed" if source.system else "masked"
            given = DatasetFile.of_stream(part.location, file, policy=every_row).treating(treatment)
            dataset = self._datasets.add(part.name, _require_source(source, watch(given.samples())))
        dataset = self._store.datasets.describe(dataset.replace(personal_data=treatment))
        try:
            self._require_metrics_apply(part, dataset)
        except UserError:
            self._store.datasets.delete(dataset.id)
            raise
        return part.replace(dataset_id=dataset.id)

    def _require_metrics_apply(self, part: Part, dataset: Dataset) -> None:
        source = self._job.source
        dataset = source.system.answering(dataset) if source.system else dataset
        has_passages = bool(dataset.supplied.get("contexts"))
        if source.kind != "model" and not has_passages:
            raise UserError(f"It has no passages, which a {TITLES[source.kind]} job needs.")
        for name, check in part.checks.items():
            if obstacle := data_obstacle(check, dataset):
                raise UserError(f"{name} applies to no row. {obstacle}")
            # Bedrock's metrics of these names read passages in RAG jobs alone.
            if source.kind == "model" and has_passages and "contexts" in check.metric.optional:
                raise UserError(
                    f"It has passages, which {name} would read, unlike in Bedrock's model jobs. "
                    "Make this a RAG job, or leave the passages out."
                )

    def start(self, number: int, part: Part, origin: Origin) -> Run:
        job = self._job
        name = job.name if len(job.parts) == 1 else f"{job.name} ({number + 1}: {part.name[:50]})"
        with suppress(NotFound):  # The server may have died just after it started this run.
            return self._store.runs.get(part.run_id)
        assert part.dataset_id
        return Runs(self._store, job.creator).start(
            name,
            self._datasets.get(part.dataset_id),
            list(part.checks.values()),
            description=job.description,
            tags=job.tags,
            system=job.source.system,
            origin=origin,
            run_id=part.run_id,
        )

    def deliver(self, part: Part, run: Run) -> str | None:
        """Write results in Bedrock's layout and return where. A repeat writes the same files."""
        job = self._job
        if job.output == HERE:
            return None
        top = f"{job.name}/{job.id}"
        custom = job.request["evaluationConfig"]["automated"].get("customMetricConfig") or {}
        for metric in custom.get("customMetrics", []):
            definition = metric["customMetricDefinition"]
            name = definition.get("name") or definition["metricName"]
            data = io.BytesIO(json.dumps(metric, ensure_ascii=False).encode())
            self._locations.write(job.output, f"{top}/custom_metrics/{name}.json", data)
        rag = job.source.kind != "model"
        model = f"models/{_folder(job.source.identifier)}/taskTypes/{part.task_type}"
        folder = f"{top}/{'inference_configs/0' if rag else model}/datasets/{_folder(part.name)}"
        # A script looks for a metric under the name that it asked by.
        checks = [c.replace(metric=c.metric.replace(aliases=[n])) for n, c in part.checks.items()]
        rows = (_with_source_name(job.source, row) for row in self._store.results.each_row(run))
        with TemporaryFile() as file:
            for record in bedrock_output.records(run.replace(checks=checks), rows, rag=rag):
                file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            file.seek(0)
            key = f"{folder}/{uuid.uuid5(uuid.NAMESPACE_OID, run.id)}_output.jsonl"
            return self._locations.write(job.output, key, file)


def every_row(
    reading: datasets.DatasetReader, warn: Callable[[str], None] = lambda _: None
) -> Iterator[Sample]:
    """Yield every row. One that cannot be used is an error, since no one is there to ask."""

    def note(problem: RowNotice) -> None:
        if problem.blocking:
            raise UserError(problem.message)
        warn(problem.message)

    for text in reading.notes:
        warn(text)
    last = None
    for sample in usable(reading, note):
        if last and last.row == sample.row and sample.conversation is None:
            raise UserError(
                f"Row {sample.row} holds the answers of several models. Make a file for each."
            )
        yield (last := sample)


def _require_source(source: InferenceSource, samples: Iterable[Sample]) -> Iterator[Sample]:
    """Yield the samples, refusing any that names a source other than the job's, as Bedrock does."""
    for sample in samples:
        named = sample.model if source.kind == "model" else sample.knowledge_base
        if not source.system and named and named != source.identifier:
            raise UserError(
                f"Row {sample.row} is from {named}, but inferenceConfig names "
                f"{source.identifier}. Make them the same."
            )
        yield sample


def _with_source_name(source: InferenceSource, row: Row) -> Row:
    names = {"model" if source.kind == "model" else "knowledge_base": source.identifier}
    if source.system and source.system.bedrock:
        names["model"] = source.system.bedrock.model_arn
    return row.replace(sample=row.sample.replace(**{k: v or None for k, v in names.items()}))


def _folder(name: str) -> str:
    return re.sub(r"[^\w.:-]|^\.", "-", name, flags=re.ASCII)[:200]


MAX_FAILURES, MAX_FAILURE_LENGTH = 20, 2048  # Bedrock's own limits.
_importing = threading.Semaphore(2)  # Each import holds its file in memory.


class ActiveJobs(Work):
    def waiting(self) -> list[str]:
        return JobStore(self._store.engine).active()

    def attend(self, id: str, shutdown: threading.Event) -> None:
        with lease(self._store, f"job-{id}") as held:
            if held and (runner := self._runner(id)):
                runner.advance(shutdown)

    def fail(self, id: str, reason: str) -> None:
        if runner := self._runner(id):
            runner.stop_runs()
            runner.end("Failed", [reason])

    def after_restore(self) -> None:
        for id in self.waiting():
            JobStore(self._store.engine).move(id, "Stopped", only_from=ACTIVE_JOB)

    def _runner(self, id: str) -> "_JobRunner | None":
        job = JobStore(self._store.engine).find(id=id)
        return _JobRunner(self._store, job) if job and job.status in ACTIVE_JOB else None


def dataset_field(number: int) -> str:
    return f"{AUTOMATED}.datasetMetricConfigs[{number}].dataset"


class _JobRunner(Parts):
    def __init__(self, store: Store, job: BedrockJob) -> None:
        super().__init__(store, Locations(store), job)
        self._table = JobStore(store.engine)

    def advance(self, shutdown: threading.Event) -> None:
        self._shutdown = shutdown
        if self._job.status == "Stopping":
            self.stop_runs()
        elif not self._job.parts[-1].started:
            self._start_runs()
        started = (part.run_id for part in self._job.parts if part.started)
        runs = [settled(self._store, self._store.runs.get(run_id)) for run_id in started]
        if not any(run.active for run in runs):
            self._deliver_and_end(runs)

    def _start_runs(self) -> None:
        """Import every dataset before starting any run, so that a bad file costs nothing."""
        if not self._job.parts[0].started:
            for number, part in enumerate(self._job.parts):
                with _importing, located_at(dataset_field(number)):
                    self._raise_if_cancelled()
                    self._save_part(number, self.import_dataset(part, self._until_cancelled))
        for number, part in enumerate(self._job.parts):
            if not part.started:
                self._raise_if_cancelled()
                self.start(number, part, "api")
                self._save_part(number, part.replace(started=True))

    def stop_runs(self) -> None:
        for part in self._job.parts:
            Runs(self._store, self._job.creator).stop(part.run_id)

    def _deliver_and_end(self, runs: list[Run]) -> None:
        if self._job.status == "Stopping":
            return self.end("Stopped", [])
        failed, messages = False, []
        for part, run in zip(self._job.parts, runs, strict=True):
            if run.status == "paused":
                failed = True
                messages.append(f"{run.reason} Run {run.id} can be resumed in the dashboard.")
            elif run.status == "completed":
                for message, is_total in self._failure_messages(part, run):
                    failed |= is_total
                    messages.append(f"{part.name}: {message}")
                try:
                    self.deliver(part, run)
                except StoreUnavailable:
                    raise
                except UserError as error:
                    failed = True
                    messages.insert(0, f"{error} The results are kept, in run {run.id}.")
        stopped = any(run.status == "stopped" for run in runs)
        return self.end("Failed" if failed else "Stopped" if stopped else "Completed", messages)

    def _failure_messages(self, part: Part, run: Run) -> Iterator[tuple[str, bool]]:
        """Yield a message for each kind of failure, with whether every row failed."""
        results = Results(self._store)
        if lost := run.failed_outputs:
            reason = results.first_reason(run, run.checks[0].metric, "unanswered")
            yield f"The system failed on {lost:,} rows. The first: {reason}", lost == run.size
        for name, each in zip(part.checks, results.summaries(run), strict=True):
            if each.failed:
                reason = results.first_reason(run, each.metric, "failed")
                yield f"{name} failed on {each.failed:,} rows. The first: {reason}", not each.scored

    def _save_part(self, number: int, part: Part) -> None:
        parts = [part if n == number else old for n, old in enumerate(self._job.parts)]
        self._job = self._job.replace(parts=parts)
        self._table.save(self._job)

    def end(self, status: JobStatus, messages: list[str]) -> None:
        failures = [message[:MAX_FAILURE_LENGTH] for message in messages[:MAX_FAILURES]]
        self._table.save(self._job.replace(failures=failures))
        self._table.move(self._job.id, status, only_from=[self._job.status])

    def _until_cancelled(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        for count, sample in enumerate(samples):
            if count % PROGRESS_ROWS == 0:
                self._raise_if_cancelled()
            yield sample

    def _raise_if_cancelled(self) -> None:
        job = self._table.find(id=self._job.id)
        if self._shutdown.is_set() or not job or job.status != "InProgress":
            raise Cancelled
