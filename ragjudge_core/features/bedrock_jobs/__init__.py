"""Amazon Bedrock's evaluation jobs, carried out as ordinary runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ragjudge_core.errors import Conflict, NotFound
from ragjudge_core.features.bedrock_jobs.life_cycle import Parts, dataset_field, every_row
from ragjudge_core.features.bedrock_jobs.locations import Locations
from ragjudge_core.features.bedrock_jobs.request import Request, located_at, parsed
from ragjudge_core.features.bedrock_jobs.store import (
    ACTIVE_JOB,
    BedrockJob,
    JobFilter,
    JobStore,
)
from ragjudge_core.features.bedrock_jobs.store import JobStatus as JobStatus
from ragjudge_core.features.bedrock_jobs.translation import translate
from ragjudge_core.records import Dataset, Run
from ragjudge_core.runs.background import supervising as supervising
from ragjudge_core.settings import listed as listed
from ragjudge_core.workspace import Feature, Workspace
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.use_cases import needs


class BedrockJobs(Feature):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._table = JobStore(self._store.engine)

    def get(self, job_id: str) -> BedrockJob:
        if job := self._table.find(id=job_id):
            return job
        raise NotFound(f"There is no job {job_id}. It may have been deleted.")

    def page(self, wanted: JobFilter, limit: int) -> list[BedrockJob]:
        return self._table.page(wanted, limit)

    @needs("editor")
    def create(self, data: bytes) -> BedrockJob:
        """Store a job for the server to carry out. No dataset is read yet."""
        given = parsed(data)
        token = Request.read(given).client_request_token
        if earlier := self._job_with_token(token, given):
            return earlier
        job = translate(self._store, self._person, Locations(self._store), given)
        if self._table.add(job, token):
            return job
        if earlier := self._job_with_token(token, given):  # A retry overtook this call.
            return earlier
        raise Conflict(f"jobName: There is already a job named {job.name}. Choose another name.")

    @needs("editor")
    def stop(self, job_id: str) -> None:
        if not self._table.move(job_id, "Stopping", only_from=ACTIVE_JOB):
            raise Conflict(f"The job is {self.get(job_id).status}, so it cannot be stopped.")

    @needs("editor")
    def delete(self, job_id: str) -> None:
        """Delete a job, which moves its runs to the trash and frees its name."""
        if (job := self.get(job_id)).status in ACTIVE_JOB:
            raise Conflict("Stop the job before you delete it.")
        runs, kept = self._workspace.runs, []
        for part in job.parts:
            with suppress(NotFound):
                kept.append(runs.get(part.run_id))
        if resumed := [run.id for run in kept if run.active]:
            raise Conflict(f"Its run {resumed[0]} is at work. Stop that in the dashboard first.")
        for run in kept:
            runs.delete(run.id)
        self._table.delete(job_id)

    @needs("editor")
    def add_dataset(self, name: str, file: BinaryIO, warn: Callable[[str], None]) -> Dataset:
        upload = DatasetFile.of_stream(name, file, policy=partial(every_row, warn=warn))
        return self._workspace.imports.store(name, upload)[0]

    @needs("admin")
    def run_in_terminal(
        self, data: bytes, folder: Path, work: Callable[[Run], None], wrote: Callable[[str], None]
    ) -> None:
        """Carry out a job for a command. Only here may a request name paths, from `folder`.

        The job itself is not stored. So the server never sees a path, and a file can be run again.
        """
        locations = Locations(self._store, folder)
        job = translate(self._store, self._person, locations, parsed(data))
        steps, parts = Parts(self._store, locations, job), []
        for number, part in enumerate(job.parts):
            with located_at(dataset_field(number)):
                parts.append(steps.import_dataset(part))
        for number, part in enumerate(parts):
            run = steps.start(number, part, "command")
            try:
                work(run)
            finally:
                run = self._store.runs.get(run.id)
                if run.status == "completed" and (where := steps.deliver(part, run)):
                    wrote(where)

    def _job_with_token(self, token: str | None, given: dict[str, Any]) -> BedrockJob | None:
        earlier = self._table.find(client_token=token) if token else None
        if earlier and earlier.request != given:
            raise Conflict(
                f"clientRequestToken: It was used for another request, the job {earlier.name}."
            )
        return earlier
