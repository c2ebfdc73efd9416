"""Whether one row passes, in the sense of a test."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ragjudge_core.metrics.verdicts import in_context, quote
from ragjudge_core.records import Metric, Row, Sample
from ragjudge_core.results import wording
from ragjudge_core.results.causes import Finding, is_about_retrieval
from ragjudge_core.results.diagnosis import CAUSES


class RowState(NamedTuple):
    # A row "declines" if it gives no answer, and nothing says whether it should have.
    name: Literal["passes", "fails", "declines", "unanswered", "unjudged"]
    reason: str = ""


def state_of(metrics: Sequence[Metric], row: Row) -> RowState:
    sample = row.sample
    if row.output and row.output.status == "failed":
        return RowState("unanswered", f"The system failed. {row.output.reason}")
    if is_unanswered(sample):
        return RowState("unanswered", "There is no answer.")
    if all(map(is_about_retrieval, metrics)):  # Retrieval is then the thing under test.
        row = row.replace(sample=sample.replace(answer=None))
    found = Finding(metrics, row)
    if found.cause:
        missed = (f"{x.title}: {wording.outcome(row.scores[x.name])}" for x in found.failed_metrics)
        facts = (quote(in_context(sample, fact.span)) for fact in found.wrong_facts[:1])
        return RowState("fails", ". ".join([CAUSES[found.cause][0], *missed, *facts]) + ".")
    if not found.is_judged:
        reasons = (x.rationale for x in row.scores.values() if x.status != "scored")
        return RowState("unjudged", f"It could not be judged. {next(reasons, '')}".strip())
    if found.declined and not (sample.should_decline or sample.references):
        return RowState("declines", "It declines to answer.")
    return RowState("passes")


def is_unanswered(sample: Sample) -> bool:
    """Tell whether a system gave nothing: no answer, no passages, and no ids of passages."""
    return sample.answer is None and sample.contexts is None and not sample.context_ids
