"""Whether the person who asked was well served, by the judge and by people."""

from typing import Literal, get_args

from ragjudge_core.records.base import Record

Cause = Literal[
    "objected",
    "tools",
    "answered",
    "refused",
    "missed",
    "invented",
    "reference",
    "unused",
    "wrong",
    "rule",
    "passages",
    "marked",
]
PROBLEMS: tuple[Cause, ...] = get_args(Cause)
Outcome = Cause | Literal["none", "gap", "unjudged"]
Opinion = Literal["good", "bad"]


class Mark(Record):
    """What people say of a row."""

    opinion: Opinion
    by: str = ""  # Their names. Feedback that came with the file has none.
    run_id: str | None = None  # Where they said it, which may be an earlier run.


class RowVerdict(Record):
    judged: Outcome  # From the scores alone.
    mark: Mark | None = None
    declined: bool = False
    held: bool | None = None  # The passages held the answer, if the scores show it.
    should_decline: bool | None = None
    shortfall: float = 0  # How far the row is from the pass marks that it misses.

    @property
    def outcome(self) -> Outcome:
        """Give the verdict that counts, in which people outrank the judge."""
        if not self.mark:
            return self.judged
        if self.mark.opinion == "good":
            return "gap" if self.judged == "gap" else "none"
        return self.judge_problem or "marked"

    @property
    def problem(self) -> Cause | None:
        return as_problem(self.outcome)

    @property
    def judge_problem(self) -> Cause | None:
        return as_problem(self.judged)


def as_problem(outcome: Outcome) -> Cause | None:
    return next((cause for cause in PROBLEMS if cause == outcome), None)
