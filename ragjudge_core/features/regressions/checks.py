"""Checking a regression set: giving its cases new answers, and saying how each now stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import UserError
from ragjudge_core.features.gate.broken_rows import RowState, is_unanswered, state_of
from ragjudge_core.features.regressions.editing import REASON
from ragjudge_core.records import Dataset, Run, Sample
from ragjudge_core.records.datasets import PLACEHOLDER
from ragjudge_core.records.systems import LOGGED_FIELDS, SYSTEM_FIELDS
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.wording import counted
from ragjudge_core.store.datasets import question_key
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH, needs

MAX_RUNS = 20  # A case that last passed longer ago than this counts as still failing.
MAX_NAMED = 10
ANSWER_FIELDS = (*SYSTEM_FIELDS, *LOGGED_FIELDS, "model")
STANDINGS = (
    "Broken again",
    "Still failing",
    "No new answer",
    "Could not be judged",
    "Not checked yet",
    "Fixed",
    "Passing",
)


class Standing(NamedTuple):
    title: str  # It is one of STANDINGS.
    reason: str = ""
    position: int | None = None  # Its row in the latest run.


class Answered(NamedTuple):
    samples: list[Sample]
    unanswered: list[Sample]

    @property
    def sentence(self) -> str:
        count, left = len(self.samples), self.unanswered
        said = f"{count - len(left):,} of {counted(count, 'question')} have a new answer."
        named = "; ".join(f"“{sample.query[:80]}”" for sample in left[:MAX_NAMED])
        more = f"; and {len(left) - MAX_NAMED:,} more" if left[MAX_NAMED:] else ""
        return f"{said} These have none: {named}{more}." if left else said


class Checks(Feature):
    def runs(self, dataset: Dataset) -> list[Run]:
        """List the runs that gave any version of this set new answers, the latest first."""
        related = {each.id: each for each in self._store.datasets.related(dataset.series)}
        runs = (run for run in self._workspace.runs.newest() if run.dataset_id in related)
        return [run for run in runs if run.system or related[run.dataset_id].answers_to]

    def checked_by(self, run: Run) -> Dataset | None:
        """Find the latest version of the dataset that this run gave new answers."""
        its = self._store.datasets.get(run.dataset_id)
        series = its.answers_to or (run.system and its.series)
        return next(iter(self._store.datasets.versions(series)), None) if series else None

    def standings(self, dataset: Dataset) -> list[Standing]:
        """Say how each case stands, by position."""
        runs = [run for run in self.runs(dataset) if run.status == "completed"][:MAX_RUNS]
        cases = list(self._workspace.datasets.each_sample(dataset))
        bad_answers = {question_key(x): x.answer for x in cases if REASON in x.extra}
        history: dict[str, list[RowState]] = defaultdict(list)
        latest: dict[str, int] = {}
        for run in runs:
            keys = self._store.datasets.keys(run.dataset_id)
            for row in self._store.results.each_row(run):
                state, key = state_of(row, Finding(run.checks, row)), keys.question[row.position]
                # People can fault an answer that the judge passes, and then it is not fixed.
                if row.sample.answer and row.sample.answer == bad_answers.get(key):
                    state = RowState("fails", "It is the same answer that was kept as bad.")
                history[key].append(state)
                if run is runs[0]:
                    latest.setdefault(key, row.position)
        return [
            _standing(history[key], key in bad_answers)._replace(position=latest[key])
            if key in latest
            else Standing("Not checked yet")
            for key in map(question_key, cases)
        ]

    def answered(self, cases: Iterable[Sample], answers: Iterable[Sample]) -> Answered:
        """Give each case the last answer to its question. Earlier turns count if they are given."""
        cases, masker = list(cases), Masker()
        keys = [(question_key(x), question_key(x.replace(history=[]))) for x in cases]
        wanted, found = Counter(chain.from_iterable(map(set, keys))), defaultdict(list)
        for answer in answers:
            for key in {question_key(x) for x in (answer, masker.sample(answer))} & wanted.keys():
                found[key].append(answer)
        samples = []
        for case, (whole, bare) in zip(cases, keys, strict=True):
            key = whole if found[whole] else bare
            samples.append(_joined(case, found[key], wanted[key]))
            wanted[key] -= 1
        unanswered = list(filter(is_unanswered, samples))
        if len(unanswered) == len(samples):
            raise UserError(
                "That file answers none of these questions. They are matched by their words, in "
                "any letter case."
            )
        return Answered(samples, unanswered)

    @needs("editor")
    def store(self, answered: Answered, of: Dataset, file_name: str) -> Dataset:
        name = f"{of.name[: MAX_NAME_LENGTH // 2]}, answered by {file_name}"[:MAX_NAME_LENGTH]
        rows = map(Masker(of.masking).sample, answered.samples) if of.masking else answered.samples
        added = self._workspace.datasets.add(name, rows)
        return self._store.datasets.describe(
            added.replace(answers_to=of.series, personal_data="masked" if of.masking else "kept")
        )


def tally(standings: list[Standing]) -> dict[str, int]:
    counts = Counter(each.title for each in standings)
    return {title: counts[title] for title in STANDINGS if counts[title]}


def _joined(case: Sample, answers: list[Sample], cases_left: int) -> Sample:
    """Take the last answer. Questions that differ only in masked details take theirs in order."""
    new = answers[-1] if answers else None
    if new and PLACEHOLDER.search(case.query):
        new = next((x for x in answers if x.id and x.id == case.id), answers[-cases_left:][0])
        case = case.replace(query=new.query)  # Its details then get the answer's placeholders.
    return case.replace(**{x: new and getattr(new, x) for x in ANSWER_FIELDS})


def ci_commands(run: Run) -> str:
    answers = "" if run.system else " --answers new_answers.jsonl"
    return (
        f"ragjudge run cases.jsonl{answers} --settings ragjudge-settings.json --out now.jsonl\n"
        "ragjudge compare baseline.jsonl now.jsonl --fail-on-broken-rows --junit rows.xml"
    )


def _standing(history: list[RowState], kept_as_bad: bool) -> Standing:
    now, earlier = history[0], {state.name for state in history[1:]}
    match now.name:
        case "unanswered":
            return Standing("No new answer", now.reason)
        case "unjudged":
            return Standing("Could not be judged", now.reason)
        case "declines" if kept_as_bad:
            return Standing("Broken again" if "passes" in earlier else "Still failing", now.reason)
        case "passes" | "declines":
            return Standing("Fixed" if kept_as_bad or "fails" in earlier else "Passing")
    has_passed = "passes" in earlier or not kept_as_bad
    return Standing("Broken again" if has_passed else "Still failing", now.reason)
