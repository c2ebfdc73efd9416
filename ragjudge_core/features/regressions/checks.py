"""Checking a regression set: giving its cases new answers, and saying how each now stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.datasets.personal_data import details_in
from ragjudge_core.errors import UserError
from ragjudge_core.features.gate.broken_rows import RowState, is_unanswered, state_of
from ragjudge_core.features.regressions.editing import REASON
from ragjudge_core.records import Dataset, Run, Sample
from ragjudge_core.records.base import with_texts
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
UNCLEAR = (
    "These have none, since the same words stand for several cases or have several answers: {}. "
    "Give each answer its case's id, its earlier turns, or its time."
)
CHANGED = "What counts as right was changed after the latest check."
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
    unclear: list[Sample]  # The file does not say which of its answers is theirs.

    @property
    def sentence(self) -> str:
        count, left = len(self.samples), len(self.unanswered) + len(self.unclear)
        said = [f"{count - left:,} of {counted(count, 'question')} have a new answer."]
        if self.unanswered:
            said.append(f"These have none: {_named(self.unanswered)}.")
        if self.unclear:
            said.append(UNCLEAR.format(_named(self.unclear)))
        return " ".join(said)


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
        cases = [(question_key(x), x) for x in self._workspace.datasets.each_sample(dataset)]
        bad_answers = {key: x.answer for key, x in cases if REASON in x.extra}
        history: dict[tuple[str, str], list[RowState]] = defaultdict(list)
        latest: dict[str, dict[str, int]] = defaultdict(dict)
        for run in runs:
            keys = self._store.datasets.keys(run.dataset_id)
            for row in self._store.results.each_row(run):
                state, key = state_of(row, Finding(run.checks, row)), keys.question[row.position]
                # People can fault an answer that the judge passes, and then it is not fixed.
                if row.sample.answer and row.sample.answer == bad_answers.get(key):
                    state = RowState("fails", "It is the same answer that was kept as bad.")
                expected = _expected(row.sample)
                history[key, expected].append(state)
                if run is runs[0]:
                    latest[key].setdefault(expected, row.position)

        def standing(key: str, expected: str) -> Standing:
            if (position := latest[key].get(expected)) is None:
                return Standing("Not checked yet", CHANGED if latest[key] else "")
            return _standing(history[key, expected], key in bad_answers)._replace(position=position)

        return [standing(key, _expected(case)) for key, case in cases]

    def answered(self, cases: Iterable[Sample], answers: Iterable[Sample]) -> Answered:
        """Give each case the answer to its question, unless that would be a guess."""
        cases, masker = list(cases), Masker()
        keys = [(question_key(x), question_key(x.replace(history=[]))) for x in cases]
        found: dict[str, list[Sample]] = {key: [] for key in chain.from_iterable(keys)}
        for answer in answers:
            for key in {question_key(x) for x in (answer, masker.sample(answer))} & found.keys():
                found[key].append(answer)

        # A follow-up that is not there with its earlier turns may be there by its own words.
        rivals = defaultdict(list)
        for at, (whole, bare) in enumerate(keys):
            rivals[whole if found[whole] else bare].append(at)
        given: dict[int, Sample] = {}
        for key, places in rivals.items():
            alike = {at: cases[at] for at in places if keys[at][0] == key or not places[1:]}
            given |= _share_out(found[key], {at: cases[at] for at in places}, alike)

        result = Answered([_joined(case, given.get(at)) for at, case in enumerate(cases)], [], [])
        for at, sample in enumerate(result.samples):
            if at not in given and any(found[key] for key in keys[at]):
                result.unclear.append(sample)
            elif is_unanswered(sample):
                result.unanswered.append(sample)
        if len(result.unanswered) == len(cases):
            raise UserError(
                "That file answers none of these questions. They are matched by their words, in "
                "any letter case."
            )
        if not given:
            raise UserError(result.sentence)
        return result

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


def _share_out(
    answers: list[Sample], cases: dict[int, Sample], alike: dict[int, Sample]
) -> dict[int, Sample]:
    """Share answers among cases with the same words. Those `alike` ask the very same thing."""
    by_id = defaultdict(list)
    for answer in answers:
        by_id[answer.id].append(answer)
    own = {at: _latest(by_id.pop(x.id)) for at, x in cases.items() if x.id and x.id in by_id}
    waiting, others = [at for at in alike if at not in own], [x for x in answers if x.id in by_id]
    if len(waiting) == len(others):
        own |= zip(waiting, others, strict=True)
    else:
        own |= dict.fromkeys(waiting, _latest(others))
    return {at: answer for at, answer in own.items() if answer}


def _latest(answers: list[Sample]) -> Sample | None:
    """Choose among answers to one question. A file's order says nothing of which is new."""
    answers = [x for x in answers if not is_unanswered(x)] or answers
    if answers and all(x.time for x in answers):
        newest = max(x.time for x in answers if x.time)
        answers = [x for x in answers if x.time == newest]
    return answers[0] if len({x.answer for x in answers}) == 1 else None


def _joined(case: Sample, new: Sample | None) -> Sample:
    if new and (placeholders := PLACEHOLDER.findall(case.query)):
        # With its details back, the case is masked with the answer, and so by the same numbers.
        details = (new.query[x.start : x.end] for x in sorted(details_in(new.query, "query")))
        known = dict(zip(placeholders, details, strict=False))
        texts = with_texts(
            case.model_dump(include={"history", "reference", "other_references"}),
            lambda text, _: PLACEHOLDER.sub(lambda found: known.get(found[0], found[0]), text),
        )
        case = Sample.model_validate(dict(case) | texts | {"query": new.query})
    return case.replace(**{x: new and getattr(new, x) for x in ANSWER_FIELDS})


def _expected(case: Sample) -> str:
    """Say what counts as right, in a form that masking does not change."""
    asked = Sample(row=0, query="\n".join([str(case.should_decline), *case.references]))
    return question_key(Masker().sample(asked))


def _named(cases: list[Sample]) -> str:
    counts = Counter(f"“{case.query[:80]}”" for case in cases)
    names = [name if n == 1 else f"{name} ({n:,} cases)" for name, n in counts.items()]
    more = [f"and {len(names) - MAX_NAMED:,} more"] if names[MAX_NAMED:] else []
    return "; ".join(names[:MAX_NAMED] + more)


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
