"""A run's headline: how many rows have a problem, by cause, and how well the system declines."""

from collections import Counter
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from ragjudge_core.records import Cause, Dataset, Outcome, Run
from ragjudge_core.results.wording import counted
from ragjudge_core.store import Store

# Each cause has a title, and a sentence on what the scores show.
CAUSES: dict[Cause, tuple[str, str]] = {
    "objected": (
        "The customer objected",
        "Their next message objects, corrects the assistant or asks for a person.",
    ),
    "tools": ("Its tool calls were wrong", "A call is missing, differs, or was not called for."),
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
    "rule": ("The answer breaks a rubric or rule", "It misses that metric's pass mark."),
    "passages": ("The passages fall short", "They miss the pass mark of a rubric."),
    "marked": ("People marked it bad", "The judge found no fault."),
}
GAP = ("A gap in the knowledge base", "It was right to decline, since no passage holds the answer.")

TITLES: dict[Outcome, str] = {
    **{cause: title for cause, (title, _) in CAUSES.items()},
    "gap": GAP[0],
    "unjudged": "Could not be judged",
    "none": "No problem found",
}
FEW_UNJUDGED = 0.1  # With a larger share of rows unjudged, the headline leads with that.


class Bucket(NamedTuple):
    cause: Cause | Literal["gap"]
    title: str
    note: str
    rows: int


class Diagnosis:
    """A run's stored verdicts, counted. The lists of rows are fetched only when asked for."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run = store, run
        self.counts = store.verdicts.counts(run.id)
        self.outcomes: Counter[Outcome] = Counter()
        for count in self.counts:
            self.outcomes[count.outcome] += count.rows
        self.problems = sum(self.outcomes[cause] for cause in CAUSES)
        self.judged = self.outcomes.total() - self.outcomes["unjudged"]
        self.judge_problems = sum(count.rows for count in self.counts if count.judged in CAUSES)
        self.multilingual = sum(count.rows for count in self.counts if count.multilingual)
        self._listed: dict[object, list[int]] = {}

    def rows(self, *outcomes: Outcome, **values: bool) -> list[int]:
        """List the rows with these outcomes, the worst first."""
        if (key := (outcomes, *values.items())) not in self._listed:
            self._listed[key] = self._store.verdicts.worst_first(self._run.id, outcomes, **values)
        return self._listed[key]

    @property
    def worst_first(self) -> list[int]:
        return self.rows(*CAUSES)

    @property
    def not_found(self) -> list[int]:
        """List the rows that were wrong or declined, with no passage that holds the answer."""
        return self.rows("missed", "gap")

    @property
    def not_used(self) -> list[int]:
        """List the rows that were wrong or declined, with the answer at hand."""
        return self.rows("unused", "refused", held=True)

    @property
    def wrong_answers(self) -> list[int]:
        return self.rows(
            *(x for x in CAUSES if x not in ("answered", "rule", "tools")), declined=False
        )

    @cached_property
    def buckets(self) -> list[Bucket]:
        """Count the rows that have a problem by cause, the commonest first."""
        found = [Bucket(x, CAUSES[x][0], self._note(x), self.outcomes[x]) for x in CAUSES]
        return sorted((each for each in found if each.rows), key=lambda bucket: -bucket.rows)

    @property
    def groups(self) -> list[Bucket]:
        """List the buckets and then the gaps, which need work although they are no problem."""
        gaps = self.outcomes["gap"]
        return [*self.buckets, Bucket("gap", *GAP, gaps)] if gaps else self.buckets

    @property
    def headline(self) -> str:
        unjudged, size = self.outcomes["unjudged"], self._run.size
        waiting = size - self.outcomes.total()
        left = [f"{counted(waiting, 'row')} not scored yet."] if waiting else []
        if not self.judged:
            why = "the judge failed" if self._run.failed else "no answer has a score"
            said = [f"No row could be called good or bad, since {why}."] * bool(unjudged)
            return " ".join(said + left)
        rows = counted(self.judged, "judged row" if unjudged or waiting else "row")
        sentences = [f"No problem was found in {rows}."]
        if self.problems:
            top = self.buckets[0]
            sentences = [
                f"{self.problems:,} of {rows} {'has' if self.problems == 1 else 'have'} a problem.",
                f"Most often, {top.title.lower()} ({counted(top.rows, 'row')}).",
            ]
        if unjudged > FEW_UNJUDGED * size:
            lead = f"{unjudged:,} of {size:,} rows could not be judged, so problems may be hidden."
            sentences.insert(0, lead)
        elif unjudged:
            sentences.append(f"{counted(unjudged, 'row')} could not be judged.")
        return " ".join(sentences + left)

    @property
    def by_people(self) -> str:
        """Say how many of the verdicts are people's, and where those came from."""
        marked = [count for count in self.counts if count.opinion]
        if not (total := sum(count.rows for count in marked)):
            return ""
        from_file = sum(count.rows for count in marked if not count.marked_in)
        earlier = total - from_file - sum(x.rows for x in marked if x.marked_in == self._run.id)
        changed = sum(x.rows for x in marked if (x.outcome in CAUSES) != (x.judged in CAUSES))
        sources = {"from the file": from_file, "from earlier runs": earlier}
        origin = ", ".join(f"{rows:,} {source}" for source, rows in sources.items() if rows)
        return (
            f"{counted(total, 'verdict')} {'is' if total == 1 else 'are'} people's"
            f"{origin and f' ({origin})'}, and {changed:,} of those overruled the judge."
        )

    @property
    def details(self) -> list[str]:
        """Say what the headline leaves out: conversations, declining, and what people said."""
        sentences, declining = [], self._declining
        if self.conversations:
            bad, judged = self.conversations
            sentences.append(f"{bad:,} of {counted(judged, 'conversation')} had a problem.")
        if total := declining["should_answer"]:
            sentences.append(
                f"It declined {declining['wrongly_declined']:,} of {counted(total, 'question')} "
                "that it should have answered."
            )
        if total := declining["should_decline"]:
            sentences.append(
                f"It answered {declining['wrongly_answered']:,} of {counted(total, 'question')} "
                "that it should have declined."
            )
        if gaps := self.outcomes["gap"]:
            sentences.append(
                f"It declined {counted(gaps, 'question')} that its passages do not answer. These "
                "are gaps in the knowledge base, and are not counted as problems."
            )
        return [*sentences, *filter(None, [self._unchecked_actions, self.by_people])]

    @cached_property
    def conversations(self) -> tuple[int, int] | None:
        """Count the conversations with a problem in any turn, and those that were judged."""
        if not (self._dataset.has_conversations and self.judged):
            return None
        return self._store.verdicts.conversations(self._run)

    @property
    def has_calls(self) -> bool:
        return "tool_calls" in self._dataset.supplied and not self._run.system

    @property
    def _unchecked_actions(self) -> str:
        checks = [check for check in self._run.checks if check.metric.is_about_actions]
        if not self.has_calls or any(check.judge.kind != "code" for check in checks):
            return ""
        beyond = ", beyond the expected calls" if checks else ""
        return f"Nobody checked whether its actions were right{beyond}. Tool use does, with an LLM."

    @cached_property
    def _dataset(self) -> Dataset:
        return self._store.datasets.get(self._run.dataset_id)

    def as_json(self) -> dict[str, Any]:
        return {
            "problems": self.problems,
            "causes": {bucket.cause: bucket.rows for bucket in self.buckets},
            "conversations": self.conversations
            and dict(zip(("problems", "judged"), self.conversations, strict=True)),
            "gaps": self.outcomes["gap"],
            "unjudged": self.outcomes["unjudged"],
            "judge_problems": self.judge_problems,
            "marked": sum(count.rows for count in self.counts if count.opinion),
            "declining": self._declining if any(self._declining.values()) else None,
        }

    @cached_property
    def _declining(self) -> dict[str, int]:
        judged = [count for count in self.counts if count.outcome != "unjudged"]
        to_answer = [count for count in judged if count.should_decline is False]
        to_decline = [count for count in judged if count.should_decline]
        return {
            "should_answer": sum(count.rows for count in to_answer),
            "wrongly_declined": sum(
                x.rows for x in to_answer if x.declined and x.outcome in CAUSES
            ),
            "should_decline": sum(count.rows for count in to_decline),
            "wrongly_answered": sum(x.rows for x in to_decline if x.outcome == "answered"),
        }

    def _note(self, cause: Cause) -> str:
        run, metrics = self._run, self._run.metrics
        if cause == "rule" and self.outcomes[cause]:
            rules = [m.title for m in metrics if m.role == "rule" and m.can_pass]
            return f"They miss the pass mark on {' or '.join(rules)}."
        if cause != "wrong" or not self.outcomes[cause]:
            return CAUSES[cause][1]
        if min((m.rank for m in metrics if m.role == "right_answer"), default=0):
            return "Only the wording was compared. Add Correctness, to compare the meaning."
        supplied = self._dataset.supplied
        could_tell = "reference" in supplied and ("contexts" in supplied or run.system)
        if could_tell and not any(metric.role == "retrieval" for metric in metrics):
            return "Add Context coverage, to tell a fault in retrieval from one in the answer."
        return CAUSES[cause][1]


def diagnose(store: Store, run: Run) -> Diagnosis:
    """A page asks again at every click, so the last few are kept until their runs change."""
    return _kept(store, run.model_dump_json())


@lru_cache(maxsize=256)
def _kept(store: Store, run: str) -> Diagnosis:
    return Diagnosis(store, Run.model_validate_json(run))
