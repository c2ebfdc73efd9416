"""A run's headline: how many rows have a problem, by cause, and how well the system declines."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from ragjudge_core.records import TOLERANCE, Row, Run
from ragjudge_core.results.causes import RETRIEVED, RIGHT, Cause, Finding, is_about_retrieval
from ragjudge_core.results.wording import counted
from ragjudge_core.store import Store

QUICK_ROWS = 5000  # A larger run takes seconds to diagnose, so pages do it only when asked.
# Each cause has a title, and a sentence on what the scores show.
CAUSES: dict[Cause, tuple[str, str]] = {
    "missed": ("Retrieval missed it", "No passage was found to hold the answer."),
    "unused": ("It was retrieved but not used", "The passages held the answer, yet it is wrong."),
    "invented": (
        "The answer says what the passages do not",
        "One wrong or invented sentence is enough, even if the row's score passes.",
    ),
    "refused": ("It declined what it should have answered", "There was an answer to give."),
    "answered": (
        "It answered what it should have declined",
        "The right reply was to decline, or to ask back.",
    ),
    "reference": (
        "The passages and the reference disagree",
        "The answer follows relevant passages, so they or the reference may be out of date.",
    ),
    "wrong": ("The answer is wrong", "The scores do not show why."),
    "rule": ("The answer breaks a rubric or rule", ""),
    "passages": ("The passages fall short", ""),
}
GAP = ("A gap in the knowledge base", "It was right to decline, since no passage holds the answer.")


class Bucket(NamedTuple):
    cause: Cause | Literal["gap"]
    title: str
    note: str
    positions: list[int]  # The worst first.


class Diagnosis:
    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run = store, run
        self._metrics = [check.metric for check in run.checks]
        self._supplied = store.datasets.get(run.dataset_id).supplied
        self.cause_at: dict[int, Cause] = {}
        self.gaps: list[int] = []
        self.unjudged: list[int] = []
        self.not_used: set[int] = set()  # These were wrong or declined, with the answer at hand.
        self.wrong_answers: set[int] = set()  # These gave a wrong or unsupported answer.
        # The number of rows by whether they should be declined, and whether they were mishandled.
        self._declining: Counter[tuple[bool, bool]] = Counter()
        self._marks_missed: dict[Cause, Counter[str]] = defaultdict(Counter)
        self._shortfalls: dict[int, float] = {}
        for row in self._doubtful_rows():
            self._count(row, Finding(self._metrics, row))

    @property
    def problems(self) -> int:
        return len(self.cause_at)

    @cached_property
    def worst_first(self) -> list[int]:
        """List the rows that have a problem, by how far they are from their pass marks."""
        return sorted(self.cause_at, key=lambda at: -self._shortfalls[at])

    @cached_property
    def not_found(self) -> set[int]:
        """Give the rows that were wrong or declined, with no passage that holds the answer."""
        return {*self.gaps, *(at for at, cause in self.cause_at.items() if cause == "missed")}

    @cached_property
    def buckets(self) -> list[Bucket]:
        """Group the rows that have a problem by cause, the commonest first."""
        positions = defaultdict(list)
        for at in self.worst_first:
            positions[self.cause_at[at]].append(at)
        found = [Bucket(x, CAUSES[x][0], self._note(x), its) for x, its in positions.items()]
        return sorted(found, key=lambda bucket: -len(bucket.positions))

    @property
    def groups(self) -> list[Bucket]:
        """List the buckets and then the gaps, which need work although they are no problem."""
        return [*self.buckets, Bucket("gap", *GAP, self.gaps)] if self.gaps else self.buckets

    @property
    def headline(self) -> str:
        judged = self._run.size - len(self.unjudged)
        if not judged:
            return "No row could be called good or bad, since no answer has a score."
        rows = counted(judged, "judged row" if self.unjudged else "row")
        sentences = [f"No problem was found in {rows}."]
        if self.problems:
            top = self.buckets[0]
            sentences = [
                f"{self.problems:,} of {rows} {'has' if self.problems == 1 else 'have'} a problem.",
                f"Most often, {top.title.lower()} ({counted(len(top.positions), 'row')}).",
            ]
        if self.unjudged:
            sentences.append(f"{counted(len(self.unjudged), 'row')} could not be judged.")
        return " ".join(sentences)

    @property
    def declining(self) -> list[str]:
        """Say how well the system chose between answering and declining."""
        sentences = []
        for should, did, instead in (
            (False, "declined", "answered"),
            (True, "answered", "declined"),
        ):
            if total := self._should(should):
                sentences.append(
                    f"It {did} {self._declining[should, True]:,} of {counted(total, 'question')} "
                    f"that it should have {instead}."
                )
        if self.gaps:
            sentences.append(
                f"It declined {counted(len(self.gaps), 'question')} that its passages do not "
                "answer. These are gaps in the knowledge base, and are not counted as problems."
            )
        return sentences

    def as_json(self) -> dict[str, Any]:
        declining = {
            "should_answer": self._should(False),
            "wrongly_declined": self._declining[False, True],
            "should_decline": self._should(True),
            "wrongly_answered": self._declining[True, True],
        }
        return {
            "problems": self.problems,
            "causes": {bucket.cause: len(bucket.positions) for bucket in self.buckets},
            "gaps": len(self.gaps),
            "unjudged": len(self.unjudged),
            "declining": declining if self._declining else None,
        }

    def _should(self, decline: bool) -> int:
        return self._declining[decline, False] + self._declining[decline, True]

    def _count(self, row: Row, found: Finding) -> None:
        if found.cause:
            self.cause_at[row.position] = found.cause
            self._shortfalls[row.position] = found.shortfall
            if found.ignored_the_answer:
                self.not_used.add(row.position)
            if found.is_wrong_answer:
                self.wrong_answers.add(row.position)
            missed = found.broken_rules if found.cause == "rule" else found.failed_metrics
            self._marks_missed[found.cause].update(metric.title for metric in missed)
        elif not found.is_judged:
            self.unjudged.append(row.position)
            return
        elif found.is_gap:
            self.gaps.append(row.position)
        if (should := row.sample.should_decline) is not None and row.sample.answer is not None:
            self._declining[should, found.cause == "answered" if should else found.declined] += 1

    def _doubtful_rows(self) -> Iterator[Row]:
        """Read only the rows that the numbers alone cannot clear, to keep large runs quick."""
        run, results = self._run, self._store.results
        deciding = [x for x in self._metrics if x.can_pass and not is_about_retrieval(x)]
        names = {metric.name for metric in deciding}
        # A refusal can match its reference, and must still be counted.
        hides_refusals = "contexts" in self._supplied and "groundedness" not in names
        counts_declining = "column:should_decline" in self._supplied
        can_clear = names & {"correctness", "exact_match"} and not (
            hides_refusals or counts_declining
        )
        clear = set(range(run.size) if can_clear else ())
        for metric in deciding if clear else []:
            best = int(metric.higher_is_better or metric.scale != "numeric")
            values = enumerate(results.values(run, metric))
            clear &= {at for at, (x, _) in values if x is not None and abs(x - best) < TOLERANCE}
        return results.each_row(run, [at for at in range(run.size) if at not in clear])

    def _note(self, cause: Cause) -> str:
        if cause in ("rule", "passages"):
            counts = ", ".join(f"{x} ({n:,})" for x, n in self._marks_missed[cause].most_common())
            return f"They miss the pass mark on {counts}."
        names = {metric.name for metric in self._metrics}
        has_passages = "contexts" in self._supplied or self._run.system
        if cause == "wrong" and "correctness" not in names and names & {*RIGHT}:
            return "Only the wording was compared. Add Correctness, to compare the meaning."
        if (
            cause == "wrong"
            and has_passages
            and "reference" in self._supplied
            and not names & {*RETRIEVED}
        ):
            return "Add Context coverage, to tell a fault in retrieval from one in the answer."
        return CAUSES[cause][1]


def is_quick(run: Run) -> bool:
    return run.status == "completed" and run.size <= QUICK_ROWS


def diagnose(store: Store, run: Run) -> Diagnosis:
    """A page asks again at every click, so the last few are kept until their runs change."""
    return _kept(store, run.model_dump_json())


@lru_cache(maxsize=8)
def _kept(store: Store, run: str) -> Diagnosis:
    return Diagnosis(store, Run.model_validate_json(run))
