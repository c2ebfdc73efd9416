"""A comparison in plain sentences, the same on a page, in a terminal and in a report."""

from math import ceil

from ragjudge_core.features.compare import rescoring
from ragjudge_core.features.compare.changes import PROBLEMS, Change, direction
from ragjudge_core.features.compare.comparison import FOOLED_BY_REFUSALS, Comparison
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.records import Metric
from ragjudge_core.results.wording import (
    counted,
    figure,
    from_and_to,
    grouped,
    listed,
    share,
    signed,
)

VERDICTS = {
    "better": "Better",
    "worse": "Worse",
    "no_worse": "No worse",
    "cannot_tell": "Cannot tell yet",
    None: "No verdict",
}
METHOD = (
    "Each likely range is that metric's own 95% interval. The verdicts allow for testing several "
    "metrics at once (Holm's method), so a range can lie wholly above or below zero while its "
    "verdict is “cannot tell”."
)
UNPAIRED = (
    "Each run is taken as a whole, not question by question, so a change can come from the answers "
    "or from what people asked."
)


def conclusion(comparison: Comparison) -> str:
    """Answer in a sentence or two. Logs lead with their problems, if those really changed."""
    said = on_problems(comparison) if _leads_with_problems(comparison) else on_metrics(comparison)
    if shift := comparison.language_shift:
        said += (
            f" Rows that are not in English {from_and_to(*shift)}. Other models score "
            "those, which alone can move the figures."
        )
    return said


def other_conclusion(comparison: Comparison) -> str:
    """Say what `conclusion` leaves out."""
    return on_metrics(comparison) if _leads_with_problems(comparison) else on_problems(comparison)


def on_problems(comparison: Comparison) -> str:
    if not (means := (change := comparison.problems).means):
        return ""
    (ours, theirs), (before, after) = _names(comparison), map(share, means)
    if _leads_with_problems(comparison):
        return (
            f"{theirs[0].upper()}{theirs[1:]} is {change.verdict} than {ours}: {after} of its "
            f"rows have a problem, against {before}."
        )
    moved = f"Rows with a problem {from_and_to(*means)}"
    if change.reason or "stayed" in moved:
        return f"{moved}. {change.reason}".strip()
    verdict = {"cannot_tell": "which may be luck", "no_worse": "which is no worse"}
    return f"{moved}, {verdict.get(change.verdict or '', 'a real change')}."


def _leads_with_problems(comparison: Comparison) -> bool:
    return not comparison.is_paired and comparison.problems.is_real


def _names(comparison: Comparison) -> tuple[str, str]:
    ours, theirs = (f"“{run.name}”" for run in comparison.runs)
    return ("the baseline", "the candidate") if ours == theirs else (ours, theirs)


def on_metrics(comparison: Comparison) -> str:
    titles: dict[str | None, list[str]] = {verdict: [] for verdict in VERDICTS}
    for change in comparison.changes:
        titles[change.verdict].append(change.metric.title)
    found = [
        f"{VERDICTS[verdict].lower()} on {listed(titles[verdict])}"
        for verdict in ("better", "worse", "no_worse")
        if titles[verdict]
    ]
    ours, theirs = _names(comparison)
    sentences = [f"Against {ours}, {theirs} is {', and '.join(found)}."] if found else []
    if open_ := titles["cannot_tell"]:
        subject = "" if found else f" whether {theirs} differs from {ours}"
        sentences.append(f"We cannot tell yet{subject} on {listed(open_)}.")
    if titles[None]:
        sentences.append(f"There is no verdict on {listed(titles[None])}.")
    return " ".join(sentences)


def pairing(comparison: Comparison) -> str:
    """Say which rows were compared, and anything else that bears on the whole comparison."""
    ours, theirs = map(len, comparison.unpaired)
    notices = [f"The runs have {ours:,} and {theirs:,} rows.", UNPAIRED]
    if comparison.questions_differ:
        notices[0] = f"The runs ask different questions, in {ours:,} and {theirs:,} rows."
    if isinstance(comparison, PairedComparison):
        left = f"Left out: {counted(ours, 'row')} of the baseline, {theirs:,} of the candidate."
        notices = [f"{counted(comparison.pairing.size, 'question')} paired."]
        notices.append(left if ours + theirs else "No row was left out.")
        if reused := comparison.pairing.reused_ids:
            notices.append(f"Both runs use {counted(reused, 'id')} for different questions.")
    if pooled := comparison.pooled:
        which = "Each run" if pooled[1:] else f"“{pooled[0].name}”"
        notices.append(f"{which} pools several systems' answers.")
    notices += map(rescoring.notice, comparison.scored_again)
    if comparison.baseline.tuning != comparison.candidate.tuning:
        notices.append("The judge is tuned differently, so both runs go by the candidate's.")
    if comparison.has_marks:
        notices.append("Problems are counted by the judge on both sides, without people's marks.")
    if titles := [metric.title for metric in comparison.reworded]:
        notices.append(
            f"The rubric of {listed(titles)} was reworded between the releases that scored these "
            "runs, which alone can move scores a little."
        )
    return " ".join(notices)


def difference(change: Change) -> str:
    return amount(change.metric, change.test.difference) if change.test else ""


def title(metric: Metric) -> str:
    is_plain = direction(metric) > 0 or metric is PROBLEMS
    return metric.title + ("" if is_plain else " (lower is better)")


def amount(metric: Metric, value: float) -> str:
    return _signed(metric, value) + (" points" if metric is PROBLEMS else "")


def likely_range(change: Change) -> str:
    ends = (change.test.low, change.test.high) if change.test else ()
    return " to ".join(_signed(change.metric, end) for end in ends)


def means(change: Change) -> str:
    return " to ".join(level(change.metric, mean) for mean in change.means or ())


def level(metric: Metric, mean: float) -> str:
    return share(mean) if metric is PROBLEMS else figure(mean)


def within(change: Change) -> str:
    """Give the largest gap that the likely range allows, rounded up."""
    gap = ceil(100 * max(-change.test.low, change.test.high)) if change.test else 0
    return counted(gap, "point") if change.metric is PROBLEMS else f"{gap / 100:.2f}"


def advice(change: Change) -> str:
    if change.reason or change.verdict != "cannot_tell":
        return change.reason
    close = f"They are within {within(change)} of each other."
    if change.rows_needed is None:
        return (
            f"{close} More rows are unlikely to tell them apart. Set a margin to see whether the "
            "candidate is “no worse”."
        )
    rows = "paired rows" if change.paired else "rows in each run"
    return f"{close} About {change.rows_needed:,} {rows} would probably settle it."


def _signed(metric: Metric, value: float) -> str:
    return signed(value, points=metric is PROBLEMS)


def denominators(comparison: Comparison, change: Change) -> str:
    return _between_runs(_counts(comparison, change))


def left_out(comparison: Comparison, change: Change) -> str:
    """Give only the counts that are not nothing in both runs."""
    counts = {name: both for name, both in _counts(comparison, change).items() if any(both)}
    if change.metric is PROBLEMS and (unjudged := counts.pop("not applicable", None)):
        counts["not judged"] = unjudged
    if change.metric is not PROBLEMS and change.metric.name not in FOOLED_BY_REFUSALS:
        counts.pop("refusals", None)
    return _between_runs(counts) if counts else ""


def _counts(comparison: Comparison, change: Change) -> dict[str, tuple[float, float]]:
    ours, theirs = comparison.sides(change.metric)
    counts = {
        "not applicable": (ours.not_applicable, theirs.not_applicable),
        "judge failed": (ours.failed, theirs.failed),
        "refusals": comparison.refusals,
    }
    if any(run.system for run in comparison.runs):
        baseline, candidate = comparison.runs
        counts["system failed"] = (baseline.failed_outputs, candidate.failed_outputs)
    return counts


def _between_runs(counts: dict[str, tuple[float, float]]) -> str:
    parts = (
        f"{name} {' to '.join(share(x) if name == 'refusals' else format(x, ',') for x in both)}"
        for name, both in counts.items()
    )
    return f"From baseline to candidate: {', '.join(parts)}"


def setbacks(comparison: Comparison, column: str) -> list[tuple[str, str]]:
    """List each metric's title with each group of a column in which the candidate is worse."""
    return [
        (change.metric.title, name)
        for change in comparison.changes
        if change.test and len(groups := comparison.by_group(change.metric, column)) > 1
        for name, within_group in groups.items()
        if within_group.verdict == "worse"
    ]


def on_categories(comparison: Comparison) -> str:
    metrics = grouped(setbacks(comparison, "category"))
    alike = grouped((f"“{category}”", listed(titles)) for category, titles in metrics.items())
    return " ".join(f"It is worse on {on} in {listed(names)}." for on, names in alike.items())


def all_advice(comparison: Comparison) -> list[str]:
    each = grouped((change.metric.title, advice(change)) for change in comparison.changes)
    return [f"{listed(titles)}: {said}" for said, titles in each.items()]
