"""The rows that passed in a baseline and no longer do. A mean can hide them in a small set."""

from collections.abc import Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.gate.gate import GateResult
from ragjudge_core.metrics.verdicts import in_context, quote
from ragjudge_core.records import Metric, Row, Run, Sample
from ragjudge_core.results import wording
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.diagnosis import CAUSES, TITLES


class RowState(NamedTuple):
    # A row "declines" if it gives no answer, and nothing says whether it should have.
    name: Literal["passes", "fails", "declines", "unanswered", "unjudged"]
    reason: str = ""


def state_of(row: Row, found: Finding) -> RowState:
    """Go by the row's stored verdict. The finding only supplies the reason."""
    sample = row.sample
    if row.output and row.output.status == "failed":
        return RowState("unanswered", f"The system failed. {row.output.reason}")
    if is_unanswered(sample):
        return RowState("unanswered", "There is no answer.")
    if (cause := row.outcome) in CAUSES:
        missed = (f"{x.title}: {wording.outcome(row.scores[x.name])}" for x in found.failed_metrics)
        facts = (quote(in_context(sample, fact.span)) for fact in found.wrong_facts[:1])
        return RowState("fails", ". ".join([TITLES[cause], *missed, *facts]) + ".")
    if not row.verdict or cause == "unjudged":
        reasons = (x.rationale for x in row.scores.values() if x.status != "scored")
        return RowState("unjudged", f"It could not be judged. {next(reasons, '')}".strip())
    expected = sample.should_decline or sample.references or row.verdict.mark
    if row.verdict.declined and not expected:
        return RowState("declines", "It declines to answer.")
    return RowState("passes")


def is_unanswered(sample: Sample) -> bool:
    """Tell whether a system gave nothing: no answer, no passages, and no ids of passages."""
    return sample.answer is None and sample.contexts is None and not sample.context_ids


MAX_QUESTION_LENGTH = 200


class _Seen(NamedTuple):
    name: str
    question: str
    state: RowState


def of(comparison: PairedComparison) -> list[GateResult]:
    """Give a result for each question of either run, named by its id."""
    metrics = [x.metric for x in comparison.changes if x.metric.can_pass and not x.other_instrument]
    if not metrics:
        reasons = " ".join(dict.fromkeys(change.reason for change in comparison.changes))
        raise UserError(f"No metric can tell which rows broke. {reasons}")
    before, after = (_states(comparison, run, metrics) for run in comparison.runs)
    if all(each.state.name == "unjudged" for each in before):
        raise UserError(f"No row of {comparison.baseline.name} has a score, so none can break.")
    return [
        _result([before[at] for at in ours], [after[at] for at in theirs])
        for ours, theirs in _questions(comparison)
    ]


def _states(comparison: PairedComparison, run: Run, metrics: list[Metric]) -> list[_Seen]:
    return [
        _Seen(
            row.sample.id or f"row {row.sample.row}",
            row.sample.query[:MAX_QUESTION_LENGTH],
            state_of(row, found),
        )
        for row, found in comparison.each_row(run, metrics)
    ]


def _questions(comparison: PairedComparison) -> Iterator[tuple[list[int], list[int]]]:
    pairing, (gone, new) = comparison.pairing, comparison.unpaired
    for both in zip(*map(pairing.members, (pairing.baseline, pairing.candidate)), strict=True):
        yield both[0].tolist(), both[1].tolist()
    yield from (([int(at)], []) for at in gone)
    yield from (([], [int(at)]) for at in new)


def _result(before: list[_Seen], after: list[_Seen]) -> GateResult:
    """Compare a question's rows. One that is asked several times breaks if it passes less often."""
    # A refusal was good enough before, so it still is.
    good = {"passes", *(x.state.name for x in before if x.state.name == "declines")}
    bad = sorted((x for x in after if x.state.name not in good), key=_is_unjudged)
    shown = (bad or after or before)[0]
    found = GateResult(shown.name, [shown.question], "passed")
    if not before or not any(x.state.name in good for x in before):
        why = "It did not pass in the baseline either." if before else "It is new."
        reason = f"{why} {shown.state.reason}"
        return found._replace(outcome="not gated", reason=reason) if bad else found
    if not after:
        return found._replace(outcome="failed", reason=f"It was not asked: {shown.question}")
    was, now = (fmean(x.state.name in good for x in rows) for rows in (before, after))
    if now >= was:
        return found
    found = found._replace(reason=f"{shown.state.reason} The question: {shown.question}")
    return found._replace(outcome="undecided" if _is_unjudged(shown) else "failed")


def _is_unjudged(seen: _Seen) -> bool:
    return seen.state.name == "unjudged"
