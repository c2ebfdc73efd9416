"""Several systems side by side: each one's figures, and which is best."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import conclusions, variants
from ragjudge_core.features.compare.changes import (
    PROBLEMS,
    Change,
    direction,
    in_a_series,
    judged_alike,
)
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.pairing import UNPAIRED, first_rows, of_datasets
from ragjudge_core.features.compare.scores import Level, level, stored
from ragjudge_core.features.compare.statistics import Contrast, rows_needed
from ragjudge_core.records import Metric, Run
from ragjudge_core.results import costs
from ragjudge_core.results.wording import counted, grouped, listed
from ragjudge_core.store.tables import SYSTEM
from ragjudge_core.workspace import Feature

LATENCY, COST = re.compile("latency|duration|response.time", re.I), re.compile("cost", re.I)
OTHER_QUESTIONS = "They were asked different questions, which alone can move the figures."
METHOD = (
    "Each figure is over the run's own rows, with its 95% interval. A run is behind if a test "
    "shows that the top one beats it, allowing for the number of runs (Holm's method). Runs are "
    "tied only if they are shown to be within 0.05, or 5 points, of the top one. They are tested "
    "on the questions that they share. Parts of one file that share almost none are tested on all "
    "their rows."
)
CLOSE = 0.05


class Cell(NamedTuple):
    text: str
    likely: str = ""
    mark: str = ""


class Standing(NamedTuple):
    """How the runs stand on one metric. Each is named by its id."""

    metric: Metric
    levels: dict[str, Level | None]
    best: list[str]  # The top run, and then those that it does not clearly beat.
    gaps: dict[str, Change]  # The top run's leads over those.
    reason: str = ""  # Why none is called best.
    questions_differ: bool = False

    def rows_needed(self, among: Sequence[str]) -> int:
        """Estimate the rows that would show each of these to be behind or tied. 0 if they are."""
        tests = (gap.test for id, gap in self.gaps.items() if id in among and gap.test)
        open_ = (x._replace(difference=-abs(x.difference)) for x in tests if not _is_close(x))
        return max((rows_needed(x, CLOSE, len(self.levels) - 1) or 0 for x in open_), default=0)

    def mark(self, run_id: str) -> str:
        if run_id not in self.best:
            return "behind" if self.best else ""
        if self.rows_needed(self.best) or any(gap.reason for gap in self.gaps.values()):
            return ""
        return "tied for best" if self.gaps else "best"


@dataclass(frozen=True)
class Ranking:
    runs: list[Run]
    names: dict[str, str]
    settings: dict[str, dict[str, str]]  # The columns that tell the runs apart, each by run.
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
        unbeaten = [x for x in decided[0].best if all(x in each.best for each in decided)]
        if not unbeaten:
            tops = grouped((each.metric.title, self._listed(each.best[:1])) for each in decided)
            leads = "; ".join(f"{top} leads on {listed(titles)}" for top, titles in tops.items())
            return f"None is best on every metric: {leads}."
        who = self._listed(unbeaten)
        if not unbeaten[1:]:
            won = [each.metric.title for each in decided if not each.gaps]
            if len(won) == len(self.standings):
                return f"{who} is best on every metric."
            if won:
                return f"{who} is best on {listed(won)}, and behind on nothing."
            return f"{who} is best, as the only one that is behind on nothing."
        if unbeaten[2:] or len(who) > variants.MAX_SHOWN:
            who = (
                f"{'these' if len(unbeaten) == len(self.runs) else 'the top'} {len(unbeaten)} runs"
            )
        if any(each.gaps[x].reason for each in decided for x in unbeaten if x in each.gaps):
            return f"We cannot tell which of {who} is best."
        for each in decided:
            if rows := each.rows_needed(unbeaten):
                now = min(found.rows for x in unbeaten if (found := each.levels[x]))
                return (
                    f"There are too few rows to tell which of {who} is best: it would take about "
                    f"{round(rows, 2 - len(str(rows))):,}, not {now:,}."
                )
        return f"{who[0].upper()}{who[1:]} are tied for best."

    @property
    def sentences(self) -> list[str]:
        """Say why a metric has no best, or why a lead on it does not count."""
        said = grouped((each.metric.title, self._sentence(each)) for each in self.standings)
        return [
            f"{listed(titles)}: {line}" for line, titles in said.items() if line != OTHER_QUESTIONS
        ]

    @property
    def header(self) -> list[str]:
        titles = [conclusions.title(each.metric) for each in self.standings]
        return [*self.settings, *titles, *self.facts]

    @property
    def table(self) -> list[list[str]]:
        return [[" ".join(filter(None, cell)) for cell in row] for row in self.cells]

    @property
    def cells(self) -> list[list[Cell]]:
        return [
            [
                *(Cell(values[run.id]) for values in self.settings.values()),
                *(_cell(each, run.id) for each in self.standings),
                *(Cell(known.get(run.id, "–")) for known in self.facts.values()),
            ]
            for run in self.runs
        ]

    def as_json(self) -> dict[str, Any]:
        def figures(each: Standing) -> dict[str, Any]:
            levels = {run: its and its._asdict() for run, its in each.levels.items()}
            return {"best": each.best, "reason": each.reason, "runs": levels}

        metrics = {each.metric.name: figures(each) for each in self.standings}
        problems = metrics.pop(PROBLEMS.name, None)
        found = {"runs": self.names, "problems": problems, "metrics": metrics}
        return found | {"settings": self.settings, "conclusion": self.conclusion}

    def _sentence(self, standing: Standing) -> str:
        reason = next((gap.reason for gap in standing.gaps.values() if gap.reason), "")
        return standing.reason or reason.replace("candidate", "top run")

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
            metrics.insert(0, PROBLEMS)
        standings = [self._standing(runs, metric) for metric in metrics]
        standings = [x for x in standings if x.metric is not PROBLEMS or x.best]
        facts: dict[str, dict[str, str]] = {}
        for run in runs:
            for title, fact in self._facts(run).items():
                facts.setdefault(title, {})[run.id] = fact
        places = {run.id: sum(run.id in each.best for each in standings) for run in runs}
        ordered = sorted(runs, key=lambda run: (-places[run.id], -_merit(standings[0], run.id)))
        return Ranking(ordered, *self._told_apart(runs), standings, facts)

    def questions(self, runs: Sequence[Run], most: int) -> list[list[int]]:
        """Give each run's position of the questions that all have, the most disputed first."""
        datasets = [self._store.datasets.get(run.dataset_id) for run in runs]
        places = np.full((runs[0].size, len(runs)), UNPAIRED)
        for number, dataset in enumerate(datasets):
            pairs = of_datasets(self._store, datasets[0], dataset)
            places[first_rows(pairs.baseline), number] = first_rows(pairs.candidate)
        places = places[(places != UNPAIRED).all(axis=1)]
        problems = (stored(self._store, run, PROBLEMS)[:, 0] for run in runs)
        bad = np.nansum([x[at] for x, at in zip(problems, places.T, strict=True)], axis=0)
        order = np.lexsort((-bad, -bad * (len(runs) - bad)))
        found: list[list[int]] = places[order[:most]].tolist()
        return found

    def _standing(self, runs: list[Run], metric: Metric) -> Standing:
        levels = {run.id: level(self._store, run, _own(run, metric) or metric) for run in runs}
        found = Standing(metric, levels, [], {})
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
        return found._replace(best=[top.id, *tied], gaps=tied)

    def _told_apart(self, runs: list[Run]) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        """Give the shortest names that tell the runs apart, and the table's first columns."""
        settings = variants.differences([run.system for run in runs])
        parts = [self._store.datasets.get(run.dataset_id).part for run in runs]
        labels = variants.labels(settings)
        choices = (
            labels,
            [part[1][:60] for part in parts if part],
            [run.name for run in runs],
            [f"{run.name} ({run.id})" for run in runs],
        )
        names = next(each for each in choices if len({*each}) == len(runs))
        columns = settings if names is labels else {"Run": names} | settings
        ids = [run.id for run in runs]
        by_run = {title: dict(zip(ids, cells, strict=True)) for title, cells in columns.items()}
        return dict(zip(ids, names, strict=True)), by_run

    def _facts(self, run: Run) -> dict[str, str]:
        """Give the cost and speed of the answers: as measured, or as the file has them."""
        results, facts = self._workspace.results, {}
        if run.system:
            answers = self._store.scores.usage(run.id)[SYSTEM]
            if run.outputs and answers.calls > answers.unpriced == 0:
                facts["Cost of 1,000 answers"] = costs.dollars(1000 * answers.cost / run.outputs)
            if seconds := results.latency(run):
                facts["Median time"] = f"{seconds[0]:.{2 if seconds[0] >= 0.1 else 4}f} s"
            if run.failed_outputs:
                facts["Not answered"] = counted(run.failed_outputs, "row")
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
    return Cell(value, f"({low} to {high})", standing.mark(run_id))


def _is_close(test: Contrast) -> bool:
    return max(-test.low, test.high) <= CLOSE
