"""Choosing and ordering the rows of a run, to read them one after another."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from ragjudge_core.errors import NotFound
from ragjudge_core.features.review.notes import Notes, Opinions
from ragjudge_core.features.topics import documents
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric, Record, Row, RowFilter, Run
from ragjudge_core.results import wording
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.diagnosis import CAUSES, GAP, Diagnosis, is_quick
from ragjudge_core.workspace import Feature

PROBLEMS: dict[str, str] = {
    "any": "Rows with a problem",
    **{cause: title for cause, (title, _) in CAUSES.items()},
    "gap": GAP[0],
    "unjudged": "Could not be judged",
    "none": "No problem found",
}
# Only the links of What to write ask for these.
TO_WRITE = {"not_found": "No passage holds the answer", "not_used": "The answer was not used"}
PEOPLE = {
    "unread": "Not yet read",
    "bad": "Marked bad",
    "good": "Marked good",
    "noted": "Has a note",
}
ORDERS = {"best": "Best first", "file": "File order"}
SHOWS = {
    "failing": "Not passing",
    "passing": "Passing",
    "not_applicable": "Not applicable",
    "failed": "Judge failed",
    "unanswered": "System failed",
}


class Selection(Record):
    """Which rows to read. Each field is a parameter of the reader's address."""

    search: str = ""
    problem: str | None = None
    people: str | None = None
    mode: str | None = None  # A failure mode's id.
    topic: str | None = None  # An id too.
    document: str | None = None
    column: str | None = None
    group: str | None = None
    metric: str | None = None  # `show`, `label` and `order` refer to it.
    show: str | None = None
    label: str | None = None
    order: str = "worst"

    @classmethod
    def of(cls, address: Mapping[str, str]) -> Self:
        """Read an address. A value that its field never takes is as good as none."""
        fixed = {"problem": PROBLEMS | TO_WRITE, "people": PEOPLE, "show": SHOWS, "order": ORDERS}
        given = {x: address[x].replace("\0", "") for x in cls.model_fields if x in address}
        return cls(**{x: value for x, value in given.items() if value in fixed.get(x, [value])})


class Reader(Feature):
    def positions(self, run: Run, metrics: Sequence[Metric], wanted: Selection) -> list[int]:
        """List the selected rows in order. Unless a metric is chosen, problems are worst."""
        metric = next((x for x in metrics if x.name == wanted.metric), metrics[0])
        own = wanted.model_dump(include={*RowFilter.model_fields} - {"search"}, exclude_none=True)
        found = self._store.results.find(run, RowFilter(**own | {"metric": metric}))
        for allowed in self._limits(run, metrics, wanted):
            found = [at for at in found if at in allowed]
        if (wanted.problem or is_quick(run)) and not wanted.metric and wanted.order != "file":
            worst = self._workspace.results.diagnosis(run, metrics).worst_first
            ranks = {at: rank for rank, at in enumerate(worst)}
            found.sort(key=lambda at: ranks.get(at, len(ranks)), reverse=wanted.order == "best")
        return found

    def problems(self, run: Run, metrics: Sequence[Metric], wanted: Selection) -> dict[str, str]:
        """Give the kinds of row to filter by: those that the run has, if that is quick to tell."""
        linked = {kind: title for kind, title in TO_WRITE.items() if kind == wanted.problem}
        if not is_quick(run):
            return PROBLEMS | linked
        diagnosis, every = self._workspace.results.diagnosis(run, metrics), set(range(run.size))
        there = {wanted.problem, *(x for x in PROBLEMS if _with_problem(diagnosis, x, every))}
        return {kind: title for kind, title in PROBLEMS.items() if kind in there} | linked

    def linked(self, run: Run, number: str, place: str | None = None) -> Row:
        """Find the row with this number in its file. `place` tells apart the turns of one line."""
        if place and (row := self._workspace.results.row(run, place)).sample.row == _whole(number):
            return row
        if (position := self._store.results.numbered(run, _whole(number))) is None:
            raise NotFound("This run has no such row. Check the link.")
        return self._workspace.results.at(run, [position])[0]

    def _limits(self, run: Run, metrics: Sequence[Metric], wanted: Selection) -> Iterator[set[int]]:
        """Give the rows that each filter allows."""
        notes, every = Notes(self._workspace), set(range(run.size))
        remarks = notes.of(run)
        if words := wanted.search.strip():
            in_rows = self._store.results.find(run, RowFilter(metric=metrics[0], search=words))
            folded = words.casefold()
            yield {*in_rows, *(at for at, x in remarks.items() if folded in x.text.casefold())}
        if wanted.problem:
            diagnosis = self._workspace.results.diagnosis(run, metrics)
            yield _with_problem(diagnosis, wanted.problem, every)
        if wanted.mode:
            names = {mode.name for mode in notes.modes() if mode.id == wanted.mode}
            yield {at for at, x in remarks.items() if names & x.modes.keys()}
        if wanted.topic:
            topics = Topics(self._workspace).of(run) or []
            yield {at for each in topics if each.id == wanted.topic for at in each.positions}
        if wanted.document:
            yield documents.retrieving(self._store, run).get(wanted.document, set())
        if wanted.people == "unread":
            yield every - remarks.keys()
        elif wanted.people == "noted":
            yield {at for at, x in remarks.items() if x.notes}
        elif wanted.people:
            said = Opinions(self._workspace).of(run)
            yield {at for at, good in said.items() if good == (wanted.people == "good")}


def problem_of(row: Row, metrics: Sequence[Metric]) -> str:
    """Give the row's key in PROBLEMS."""
    found = Finding(metrics, row)
    return found.cause or ("unjudged" if not found.is_judged else "gap" if found.is_gap else "none")


def brief(row: Row, metrics: Sequence[Metric], focus: Metric | None) -> str:
    """Give what a list says of a row: the score in focus, or else its problem."""
    if focus:
        return f"{focus.title}: {wording.outcome(row.scores.get(focus.name))}"
    return PROBLEMS[problem_of(row, metrics)]


def _with_problem(diagnosis: Diagnosis, problem: str, every: set[int]) -> set[int]:
    match problem:
        case "any":
            return set(diagnosis.cause_at)
        case "unjudged":
            return set(diagnosis.unjudged)
        case "not_found":
            return diagnosis.not_found
        case "not_used":
            return diagnosis.not_used
        case "none":
            return every - {*diagnosis.cause_at, *diagnosis.unjudged}
    return {at for group in diagnosis.groups if group.cause == problem for at in group.positions}


def _whole(number: str) -> int:
    return int(number) if number.isdecimal() and len(number) < 12 else -1
