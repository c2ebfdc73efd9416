"""Generating an evaluation set. A job is a run, so `Runs` stops, resumes and deletes it."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjudge_core.errors import Invalid, NotFound, UserError
from ragjudge_core.features.documents.chunking import chunks
from ragjudge_core.features.documents.store import Library, LibraryStore
from ragjudge_core.features.generate import writer
from ragjudge_core.features.generate.question_set import CHECKS, ORIGIN, QuestionSet, collect
from ragjudge_core.metrics import scoring
from ragjudge_core.records import (
    Check,
    Connection,
    Estimate,
    Generator,
    Judge,
    Origin,
    Run,
    Sample,
    System,
)
from ragjudge_core.runs.estimate import add_calls
from ragjudge_core.runs.judges import current
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.jobs import Job
from ragjudge_core.workspace.use_cases import checked_name, needs

MAX_QUESTIONS = 1000
DRAFTS_A_QUESTION = 3
PASSAGE_CHARACTERS = 1000
USUAL_QUESTION, USUAL_REFERENCE = "word " * 16, "word " * 40
KINDS = list(writer.KINDS)


class Generation(Feature):
    def get(self, job_id: str) -> Run:
        job = self._workspace.runs.get(job_id)
        if job.purpose != "generation":
            raise NotFound("That is an evaluation, not a job that writes questions.")
        return job

    def newest(self) -> list[Run]:
        return self._workspace.jobs.about("generation")

    def estimate(self, library: Library, count: int, judge: Judge) -> Estimate:
        """Estimate a job that drops nothing. The upper ends allow for using every draft."""
        connection = current(self._store, connection_of(judge))
        drafts = self._drafts(library, count)[:count]
        written = [x.replace(query=USUAL_QUESTION, reference=USUAL_REFERENCE) for x in drafts]
        prompts = [*map(writer.prompt, drafts), *scoring.prompts(_checks(judge), written)]
        found = Estimate()
        add_calls(self._store, found, connection, len(prompts), sum(p.tokens for p in prompts))
        found.output_tokens, found.cost, found.seconds = (
            (least, most * DRAFTS_A_QUESTION)
            for least, most in (found.output_tokens, found.cost, found.seconds)
        )
        return found

    @needs("editor")
    def start(
        self,
        name: str,
        library: Library,
        count: int,
        judge: Judge,
        *,
        budget: float | None = None,
        origin: Origin = "page",
    ) -> Run:
        name, checks = checked_name(name, "set"), _checks(judge)
        generator = Generator(connection=connection_of(judge))
        system = System(name=judge.name, kind="writer", generator=generator, questions=count)
        job = Job(
            name, "generation", [], self._drafts(library, count), checks, system=system, size=count
        )
        return self._workspace.jobs.start(job, budget, origin)

    def questions(self, job: Run) -> QuestionSet:
        return collect(self._store, job)

    @needs("editor")
    def edit(self, job: Run, edits: Mapping[int, Mapping[str, Any]]) -> Run:
        """Save edits with the job, cell by cell, so that two people can review it at once."""

        def merged(now: Run) -> Run:
            rows = {row: {**now.edits.get(row, {}), **its} for row, its in edits.items() if its}
            return now.replace(edits=now.edits | rows)

        return self._store.runs.change(job.id, merged)

    def _drafts(self, library: Library, count: int) -> list[Sample]:
        if not 1 <= count <= MAX_QUESTIONS:
            raise Invalid({"count": f"Ask for 1 to {MAX_QUESTIONS:,} questions."})
        passages = chunks(
            LibraryStore(self._store.engine).documents(library.id), PASSAGE_CHARACTERS, 0
        )
        if not passages:
            raise UserError(f"{library.name} holds no text to write questions from.")
        return writer.drafts(passages, count * DRAFTS_A_QUESTION)


def connection_of(judge: Judge) -> Connection:
    if judge.connection is None:
        raise Invalid(
            {"judge": "Writing questions needs an LLM: a saved connection, or PROVIDER:MODEL."}
        )
    return judge.connection


def reviewed(samples: Iterable[Sample], edits: Mapping[int, Mapping[str, Any]]) -> list[Sample]:
    """Apply a person's edits, which map a row number to `keep` or to a field's new text."""
    kept: list[Sample] = []
    for number, sample in enumerate(samples, 1):
        changes = dict(edits.get(sample.row, {}))
        if not changes.pop("keep", True):
            continue
        edited = sample.replace(**{f: (text or "").strip() or None for f, text in changes.items()})
        if not edited.query:
            raise UserError(f"Row {number} has no question. Write one, or untick the row.")
        if edited != sample:
            edited = edited.replace(extra={ORIGIN: f"{sample.extra[ORIGIN]}, edited"})
        kept.append(edited.replace(row=len(kept) + 1))
    if not kept:
        raise UserError("No question is ticked. Tick at least one.")
    return kept


def _checks(judge: Judge) -> list[Check]:
    return [Check(metric=metric, judge=judge) for metric in CHECKS.values()]
