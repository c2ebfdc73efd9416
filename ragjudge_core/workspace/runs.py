"""The use cases of runs."""

import itertools
import math
import random
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import Conflict, Invalid, NotFound, UserError
from ragjudge_core.metrics import scoring
from ragjudge_core.records import (
    EMBEDDED,
    NO_FUNCTIONS,
    Check,
    Dataset,
    Estimate,
    Functions,
    Judge,
    Metric,
    Origin,
    Run,
    RunFilter,
    RunOptions,
    RunStatus,
    System,
    title_of,
)
from ragjudge_core.records.judges import Tuning
from ragjudge_core.results.deciding import (
    decide_again,
    with_pass_marks,
    with_roles,
    with_tuning,
)
from ragjudge_core.runs.estimate import estimate
from ragjudge_core.runs.judges import connections_of, current, priced_today, unpriced
from ragjudge_core.runs.lifecycle import settled, work
from ragjudge_core.runs.mending import mended, recount_costs, with_latest_metrics
from ragjudge_core.store.runs import EVERY_RUN
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH, UseCases, checked_name, needs

MAX_PICKER_RUNS = 100
NewBudget = float | Literal["unlimited"] | None  # None keeps the one that the run has.


def make_check(metric: Metric, judge: Judge, custom_judge: Judge | None = None) -> Check:
    """Pair a metric with its judge, unless it needs none."""
    if "llm" not in (kinds := scoring.judges_of(metric)):
        return Check(metric=metric, judge=Judge(kind=kinds[0]))
    return Check(metric=metric, judge=judge if metric.built_in else custom_judge or judge)


def judge_obstacle(check: Check) -> str | None:
    if check.judge.kind not in scoring.judges_of(check.metric):
        return "It needs an LLM judge."
    return None


def data_obstacle(check: Check, dataset: Dataset) -> str | None:
    fields = scoring.needs(check.metric, check.judge, dataset.supplied)
    if dataset.supplied.get("contexts"):  # Marks in the answers can cite them.
        fields = [field for field in fields if field != "citations"]
    if missing := [title_of(f) for f in fields if not dataset.supplied.get(f)]:
        return f"The dataset has no {' and no '.join(missing)}."
    return None


class Runs(UseCases):
    def get(self, run_id: str) -> Run:
        if self._store.trash.holds("run", run_id):
            raise NotFound("That run was deleted. An editor can restore it from the trash.")
        return settled(self._store, self._store.runs.get(run_id))

    def newest(
        self, limit: int | None = None, offset: int = 0, wanted: RunFilter = EVERY_RUN
    ) -> list[Run]:
        return [settled(self._store, run) for run in self._store.runs.newest(limit, offset, wanted)]

    def recent_with(self, run_ids: Sequence[str]) -> list[Run]:
        """List the runs that a picker offers: the newest, and any older ones that a link names."""
        recent = {run.id: run for run in self.newest(MAX_PICKER_RUNS)}
        for run_id in set(run_ids) - set(recent):
            with suppress(NotFound):  # The picker says that it is gone.
                recent[run_id] = self.get(run_id)
        return list(recent.values())

    def latest_own(self) -> Run | None:
        """Return this person's latest dashboard run. New runs start like it, to be comparable."""
        own = self.newest(10, wanted=RunFilter(creator=self._person.name))
        return next((run for run in own if run.origin == "page"), None)

    def count(self, wanted: RunFilter = EVERY_RUN) -> int:
        return self._store.runs.count(wanted)

    def tags_and_creators(self) -> tuple[list[str], list[str]]:
        return self._store.runs.tags_and_creators()

    @needs("editor")
    def start(
        self,
        name: str,
        dataset: Dataset,
        checks: Sequence[Check],
        *,
        description: str = "",
        tags: Sequence[str] = (),
        options: RunOptions | None = None,
        budget: float | None = None,
        trial: int | None = None,
        system: System | None = None,
        origin: Origin = "page",
        run_id: str | None = None,
        size: int | None = None,
        **fields: Any,
    ) -> Run:
        """Queue a run. The server takes up those from a page; a command calls `work` itself.

        A `trial` takes that many rows at random, and a `size` takes that many from the top.
        Other `fields` of the run are stored as they are given.
        """
        if origin != "import":  # Its scores were given elsewhere.
            require_scorable(checks)
            checks = [x.replace(judge=EMBEDDED) if x.judge.is_outdated else x for x in checks]
            checks, system = priced_today(self._store, checks, system)
        self.require_prices(checks, budget, system)
        add = partial(
            self._store.runs.add,
            id=run_id,
            **_description(name, description, tags),
            creator=self._person.name,
            project=self._store.datasets.project_of(dataset.id),
            origin=origin,
            status="stopped" if origin == "import" else "queued",
            background=origin in ("page", "api"),
            checks=with_roles(list({each.metric.name: each for each in checks}.values())),
            options=options or RunOptions(),
            budget=budget,
            system=system,
            **fields,
        )
        is_trial = trial is not None and trial < dataset.size
        # A system's answer brings a masked question with it. Without one, the run needs a copy.
        masking = dataset.masking if dataset.personal_data == "as_typed" and not system else None
        if not (is_trial or masking):
            return add(dataset_id=dataset.id, size=size or dataset.size)
        taken = random.sample(range(dataset.size), min(trial or dataset.size, dataset.size))
        rows = self._store.datasets.at(dataset.id, taken)
        rows = list(map(Masker(masking).sample, rows)) if masking else rows
        with self._store.datasets.for_one_run(dataset.name, rows) as copy:
            treatment = "masked" if masking else dataset.personal_data
            kept = {"layout": dataset.layout, "first_id": None if is_trial else dataset.series}
            self._store.datasets.describe(copy.replace(**kept, personal_data=treatment))
            return add(
                dataset_id=copy.id, size=copy.size, trial_of=dataset.id if is_trial else None
            )

    @needs("editor")
    def describe(self, seen: Run, name: str, description: str, tags: Sequence[str]) -> Run:
        """Rename or tag a run. Only what differs from `seen` is saved, unless it changed since."""
        wanted = _description(name, description, tags)
        changes = {field: value for field, value in wanted.items() if value != getattr(seen, field)}

        def edit(run: Run) -> Run:
            for field, value in changes.items():
                if getattr(run, field) not in (value, getattr(seen, field)):
                    raise Conflict(f"Someone has just changed this run's {field}. Look again.")
            return run.replace(**changes)

        return self._store.runs.change(self.get(seen.id).id, edit)

    @needs("editor")
    def set_pass_marks(self, run_id: str, marks: Mapping[str, float]) -> None:
        """Save pass marks with the run, by the metric's name, and decide its rows by them."""
        run = self.get(run_id)
        if with_pass_marks(run.checks, marks) != run.checks:
            decide_again(self._store, run_id, lambda checks: with_pass_marks(checks, marks))

    @needs("editor")
    def tune(self, run_id: str, tuning: Tuning | None) -> None:
        """Decide the run's rows by a tuned embedded judge, or with None by the usual one."""
        decide_again(self._store, self.get(run_id).id, lambda checks: with_tuning(checks, tuning))

    def unused_name(self, wanted: str) -> str:
        """Number a name if a run has it already, so that the list can be told apart."""
        wanted = wanted[: MAX_NAME_LENGTH - 8]
        taken = {run.name for run in self._store.runs.newest(None, 0, RunFilter(search=wanted))}
        names = (f"{wanted} ({n})" if n > 1 else wanted for n in itertools.count(1))
        return next(name for name in names if name not in taken)

    def estimate(
        self,
        dataset: Dataset,
        checks: Sequence[Check],
        options: RunOptions | None = None,
        system: System | None = None,
    ) -> Estimate:
        return estimate(self._store, dataset, checks, options or RunOptions(), system)

    def dataset_to_repeat(self, run: Run) -> Dataset | None:
        """Give the latest version of the run's rows, unless a trial's dataset was deleted."""
        with suppress(NotFound):
            own = self._store.datasets.get(run.trial_of or run.dataset_id)
            for latest in self._store.datasets.versions(own.series)[:1]:
                if not self._store.trash.holds("dataset", latest.id):
                    return latest
            return None if run.trial_of else own
        return None

    def as_repeated(self, run: Run) -> Run:
        """Give the run with the metrics, connections and system that `again` would use."""
        return with_latest_metrics(self._store, mended(self._store, run, afresh=True))

    @needs("editor")
    def again(
        self,
        run_id: str,
        *,
        cache: bool = True,
        budget: NewBudget = None,
        on: Dataset | None = None,
    ) -> Run:
        """Start a new run with the same metrics, `on` other rows or on all of its own dataset."""
        run = self.as_repeated(self._get_repeatable(run_id))
        if (dataset := on or self.dataset_to_repeat(run)) is None:
            raise NotFound("The dataset that this trial was drawn from was deleted.")
        return self.start(
            self.unused_name(on.name if on else re.sub(r" \(\d+\)$", "", run.name)),
            dataset,
            run.checks,
            description="" if on else run.description,
            tags=run.tags,
            options=run.options.replace(cache=cache),
            budget=_budget(run, budget),
            system=run.system,
            changes=run.changes,
        )

    @needs("editor")
    def rejudge(self, run: Run, like: Run) -> Run:
        """Start a run that judges this run's answers as the other run's were judged."""
        self._get_repeatable(like.id)
        name = f"{run.name[:100]}, judged again"
        dataset = (
            self.save_answers(run, name) if run.system else self._store.datasets.get(run.dataset_id)
        )
        return self.start(
            name, dataset, like.checks, tags=run.tags, options=like.options, budget=like.budget
        )

    @needs("editor")
    def save_answers(self, run: Run, name: str) -> Dataset:
        """Save a live system's answers as a dataset, which can be judged without calling it."""
        if run.outputs == run.failed_outputs:
            raise UserError("The system has not answered any row yet.")
        rows = self._store.results.each_row(run)
        answered = (row.sample for row in rows if row.output and row.output.status == "answered")
        return self._store.datasets.add(checked_name(name, "dataset"), self._person.name, answered)

    @needs("editor")
    def work(self, run_id: str, functions: Functions = NO_FUNCTIONS) -> None:
        work(self._store, run_id, threading.Event(), functions)

    @needs("editor")
    def stop(self, run_id: str) -> None:
        self._store.runs.move(run_id, "stopped", only_from=["queued"])
        self._store.runs.move(run_id, "stopping", only_from=["running"])

    @needs("editor")
    def resume(
        self,
        run_id: str,
        *,
        retry_failures: bool = False,
        background: bool = True,
        functions: Functions = NO_FUNCTIONS,
        budget: NewBudget = None,
    ) -> None:
        """Queue what is missing, with whatever was mended. Failures count only if asked."""
        run = self._get_repeatable(run_id, functions)
        if run.status in ("running", "stopping"):
            raise UserError("This run is still being worked on.")
        now = mended(self._store, run)
        self.require_prices(now.checks, _budget(run, budget), now.system)
        recount_costs(self._store, run, now)
        taken = {"checks": now.checks, "system": now.system, "changes": now.changes}
        self._store.runs.change(run_id, lambda found: found.replace(**taken))
        self._store.runs.count_lost_calls(run)
        if budget is not None:
            self._store.runs.set_budget(run_id, _budget(run, budget))
        if retry_failures:
            self._store.scores.forget_failures(run_id)
        idle: list[RunStatus] = ["queued", "stopped", "paused", "completed"]
        self._store.runs.move(run_id, "queued", only_from=idle, background=background)

    @needs("editor")
    def delete(self, *run_ids: str) -> None:
        """Move all of these runs to the trash, or none if one is still going."""
        runs = list(map(self.get, run_ids))
        if active := next((run for run in runs if run.active), None):
            raise UserError(f"Stop the run “{active.name}” before you delete it.")
        for run in runs:
            self._store.trash.put("run", run.id, run.name, self._person.name)

    def require_prices(
        self, checks: Sequence[Check], budget: float | None, system: System | None
    ) -> None:
        if budget is None:
            return
        if not 0 <= budget < math.inf:
            raise Invalid({"budget": "Give the budget as a number of dollars, such as 5."})
        for connection in connections_of(checks, system).values():
            if not current(self._store, connection).priced:
                raise Invalid({"budget": unpriced(connection)})

    def _get_repeatable(self, run_id: str, functions: Functions = NO_FUNCTIONS) -> Run:
        run = self.get(run_id)
        if run.origin == "import":
            raise UserError("This run was imported, so it has no judge here. Start a new run.")
        if run.functions and functions == NO_FUNCTIONS:
            raise UserError(
                f"This run calls Python functions ({', '.join(run.functions)}), which are not "
                "stored. Resume it, or start it again, from Python."
            )
        return run


def _budget(run: Run, given: NewBudget) -> float | None:
    if given == "unlimited":
        return None
    return run.budget if given is None else given


def _description(name: str, description: str, tags: Sequence[str]) -> dict[str, Any]:
    tidy = dict.fromkeys(" ".join(tag.split()) for tag in tags if tag.strip())
    return {"name": checked_name(name, "run"), "description": description.strip(), "tags": [*tidy]}


def require_scorable(checks: Sequence[Check]) -> None:
    if not checks:
        raise Invalid({"metrics": "Choose at least one metric."})
    named: dict[str, Check] = {}
    for each in checks:
        name = each.metric.name
        if obstacle := judge_obstacle(each):
            raise Invalid(
                {"metrics": f"The {each.judge.name} judge cannot score {name}. {obstacle}"}
            )
        if named.setdefault(name, each) != each:
            raise Invalid({"metrics": f"Two different metrics are named {name}. Rename one."})
