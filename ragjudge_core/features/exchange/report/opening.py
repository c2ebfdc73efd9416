"""What a director asks first: how often customers were badly served, and if that is changing."""

from contextlib import suppress
from typing import NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.records import Run
from ragjudge_core.results.diagnosis import Diagnosis
from ragjudge_core.results.wording import share
from ragjudge_core.workspace import Workspace

MAX_BARS = 12


class Change(NamedTuple):
    sentence: str
    bars: dict[str, float] = {}  # The share of rows with a problem, by period.


def title(diagnosis: Diagnosis) -> str:
    if not diagnosis.judged:
        return "No answer could be called good or bad."
    if not diagnosis.problems:
        return "No question was found to be badly served."
    return f"{share(diagnosis.problems / diagnosis.judged)} of questions were badly served."


def change(workspace: Workspace, run: Run, comparison: Comparison | None) -> Change:
    """Go by the chosen baseline, or the rows' dates, or else the run before."""
    if comparison:
        return _between(workspace, comparison)
    workspace = workspace.within(run.project)
    trend = Trend.of_runs(workspace, [run])
    if run.is_traffic and trend.days:
        last = trend.days[-1].day
        trend = Trend(workspace, [x for x in Trend.of_traffic(workspace).days if x.day <= last])
    if len(trend.points) > 1:
        points = trend.points[-MAX_BARS:]
        return Change(trend.sentence, {trend.label(each): each.tally.share for each in points})
    with suppress(UserError):
        if run.origin != "import" and (previous := Baselines(workspace).previous(run)):
            return _between(workspace, Comparisons(workspace).of(previous, run))
    return Change("There is no earlier result to compare with yet.")


def _between(workspace: Workspace, comparison: Comparison) -> Change:
    both = zip(("Before", "After"), map(workspace.results.diagnosis, comparison.runs), strict=True)
    bars = {label: x.judge_problems / x.judged for label, x in both if x.judged}
    return Change(conclusions.conclusion(comparison), bars if len(bars) == 2 else {})
