"""Choosing and ordering the rows of a run, to read them one after another."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from ragjudge_core.datasets.log_fields import parse_time
from ragjudge_core.errors import NotFound
from ragjudge_core.features.reader.conversations import Conversations
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.topics import documents
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric, Record, Row, RowFilter, Run
from ragjudge_core.results import wording
from ragjudge_core.results.diagnosis import TITLES, Diagnosis
from ragjudge_core.store import search
from ragjudge_core.workspace import Feature

PROBLEMS = {"any": "Rows with a problem"} | {str(kind): title for kind, title in TITLES.items()}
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
    tool: str | None = None
    during: str | None = None  # Two ISO times, with a slash between.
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
    def positions(self, run: Run, wanted: Selection) -> list[int]:
        """List the selected rows in order. Unless a metric is chosen, problems are worst."""
        metric = next((x for x in run.metrics if x.name == wanted.metric), run.metrics[0])
        own = wanted.model_dump(include={*RowFilter.model_fields}, exclude_none=True)
        found = self._store.results.find(run, RowFilter(**own | {"metric": metric}))
        for allowed in self._limits(run, wanted):
            found = [at for at in found if at in allowed]
        if not wanted.metric and wanted.order != "file":
            worst = self._workspace.results.diagnosis(run).worst_first
            ranks = {at: rank for rank, at in enumerate(worst)}
            found.sort(key=lambda at: ranks.get(at, len(ranks)), reverse=wanted.order == "best")
        return found

    def problems(self, run: Run, wanted: Selection) -> dict[str, str]:
        """Give the kinds of row to filter by, which are those that the run has."""
        diagnosis = self._workspace.results.diagnosis(run)
        there = {wanted.problem, *+diagnosis.outcomes, "any" if diagnosis.problems else None}
        return {kind: title for kind, title in (PROBLEMS | TO_WRITE).items() if kind in there}

    def unread(self, run: Run) -> int:
        """Count the rows with a problem that no one has marked or written about."""
        worst = self._workspace.results.diagnosis(run).worst_first
        return len(set(worst) - self._read(run, Notes(self._workspace).of(run)))

    def linked(self, run: Run, number: str, place: str | None = None) -> Row:
        """Find the row with this number in its file. `place` tells apart the turns of one line."""
        if place and (row := self._workspace.results.row(run, place)).sample.row == _whole(number):
            return row
        if (position := self._store.results.numbered(run, _whole(number))) is None:
            raise NotFound("This run has no such row. Check the link.")
        return self._workspace.results.at(run, [position])[0]

    def _limits(self, run: Run, wanted: Selection) -> Iterator[set[int]]:
        """Give the rows that each filter allows."""
        notes = Notes(self._workspace)
        remarks = notes.of(run)
        if words := wanted.search.strip():
            in_rows = search.in_run(self._store.engine, run, words)
            folded = words.casefold()
            yield {*in_rows, *(at for at, x in remarks.items() if folded in x.text.casefold())}
        if wanted.problem:
            yield set(_with_problem(self._workspace.results.diagnosis(run), wanted.problem))
        if wanted.mode:
            names = {mode.name for mode in notes.modes() if mode.id == wanted.mode}
            yield {at for at, x in remarks.items() if names & x.modes.keys()}
        if wanted.topic:
            topics = Topics(self._workspace).of(run) or []
            yield {at for each in topics if each.id == wanted.topic for at in each.positions}
        if wanted.document:
            yield documents.retrieving(self._store, run).get(wanted.document, set())
        if wanted.during:
            start, _, end = map(parse_time, wanted.during.partition("/"))
            times = (parse_time(x or "") for x in self._store.datasets.times(run.dataset_id))
            yield {at for at, x in enumerate(times) if start and end and x and start <= x < end}
        if wanted.tool:
            tools = Conversations(self._workspace).tools(run)
            yield {at for each in tools if each.name == wanted.tool for at in each.rows}
        if wanted.people == "unread":
            yield set(range(run.size)) - self._read(run, remarks)
        elif wanted.people == "noted":
            yield {at for at, x in remarks.items() if x.notes}
        elif wanted.people:
            said = self._store.verdicts.column(run.id, "opinion")
            yield {at for at, opinion in said.items() if opinion == wanted.people}

    def _read(self, run: Run, remarks: Iterable[int]) -> set[int]:
        """An answer that was marked in an earlier run has been read. One with a thumb has not."""
        return {*remarks, *self._store.verdicts.column(run.id, "marked_in")}


def brief(row: Row, focus: Metric | None) -> str:
    """Give what a list says of a row: the score in focus, or else its problem."""
    if focus:
        return f"{focus.title}: {wording.outcome(row.scores.get(focus.name))}"
    return TITLES[row.outcome]


def _with_problem(diagnosis: Diagnosis, problem: str) -> list[int]:
    match problem:
        case "any":
            return diagnosis.worst_first
        case "not_found":
            return diagnosis.not_found
        case "not_used":
            return diagnosis.not_used
        case "none":
            return diagnosis.rows("none", "gap")
    return diagnosis.rows(*(outcome for outcome in TITLES if outcome == problem))


def _whole(number: str) -> int:
    return int(number) if number.isdecimal() and len(number) < 12 else -1
