"""Making ordinary runs of traffic. Rows are set aside first, so a crash repeats none."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from ragjudge_core.datasets import conversations
from ragjudge_core.errors import NotFound
from ragjudge_core.features.projects.inbox import Arrivals
from ragjudge_core.features.projects.intake import Intake, Receipt, traffic_in
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.records import Project
from ragjudge_core.features.run_settings import FromSettings, Prepared
from ragjudge_core.features.topics.store import TopicStore
from ragjudge_core.records import Origin, ReadOptions, Run, RunFilter, RunSettings, Sample
from ragjudge_core.runs.lifecycle import lease
from ragjudge_core.store.tables import new_id
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.use_cases import needs

TRAFFIC = RunFilter(is_traffic=True)


class Progress(NamedTuple):
    runs: int
    unfinished: list[Run]  # The one that is running comes first.
    ungrouped: int
    paused: Run | None  # The latest, if more than its day's budget has stopped it.

    @property
    def is_busy(self) -> bool:
        return bool(self.unfinished or self.ungrouped)

    @property
    def stage(self) -> tuple[int, int, int]:
        return self.runs, len(self.unfinished), self.ungrouped


class Scoring(Feature):
    def progress(self) -> Progress:
        runs, topics = self._workspace.runs, TopicStore(self._store.engine)
        statuses = (TRAFFIC.replace(status=status) for status in ("running", "queued"))
        latest = runs.newest(1, wanted=TRAFFIC)
        return Progress(
            runs.count(TRAFFIC),
            [run for wanted in statuses for run in runs.newest(wanted=wanted)],
            len(topics.ungrouped_traffic(self._store.project)),
            next((x for x in latest if x.status == "paused" and not x.is_out_of_budget), None),
        )

    def settings(self, project: Project) -> RunSettings:
        """Give the project's settings, with any tuning and pass marks of its latest traffic."""
        for run in self._store.runs.newest(1, wanted=TRAFFIC):
            marks = {each.name: each.threshold for each in run.metrics if each.built_in}
            return project.settings.replace(tuning=run.tuning, pass_marks=marks)
        return project.settings

    @needs("editor")
    def score_file(
        self, project: Project, file: DatasetFile, prepared: Prepared, origin: Origin
    ) -> tuple[Receipt, Run | None]:
        """Start a run of all a file's rows that are new. A project that is a draft is saved."""
        arrivals = Arrivals(self._store, project)
        with traffic_in(file, project) as samples, self._drawing():
            if not project.version:
                Projects(self._workspace).save(project)
            run_id = self._unstarted(arrivals) or new_id()
            added, repeated = arrivals.add(samples(), drawn_for=run_id)
            run = None
            if rows := arrivals.drawn(run_id):
                name = prepared.settings.name or file.name[:100]
                run = self._start(run_id, name, rows, file.options, prepared, origin)
                arrivals.started(run_id)
        return Receipt(added=added, repeated=repeated), run

    @needs("editor")
    def score_now(self) -> None:
        """Score what has arrived, without waiting for the day to end."""
        Intake(self._workspace).read_traces("otlp", quiet=0)
        self.score_days(date.max)

    @needs("editor")
    def score_days(self, until: date, quiet: float = 0) -> None:
        """Start a run for each day that has rows waiting, within its number and its budget."""
        project = Projects(self._workspace).current()
        arrivals = Arrivals(self._store, project)
        with self._drawing():
            self._start_drawn(project, arrivals)
            for day in arrivals.days(until, quiet):
                self._prepared(project)  # Rows go on waiting while there is no judge for them.
                waiting = arrivals.conversations(day)
                room = max(0, project.daily - sum(arrivals.scored(day).values()))
                arrivals.draw(day, random.sample(waiting, min(room, len(waiting))), new_id())
                self._start_drawn(project, arrivals)

    @needs("editor")
    def take_turns(self) -> None:
        """Let the server work on one scheduled run at a time, the latest first."""
        unfinished = self.progress().unfinished
        if not any(run.background for run in unfinished):
            for run in [each for each in unfinished if each.origin == "schedule"][:1]:
                self._store.runs.move(run.id, "queued", only_from=["queued"], background=True)

    def _drawing(self) -> AbstractContextManager[object]:
        return lease(self._store, f"draw-{self._store.project}", wait=math.inf)

    def _prepared(self, project: Project) -> Prepared:
        return FromSettings(self._workspace).prepare(self.settings(project))

    def _unstarted(self, arrivals: Arrivals) -> str | None:
        """Give the run that some rows were drawn for, if it has not started."""
        for run_id, _ in filter(None, [arrivals.unstarted()]):
            try:
                arrivals.started(self._store.runs.get(run_id).id)
            except NotFound:
                return run_id
        return None

    def _start_drawn(self, project: Project, arrivals: Arrivals) -> None:
        if not (self._unstarted(arrivals) and (drawn := arrivals.unstarted())):
            return
        (run_id, day), prepared = drawn, self._prepared(project)
        if (budget := project.settings.budget) is not None:
            left = max(0, budget - sum(map(self._committed, arrivals.scored(day))))
            prepared = replace(prepared, settings=prepared.settings.replace(budget=left))
        name = self._workspace.runs.unused_name(f"Traffic of {day.day} {day:%b %Y}")
        rows = list(_in_conversations(arrivals.drawn(run_id)))
        self._start(run_id, name, rows, project.reading, prepared, "schedule")
        arrivals.started(run_id)

    def _committed(self, run_id: str) -> float:
        """Give what a run has spent, or may yet."""
        with suppress(NotFound):
            run = self._store.runs.get(run_id)
            return (run.active and run.budget) or run.drawn
        return 0

    def _start(
        self,
        run_id: str,
        name: str,
        rows: list[Sample],
        options: ReadOptions,
        prepared: Prepared,
        origin: Origin,
    ) -> Run:
        with self._store.datasets.for_one_run(name, rows) as dataset:
            how = {"layout": options.layout, "personal_data": options.personal_data or "masked"}
            dataset = self._store.datasets.describe(dataset.replace(**how))
            return FromSettings(self._workspace).start(
                prepared, dataset, origin, run_id=run_id, is_traffic=True
            )


def _in_conversations(rows: list[Sample]) -> Iterator[Sample]:
    """Join turns that came apart. The order is random, so a run cut short is a fair sample."""
    by_name: dict[str | int, list[Sample]] = defaultdict(list)
    for at, row in enumerate(sorted(rows, key=lambda row: row.time.timestamp() if row.time else 0)):
        by_name[row.conversation or at].append(row.replace(row=at + 1))
    for turns in random.sample(list(by_name.values()), len(by_name)):
        yield from _linked(turns) if turns[0].conversation else turns


def _linked(turns: list[Sample]) -> Iterator[Sample]:
    asked = [turn.query for turn in turns]
    places = {}
    for at, turn in enumerate(turns):
        # A history that only repeats the rows before it may be a part of theirs.
        known = [earlier.query for earlier in turn.history]
        own = turn.replace(history=[]) if asked[at - len(known) : at] == known else turn
        places[at] = conversations.Place.of(own, is_linked=True)
    for at, fields in sorted(conversations.links(places), key=lambda pair: pair[0]):
        yield turns[at].replace(lead_up=None).replace(**fields)
