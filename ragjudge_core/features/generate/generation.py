"""Generating an evaluation set. A job is a run, and the module is its `runs.plan.Extension`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ragjudge_core.errors import Invalid, NotFound, UserError
from ragjudge_core.features.documents.index import chunks
from ragjudge_core.features.documents.store import Library, LibraryStore
from ragjudge_core.features.generate import writer
from ragjudge_core.features.generate.writer import ANSWERABLE, UNANSWERABLE, Writer
from ragjudge_core.features.jobs import Job, Jobs
from ragjudge_core.metrics import scoring
from ragjudge_core.metrics.text import tokens
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.records import (
    COLUMN,
    Check,
    Connection,
    Estimate,
    Generator,
    Judge,
    Level,
    Metric,
    Origin,
    Record,
    Row,
    Run,
    Sample,
    System,
)
from ragjudge_core.results.wording import counted
from ragjudge_core.runs.estimate import add_calls
from ragjudge_core.runs.judges import chat_model, current
from ragjudge_core.store import Store
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs

ALIKE = 0.75  # The share of words that two texts have in common.
ORIGIN, MODEL_WRITTEN, UNCHECKED = "origin", "model-written", "model-written, not checked"
DUPLICATE = "Repeats another question"
NOT_WRITTEN = "The model failed to write it"
NOT_CHECKED = "The model failed to check it"


def _check(name: str, title: str, needs: list[str], instructions: str, no: str, yes: str) -> Metric:
    levels = [
        Level(label="No", value=0, definition=no),
        Level(label="Yes", value=1, definition=yes),
    ]
    return Metric(name=name, title=title, needs=needs, instructions=instructions, levels=levels)


# Each check, by the reason that it gives for a drop.
CHECKS = {
    "Needs its passage to be understood": _check(
        "stands_alone",
        "Stands alone",
        ["query"],
        "Someone put this question to an assistant, with nothing said or shown before it. Can it "
        "be understood by itself? Informal wording and typing slips are fine, and you need not "
        "know the answer.\n\nQuestion: {{prompt}}",
        no='It leans on something unseen, such as "the passage", "the author" or an unnamed "it".',
        yes="It is clear what is being asked, and about what.",
    ),
    "Its passages do not support the reference answer": _check(
        "supported",
        "Reference is supported",
        ["query", "reference", COLUMN + ANSWERABLE],
        "Does the reference answer the question, with nothing but what the passages state or "
        "plainly imply? Being true is not enough.\n\nPassages: {{reference_contexts}}\n\n"
        "Question: {{prompt}}\n\nReference: {{ground_truth}}",
        no="It does not answer the question, or the passages lack or contradict one of its claims.",
        yes="It answers the question, and the passages bear out every claim.",
    ),
    "Meant to be unanswerable, but is answered": _check(
        "unanswerable",
        "Really unanswerable",
        ["query", COLUMN + UNANSWERABLE],
        "Do the passages leave this question unanswered? Go by the passages alone, and not by "
        "what you know.\n\nPassages: {{reference_contexts}}\n\nQuestion: {{prompt}}",
        no="The passages state or plainly imply the answer.",
        yes="The passages do not give the answer.",
    ),
}


class Wanted(Record):
    """What a job keeps with its run."""

    questions: int
    edits: dict[int, dict[str, str | bool | None]] = {}  # People's, by row and field.


@dataclass
class QuestionSet:
    wanted: int
    samples: list[Sample] = field(default_factory=list)  # As edited, with their drafts' numbers.
    unticked: set[int] = field(default_factory=set)
    dropped: list[tuple[Sample, str, str]] = field(default_factory=list)  # With reason and detail.

    @property
    def kept(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.row not in self.unticked]

    @property
    def count(self) -> str:
        """Say how many are kept. A retry can add to a set that was already full."""
        if len(self.kept) > self.wanted:
            return f"{len(self.kept):,} questions ({self.wanted:,} asked for)"
        return f"{len(self.kept):,} of {counted(self.wanted, 'question')}"

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(reason for _, reason, _ in self.dropped).most_common())

    @property
    def unchecked(self) -> int:
        return sum(sample.extra[ORIGIN].startswith(UNCHECKED) for sample in self.kept)

    def as_dataset(self) -> list[Sample]:
        for number, sample in enumerate(self.samples, 1):
            if not sample.query and sample.row not in self.unticked:
                raise UserError(f"Row {number} has no question. Write one, or untick the row.")
        if not self.kept:
            raise UserError("No question is ticked. Tick at least one.")
        return [sample.replace(row=number) for number, sample in enumerate(self.kept, 1)]


def collect(store: Store, run: Run) -> QuestionSet:
    """Sort a job's questions into kept and dropped. Unchecked ones are kept and marked so."""
    wanted = Wanted(**run.job)
    found = QuestionSet(wanted.questions)
    earlier = _DuplicateFinder()
    # Edited questions go first, so that a retried one never displaces them as their duplicate.
    for row in sorted(store.results.each_row(run), key=lambda x: x.sample.row not in wanted.edits):
        if row.output is None:
            continue
        edits = wanted.edits.get(row.sample.row, {})
        origin = MODEL_WRITTEN if len(row.scores) == len(run.checks) else UNCHECKED
        sample = _edited(row.sample, edits, origin)
        # The checks are of the model's wording, so they never drop what a person has rewritten.
        is_rewritten = (sample.query, sample.reference) != (row.sample.query, row.sample.reference)
        if not is_rewritten and (fault := _drop_reason(row, earlier)):
            found.dropped.append((sample, *fault))
            continue
        earlier.add(row.sample)
        found.samples.append(sample)
        if not edits.get("keep", True):
            found.unticked.add(sample.row)
    found.samples.sort(key=lambda sample: sample.row)
    return found


def _edited(sample: Sample, edits: Mapping[str, Any], origin: str) -> Sample:
    texts = {name: (text or "").strip() or None for name, text in edits.items() if name != "keep"}
    edited = sample.replace(**texts)
    origin += "" if edited == sample else ", edited"
    return edited.replace(query=edited.query or "", extra={ORIGIN: origin})


def answerer(store: Store, system: System, policy: CallPolicy) -> Writer:
    assert system.connection
    return Writer(chat_model(store, system.connection, policy))


def grow(store: Store, run: Run) -> bool:
    """After a whole pass, take a new draft for each question that is lacking, while they last."""
    found = collect(store, run)
    planned = store.datasets.get(run.dataset_id).size
    size = min(planned, run.size + max(0, found.wanted - len(found.samples)))
    store.runs.resize(run.id, size)
    return size > run.size


def _drop_reason(row: Row, earlier: "_DuplicateFinder") -> tuple[str, str] | None:
    if row.output and row.output.status == "failed":
        return NOT_WRITTEN, row.output.reason
    for reason, metric in CHECKS.items():
        if (score := row.scores.get(metric.name)) and score.value == 0:
            return reason, score.rationale
    if failed := next((score for score in row.scores.values() if score.status == "failed"), None):
        return NOT_CHECKED, failed.rationale
    duplicate = earlier.duplicate_of(row.sample)
    return (DUPLICATE, duplicate.query) if duplicate else None


class _DuplicateFinder:
    """A duplicate has the same words, or a similar question and answer from the same passage."""

    def __init__(self) -> None:
        self._by_words: dict[tuple[str, ...], Sample] = {}
        self._by_passage: dict[str, list[tuple[Sample, set[str], set[str]]]] = defaultdict(list)

    def add(self, sample: Sample) -> None:
        self._by_words[tuple(tokens(sample.query))] = sample
        for passage in sample.reference_contexts or []:
            self._by_passage[passage.text].append((sample, *_words(sample)))

    def duplicate_of(self, sample: Sample) -> Sample | None:
        question, reference = _words(sample)
        alike = (
            other
            for passage in sample.reference_contexts or []
            for other, its_question, its_reference in self._by_passage[passage.text]
            if _alike(question, its_question) and _alike(reference, its_reference)
        )
        return self._by_words.get(tuple(tokens(sample.query))) or next(alike, None)


def _words(sample: Sample) -> tuple[set[str], set[str]]:
    return set(tokens(sample.query)), set(tokens(sample.reference or ""))


def _alike(these: set[str], those: set[str]) -> bool:
    return len(these & those) >= ALIKE * len(these | those)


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
        return Jobs(self._workspace).about("generation")

    def estimate(self, library: Library, count: int, judge: Judge) -> Estimate:
        """Estimate a job that drops nothing. The upper ends allow for using every draft."""
        connection = current(self._store, connection_of(judge))
        drafts = self._drafts(library, count)[:count]
        written = [x.replace(query=USUAL_QUESTION, reference=USUAL_REFERENCE) for x in drafts]
        prompts = [*map(writer.prompt, drafts), *scoring.prompts(_checks(judge), written)]
        found = Estimate()
        add_calls(self._store, found, connection, prompts)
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
        system = System(name=judge.name, kind="writer", generator=generator)
        job = Job(
            name=name,
            purpose="generation",
            about=[],
            samples=self._drafts(library, count),
            checks=checks,
            system=system,
            size=count,
            kept=Wanted(questions=count).model_dump(),
        )
        return Jobs(self._workspace).start(job, budget, origin)

    def questions(self, job: Run) -> QuestionSet:
        return collect(self._store, job)

    @needs("editor")
    def edit(self, job: Run, edits: Mapping[int, Mapping[str, Any]]) -> Run:
        """Save edits with the job, cell by cell, so that two people can review it at once."""

        def merged(now: Run) -> Run:
            wanted = Wanted(**now.job)
            rows = {n: {**wanted.edits.get(n, {}), **cells} for n, cells in edits.items() if cells}
            return now.replace(
                job=wanted.replace(edits=wanted.edits | rows).model_dump(mode="json")
            )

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


def _checks(judge: Judge) -> list[Check]:
    return [Check(metric=metric, judge=judge) for metric in CHECKS.values()]
