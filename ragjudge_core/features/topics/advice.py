"""What to write and what to fix, topic by topic. See docs/reference/what-to-fix.md."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ragjudge_core.features.downloads.spreadsheets import Cell, Sheet, xlsx_bytes
from ragjudge_core.features.topics import documents
from ragjudge_core.features.topics.store import Topic
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Outcome, Row, Run
from ragjudge_core.results.diagnosis import TITLES
from ragjudge_core.results.wording import counted, share
from ragjudge_core.workspace import Workspace

Kind = Literal["not_found", "not_used", "document"]

MIN_ROWS = 3  # Nothing is ranked on fewer.
EXAMPLES = 3
MAX_SHOWN = 5  # A page or a report shows this many of a kind, and the sheet has them all.
MAX_QUESTION = 200
KINDS: dict[Kind, tuple[str, str]] = {
    "not_found": (
        "Write or index a page",
        "No retrieved passage was found to hold the answer. The page may be missing, or search "
        "may not find it.",
    ),
    "not_used": (
        "The answer was there, and was not used",
        "A retrieved passage appears to hold the answer, so look at the prompt or the model.",
    ),
    "document": (
        "Check these documents",
        "They keep turning up behind wrong or unsupported answers. That does not prove them "
        "at fault.",
    ),
}
GAPS = "A gap is a question that was rightly declined, since no passage holds the answer."
WHOLE_RUN = "All questions"
NOTHING = (
    f"Nothing to write stands out. A topic or a document is listed once {MIN_ROWS} rows point to "
    "it."
)


class Item(NamedTuple):
    """One thing to act on: a topic or a document, with the rows that point to it."""

    kind: Kind
    name: str
    positions: list[int]  # The worst first.
    out_of: int
    examples: list[Row]
    topic: Topic | None = None

    @property
    def is_new(self) -> bool:
        return bool(self.topic and self.topic.is_new)

    @property
    def evidence(self) -> str:
        count = f"{len(self.positions):,}"
        if self.kind == "document":
            return f"{count} of the {self.out_of:,} rows that retrieved it are wrong or unsupported"
        return f"{count} of {counted(self.out_of, 'question')}"


class Section(NamedTuple):
    title: str
    meaning: str
    items: list[Item]
    more: int  # Left for the sheet.


class Standing(NamedTuple):
    """A standing says how one topic's questions were served."""

    topic: Topic
    judged: int
    causes: Counter[Outcome]  # The number of gaps too.

    @property
    def gaps(self) -> int:
        return self.causes["gap"]

    @property
    def problems(self) -> int:
        return self.causes.total() - self.gaps

    @property
    def problem_share(self) -> float | None:
        return self.problems / self.judged if self.judged else None

    @property
    def problem_text(self) -> str:
        if self.problem_share is None:
            return "Not judged"
        of = f" of {self.judged:,} judged" if self.judged < len(self.topic.positions) else ""
        return f"{share(self.problem_share)} ({self.problems:,}{of})"

    @property
    def is_ranked(self) -> bool:
        return self.causes.total() >= MIN_ROWS and not self.topic.is_other

    @property
    def cause(self) -> Outcome | None:
        """Give the commonest cause, unless it rests on a row or two."""
        cause, count = max(sorted(self.causes.items()), key=lambda x: x[1], default=(None, 0))
        return cause if count >= MIN_ROWS else None

    @property
    def cause_title(self) -> str:
        return TITLES[self.cause] if self.cause else "Too few to tell" * bool(self.causes)

    @property
    def cells(self) -> dict[str, str | int]:
        """Give the topic's line in a table, by heading."""
        return {
            "Topic": f"{self.topic.name} (new)" if self.topic.is_new else self.topic.name,
            "Questions": len(self.topic.positions),
            "With a problem": self.problem_text,
            "Gaps": self.gaps,
            "Main cause": self.cause_title,
        }


class Advice:
    """A run that is not grouped counts as one topic."""

    def __init__(self, workspace: Workspace, run: Run) -> None:
        self._store, self._run = workspace.store, run
        self._diagnosis = workspace.results.diagnosis(run)
        topics = Topics(workspace).of(run)
        self.is_grouped = topics is not None
        self._topics = topics or [Topic(id="", name=WHOLE_RUN, positions=list(range(run.size)))]
        self._unjudged = set(self._diagnosis.rows("unjudged"))

    @cached_property
    def standings(self) -> list[Standing]:
        """List the topics, first those with the most problems and gaps, and then by size."""
        groups = (group.cause for group in self._diagnosis.groups)
        cause_at = {at: cause for cause in groups for at in self._diagnosis.rows(cause)}
        found = [
            Standing(
                topic,
                len(topic.positions) - len(self._unjudged.intersection(topic.positions)),
                Counter(cause_at[at] for at in topic.positions if at in cause_at),
            )
            for topic in self._topics
        ]
        return sorted(found, key=lambda each: -each.causes.total() * each.is_ranked)

    @cached_property
    def items(self) -> dict[Kind, list[Item]]:
        """Rank the items of each kind by the number of rows that they would mend."""
        found: dict[Kind, Iterator[Item]] = {
            "not_found": self._by_topic("not_found", set(self._diagnosis.not_found)),
            "not_used": self._by_topic("not_used", set(self._diagnosis.not_used)),
            "document": self._by_document(),
        }
        return {
            kind: sorted(its, key=lambda item: (-len(item.positions), item.out_of))
            for kind, its in found.items()
        }

    @property
    def sections(self) -> list[Section]:
        return [
            Section(*KINDS[kind], its[:MAX_SHOWN], len(its[MAX_SHOWN:]))
            for kind, its in self.items.items()
            if its
        ]

    def as_json(self) -> list[dict[str, Any]]:
        samples = (row.sample for row in self._store.results.each_row(self._run))
        named = [(sample.id or str(sample.row), sample.row) for sample in samples]
        return [
            {
                "id": each.topic.id or None,
                "name": each.topic.name,
                "new": each.topic.is_new,
                "questions": len(each.topic.positions),
                "judged": each.judged,
                "problems": each.problems,
                "gaps": each.gaps,
                "cause": each.cause,
                "ids": [named[at][0] for at in each.topic.positions],
                "rows": [named[at][1] for at in each.topic.positions],
            }
            for each in self.standings
        ]

    def workbook(self) -> bytes:
        columns = {"What to do": 38, "Rank": 7, "Topic or document": 32, "New": 8, "Rows": 8}
        columns |= {"Out of": 8, **{f"Example {n + 1}": 50 for n in range(EXAMPLES)}}
        items: list[list[Cell]] = []
        for kind, its in self.items.items():
            for rank, item in enumerate(its, 1):
                figures = item.is_new, len(item.positions), item.out_of
                asked = (f"Row {row.sample.row}: {question_of(row)}" for row in item.examples)
                items.append([KINDS[kind][0], rank, item.name, *figures, *asked])
        headings = {"Topic": 32, "New": 8, "Questions": 11, "Judged": 9, "With a problem": 15}
        headings |= {"Share with a problem": 20, "Gaps": 8, "Main cause": 40}
        topics: list[list[Cell]] = []
        for x in self.standings:
            topic, part = x.topic, x.problem_share and round(x.problem_share, 3)
            counts = len(topic.positions), x.judged, x.problems
            topics.append([topic.name, topic.is_new, *counts, part, x.gaps, x.cause_title])
        return xlsx_bytes(
            Sheet("What to write", list(columns), list(columns.values()), items),
            Sheet("Topics", list(headings), list(headings.values()), topics),
        )

    @cached_property
    def _ranks(self) -> dict[int, int]:
        every = (*self._diagnosis.worst_first, *self._diagnosis.rows("gap"))
        return {at: rank for rank, at in enumerate(every)}

    def _by_topic(self, kind: Kind, rows: set[int]) -> Iterator[Item]:
        for topic in self._topics:
            if len(its := rows.intersection(topic.positions)) >= MIN_ROWS and not topic.is_other:
                yield self._item(kind, topic.name, its, len(topic.positions))._replace(topic=topic)

    def _by_document(self) -> Iterator[Item]:
        for each in documents.of(self._store, self._run):
            yield self._item("document", each.name, each.wrong, each.retrieved)

    def _item(self, kind: Kind, name: str, rows: set[int], out_of: int) -> Item:
        ordered = sorted(rows, key=self._ranks.__getitem__)
        # The examples are different questions, and those that can be read alone come first.
        some = self._store.results.rows(self._run, ordered[: 5 * EXAMPLES])
        different = {row.sample.query: row for row in reversed(some)}.values()
        examples = sorted(different, key=lambda row: (bool(row.sample.history), some.index(row)))
        return Item(kind, name, ordered, out_of, examples[:EXAMPLES])


def question_of(row: Row) -> str:
    question = " ".join(row.sample.query.split())
    return question if len(question) <= MAX_QUESTION else f"{question[:MAX_QUESTION]}…"
