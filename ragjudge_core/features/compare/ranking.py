"""Several systems side by side: each one's figures, and which are tied for best."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.changes import (
    PROBLEMS,
    Change,
    direction,
    in_a_series,
    judged_alike,
)
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.scores import Level, level
from ragjudge_core.records import Metric, Run
from ragjudge_core.results import costs
from ragjudge_core.results.wording import grouped, listed
from ragjudge_core.store.tables import SYSTEM
from ragjudge_core.workspace import Feature

LATENCY, COST = re.compile("latency|duration|response.time", re.I), re.compile("cost", re.I)
OTHER_QUESTIONS = "They were asked different questions, which alone can move the figures."
METHOD = (
    "Each figure is over the run's own rows, with its 95% interval. A run is tied for best "
    "unless a test shows that the top one beats it, allowing for the number of runs (Holm's "
    "method). Runs are tested on the questions that they share. Parts of one file that share "
    "almost none are tested on all their rows."
)


class Cell(NamedTuple):
    text: str
    likely: str = ""
    mark: str = ""


class Standing(NamedTuple):
    """How the runs stand on one metric. Each is named by its id."""

    metric: Metric
    levels: dict[str, Level | None]
    best: list[str]  # The top run is first, and the others are tied with it.
    gaps: list[Change]  # The top run's leads over those that are tied.
    reason: str = ""  # Why none is called best.
    questions_differ: bool = False


@dataclass(frozen=True)
class Ranking:
    runs: list[Run]
    names: dict[str, str]
    standings: list[Standing]
    facts: dict[str, dict[str, str]]  # Each title, such as Latency, maps the runs that have one.

    @property
    def conclusion(self) -> str:
        differ = any(each.questions_differ for each in self.standings)
        return f"{self._verdict} {OTHER_QUESTIONS}" if differ else self._verdict

    @property
    def _verdict(self) -> str:
        if not (decided := [each for each in self.standings if each.best]):
            return "These runs cannot be ranked."
        winners = [x for x in decided[0].best if all(x in each.best for each in decided)]
        scope = "every metric" if decided[1:] else decided[0].metric.title
        if decided[1:] and len(decided) < len(self.standings):
            scope += " that can be ranked"
        if len(winners) == len(self.runs):
            return f"We cannot tell these {len(winners)} apart yet."
        if winners[1:]:
            return f"{self._listed(winners)} are tied for best on {scope}."
        if not winners:
            return "None is best on every metric."
        tied = " or tied for best" if any(each.best[1:] for each in decided) else ""
        return f"{self._listed(winners)} is best{tied} on {scope}."

    @property
    def sentences(self) -> list[str]:
        """Say how close the tied runs are, and why a metric has no best."""
        open_ = (each for each in self.standings if len(each.best) != 1)
        said = grouped((each.metric.title, self._sentence(each)) for each in open_)
        return [
            f"{listed(titles)}: {line}" for line, titles in said.items() if line != OTHER_QUESTIONS
        ]

    @property
    def header(self) -> list[str]:
        metrics = (each.metric for each in self.standings)
        titles = [x.title + ("" if direction(x) > 0 else " (lower is better)") for x in metrics]
        return ["System", *titles, *self.facts]

    @property
    def table(self) -> list[list[str]]:
        return [[" ".join(filter(None, cell)) for cell in row] for row in self.cells]

    @property
    def cells(self) -> list[list[Cell]]:
        return [
            [
                Cell(self.names[run.id]),
                *(_cell(each, run.id) for each in self.standings),
                *(Cell(known.get(run.id, "unknown")) for known in self.facts.values()),
            ]
            for run in self.runs
        ]

    def as_json(self) -> dict[str, Any]:
        def figures(each: Standing) -> dict[str, Any]:
            levels = {run: its and its._asdict() for run, its in each.levels.items()}
            return {"best": each.best, "reason": each.reason, "runs": levels}

        metrics = {each.metric.name: figures(each) for each in self.standings}
        problems = metrics.pop(PROBLEMS.name, None)
        return {"runs": self.names, "problems": problems, "metrics": metrics}

    def _sentence(self, standing: Standing) -> str:
        best, gaps = standing.best, standing.gaps
        if not best:
            return standing.reason
        tied = f"All {len(best)}" if len(best) == len(self.runs) else self._listed(best)
        if reason := next((gap.reason for gap in gaps if gap.reason), ""):
            return f"{tied} cannot be told apart. {reason.replace('candidate', 'top run')}"
        of = "the top one" if gaps[1:] else "each other"
        return f"{tied} are tied for best, within {conclusions.within(gaps)} of {of}."

    def _listed(self, ids: list[str]) -> str:
        return listed([f"“{self.names[x]}”" for x in ids])


class Rankings(Feature):
    def of(self, runs: Sequence[Run]) -> Ranking:
        runs = list({run.id: run for run in runs}.values())
        if len(runs) < 2:
            raise UserError("A ranking takes two or more different runs.")
        for other in runs[1:]:
            Comparisons(self._workspace).of(runs[0], other)  # Refuses what cannot be compared.
        metrics = [
            metric
            for metric in (check.metric for check in runs[0].checks)
            if metric.can_pass and all(_own(run, metric) for run in runs)
        ]
        if not metrics:
            raise UserError("No metric with numbers or passing labels is in all of these runs.")
        if all(judged_alike(run, runs[0], PROBLEMS) for run in runs):
            metrics.append(PROBLEMS)
        standings = [self._standing(runs, metric) for metric in metrics]
        standings = [x for x in standings if x.metric is not PROBLEMS or x.best]
        facts: dict[str, dict[str, str]] = {}
        for run in runs:
            for title, fact in self._facts(run).items():
                facts.setdefault(title, {})[run.id] = fact
        places = {run.id: sum(run.id in each.best for each in standings) for run in runs}
        ordered = sorted(runs, key=lambda run: (-places[run.id], -_merit(standings[0], run.id)))
        return Ranking(ordered, self._names(runs), standings, facts)

    def _standing(self, runs: list[Run], metric: Metric) -> Standing:
        levels = {run.id: level(self._store, run, _own(run, metric) or metric) for run in runs}
        found = Standing(metric, levels, [], [])
        if not all(judged_alike(run, runs[0], metric) for run in runs):
            return found._replace(reason="The judges or the metric's versions differ.")
        scored = sorted((x for x in runs if levels[x.id]), key=lambda x: -_merit(found, x.id))
        if len(scored) < 2:
            return found._replace(reason="Fewer than two of the runs have a score.")
        top, *others = scored
        compared = [Comparisons(self._workspace).of(other, top) for other in others]
        found = found._replace(questions_differ=any(each.questions_differ for each in compared))
        # The arms of one experiment get different questions, but from the same people.
        parts = [self._store.datasets.get(run.dataset_id).part for run in runs]
        if found.questions_differ and not (all(parts) and len({x[0] for x in parts if x}) == 1):
            return found._replace(reason=OTHER_QUESTIONS)
        leads = in_a_series([each.change_in(metric) for each in compared])
        if untested := next((lead for lead in leads if lead.verdict is None), None):
            return found._replace(reason=untested.reason)
        tied = {
            x.id: lead for x, lead in zip(others, leads, strict=True) if lead.verdict != "better"
        }
        return found._replace(best=[top.id, *tied], gaps=list(tied.values()))

    def _names(self, runs: list[Run]) -> dict[str, str]:
        """Take the shortest names that tell the runs apart."""
        parts = [self._store.datasets.get(run.dataset_id).part for run in runs]
        for names in ([part[1][:60] for part in parts if part], [run.name for run in runs]):
            if len(set(names)) == len(runs):
                return {run.id: name for run, name in zip(runs, names, strict=True)}
        return {run.id: f"{run.name} ({run.id})" for run in runs}

    def _facts(self, run: Run) -> dict[str, str]:
        """Give the cost and speed of the answers: as measured, or as the file has them."""
        results, facts = self._workspace.results, {}
        if run.system:
            answers = self._store.scores.usage(run.id)[SYSTEM]
            if run.outputs and answers.calls > answers.unpriced == 0:
                facts["Cost per answer"] = costs.dollars(answers.cost / run.outputs)
            if seconds := results.latency(run):
                facts["Median time"] = f"{seconds[0]:.2f} s"
            return facts
        for column in self._store.datasets.get(run.dataset_id).columns:
            for pattern, word, middle in ((COST, "mean", fmean), (LATENCY, "median", median)):
                if pattern.search(column):
                    cells = filter(None, self._store.results.cells(run, column))
                    with suppress(ValueError):  # It holds something other than numbers.
                        figure = middle([float(cell.lstrip("$")) for cell in cells])
                        facts[f"{column} ({word})"] = format(
                            figure, ",.0f" if figure >= 100 else ".3g"
                        )
        return facts


def _own(run: Run, metric: Metric) -> Metric | None:
    return next((x.metric for x in run.checks if x.metric.name == metric.name), None)


def _merit(standing: Standing, run_id: str) -> float:
    found = standing.levels[run_id]
    return direction(standing.metric) * found.value if found else -2


def _cell(standing: Standing, run_id: str) -> Cell:
    if not (found := standing.levels[run_id]):
        return Cell("No score")
    value, low, high = (conclusions.level(standing.metric, x) for x in found[:3])
    mark = "tied for best" if standing.best[1:] else "best"
    return Cell(value, f"({low} to {high})", mark if run_id in standing.best else "")
