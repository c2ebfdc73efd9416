"""Amazon Bedrock's evaluation jobs, carried out as ordinary runs.

shapes, request   the request, read strictly
translation       a request to a job, with `sources` for its models and `places` for its files
parts             one dataset's steps, which the server and the command share
life_cycle        the server's work on a stored job
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ragjudge_core import datasets
from ragjudge_core.errors import Conflict, NotFound
from ragjudge_core.records import Dataset, Person, Run
from ragjudge_core.records.bedrock_jobs import ACTIVE, BedrockJob, JobFilter
from ragjudge_core.runs.background import supervising
from ragjudge_core.settings import Settings, listed
from ragjudge_core.store import Store
from ragjudge_core.workspace.bedrock_jobs.life_cycle import advance, dataset_field
from ragjudge_core.workspace.bedrock_jobs.parts import Parts, every_row
from ragjudge_core.workspace.bedrock_jobs.places import Places
from ragjudge_core.workspace.bedrock_jobs.request import Request
from ragjudge_core.workspace.bedrock_jobs.shapes import blaming, parsed
from ragjudge_core.workspace.bedrock_jobs.translation import translate
from ragjudge_core.workspace.datasets import Datasets
from ragjudge_core.workspace.roles import UseCases, needs
from ragjudge_core.workspace.runs import Runs


class BedrockJobs(UseCases):
    def __init__(self, store: Store, person: Person, settings: Settings) -> None:
        super().__init__(store, person)
        self._places = partial(Places, store, listed(settings.s3_buckets))

    def get(self, job_id: str) -> BedrockJob:
        if job := self._store.bedrock_jobs.find(job_id):
            return job
        raise NotFound(f"There is no job {job_id}. It may have been deleted.")

    def page(self, wanted: JobFilter, limit: int) -> list[BedrockJob]:
        return self._store.bedrock_jobs.page(wanted, limit)

    @needs("editor")
    def create(self, data: bytes) -> BedrockJob:
        """Store a job for the server to carry out. No dataset is read yet."""
        given = parsed(data)
        token = Request.read(given).client_request_token
        if earlier := self._made_before(token, given):
            return earlier
        job = translate(self._store, self._person, self._places(), given)
        if self._store.bedrock_jobs.add(job, token):
            return job
        if earlier := self._made_before(token, given):  # By a retry that overtook this call.
            return earlier
        raise Conflict(f"jobName: There is already a job named {job.name}. Choose another name.")

    @needs("editor")
    def stop(self, job_id: str) -> None:
        if not self._store.bedrock_jobs.move(job_id, "Stopping", only_from=ACTIVE):
            raise Conflict(f"The job is {self.get(job_id).status}, so it cannot be stopped.")

    @needs("editor")
    def delete(self, job_id: str) -> None:
        """Its runs go to the trash, and its name is free again."""
        if (job := self.get(job_id)).status in ACTIVE:
            raise Conflict("Stop the job before you delete it.")
        runs, kept = Runs(self._store, self._person), []
        for part in job.parts:
            with suppress(NotFound):
                kept.append(runs.get(part.run_id))
        if resumed := [run.id for run in kept if run.active]:
            raise Conflict(f"Its run {resumed[0]} is at work. Stop that in the dashboard first.")
        for run in kept:
            runs.delete(run.id)
        self._store.bedrock_jobs.delete(job_id)

    @needs("editor")
    def add_dataset(self, name: str, file: BinaryIO, warn: Callable[[str], None]) -> Dataset:
        reading = datasets.read(file, name)
        for note in reading.notes:
            warn(note)
        return Datasets(self._store, self._person).add(name, every_row(reading, warn))

    @needs("admin")
    def carry_out(
        self, data: bytes, folder: Path, work: Callable[[Run], None], wrote: Callable[[str], None]
    ) -> None:
        """For commands only, since the request may name paths, which start at `folder`.

        The job itself is not stored. So the server never sees a path, and a file can be run again.
        """
        places = self._places(folder)
        job = translate(self._store, self._person, places, parsed(data))
        steps, parts = Parts(self._store, places, job), []
        for number, part in enumerate(job.parts):
            with blaming(dataset_field(number)):
                parts.append(steps.take_in(part))
        for number, part in enumerate(parts):
            run = steps.start(number, part, "command")
            try:
                work(run)
            finally:
                run = self._store.runs.get(run.id)
                if run.status == "completed" and (where := steps.deliver(part, run)):
                    wrote(where)

    @needs("admin")
    def working_in_background(self) -> AbstractContextManager[None]:
        attend = partial(advance, self._store, self._places())
        return supervising(self._store.bedrock_jobs.active, attend)

    def _made_before(self, token: str | None, given: dict[str, Any]) -> BedrockJob | None:
        earlier = self._store.bedrock_jobs.with_client_token(token) if token else None
        if earlier and earlier.request != given:
            raise Conflict(
                f"clientRequestToken: It was used for another request, the job {earlier.name}."
            )
        return earlier
