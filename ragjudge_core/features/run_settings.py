"""The conversion of settings from a command, Python or a file into a run, and back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from ragjudge_core.errors import UserError
from ragjudge_core.features import json_file
from ragjudge_core.features.compare.starting import Together
from ragjudge_core.metrics import catalogue, custom
from ragjudge_core.records import (
    CODE,
    DEFAULT_METRICS,
    Check,
    Connection,
    Dataset,
    Judge,
    Metric,
    Origin,
    Run,
    RunOptions,
    RunSettings,
    System,
    columns_in,
)
from ragjudge_core.results.deciding import with_pass_marks, with_tuning
from ragjudge_core.runs.answering import KINDS
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.runs import make_check, require_scorable
from ragjudge_core.workspace.systems import require_sound

WRITTEN_BY_USERS = {"name", "title", "version", "description", "instructions", "levels", "rule"}
WRITTEN_BY_USERS |= {"needs", "optional", "basis", "higher_is_better", "threshold"}


@dataclass(frozen=True)
class Prepared:
    """Settings that were found sound, before a dataset is stored or a call is paid for."""

    settings: RunSettings
    checks: list[Check]
    system: System | None

    @property
    def options(self) -> RunOptions:
        return RunOptions(concurrency=self.settings.concurrency, cache=self.settings.cache)


class FromSettings(Feature):
    def prepare(self, settings: RunSettings) -> Prepared:
        given = filter(None, (settings.judge or "embedded", settings.custom_judge))
        judges = [self._judge(each).writing_in(settings.language) for each in given]
        wanted = DEFAULT_METRICS if settings.metrics is None else settings.metrics
        metrics = [self._workspace.metrics.get(m) if isinstance(m, str) else m for m in wanted]
        checks = [make_check(metric, *judges) for metric in metrics]
        checks = with_pass_marks(checks, settings.pass_marks)
        checks = with_tuning(checks, settings.tuning) if settings.tuning else checks
        require_scorable(checks)
        system = self._system(settings.system) if settings.system else None
        if settings.retrieve_only and not system:
            raise UserError("Retrieving only needs a system. Give one, or drop that option.")
        system = system and system.replace(retrieve_only=settings.retrieve_only)
        if system:
            require_sound(system)
        self._workspace.runs.require_prices(checks, settings.budget, system)
        return Prepared(settings, checks, system)

    def start(
        self,
        prepared: Prepared,
        dataset: Dataset,
        origin: Origin,
        trial: int | None = None,
        **fields: Any,
    ) -> Run:
        settings = prepared.settings
        return self._workspace.runs.start(
            settings.name or dataset.name,
            dataset,
            self._checks(prepared, dataset),
            description=settings.description,
            tags=settings.tags,
            options=prepared.options,
            budget=settings.budget,
            trial=trial,
            system=prepared.system,
            origin=origin,
            **fields,
        )

    def start_each(
        self, prepared: Prepared, dataset: Dataset, systems: Sequence[System], trial: int | None
    ) -> list[Run]:
        """Queue a command's run of each system, under one budget."""
        settings = prepared.settings
        return Together(self._workspace).start(
            settings.name or systems[0].name,
            [dataset],
            prepared.checks,
            systems,
            **settings.model_dump(include={"description", "tags", "budget"}),
            options=prepared.options,
            trial=trial,
            origin="command",
        )

    def _checks(self, prepared: Prepared, dataset: Dataset) -> list[Check]:
        """Add to the default metrics what a logged conversation calls for."""
        is_logged = "next_message" in dataset.supplied and not prepared.system
        if prepared.settings.metrics is not None or not is_logged:
            return prepared.checks
        [objection] = (each for each in catalogue.built_in() if each.name == "objection")
        return [*prepared.checks, Check(metric=objection, judge=CODE)]

    def _judge(self, given: str | Connection) -> Judge:
        """Find the judge. A connection not saved here takes its key from the environment."""
        if isinstance(given, str):
            return self._workspace.connections.judge(given)
        for judge in self._workspace.connections.judges():
            if (saved := judge.connection) and _model_of(saved) == _model_of(given):
                return judge
        limits = (given.requests_per_minute, given.tokens_per_minute, given.timeout)
        name = f"{given.provider}:{given.model}"
        judge = self._workspace.connections.judge(name, given.base_url, given.own_prices, *limits)
        assert judge.connection
        return judge.replace(connection=judge.connection.replace(from_file=given.from_file))

    def _system(self, given: str | System) -> System:
        if isinstance(given, str):
            return self._workspace.systems.get(given)
        if generator := given.generator:
            connection = self._judge(generator.connection).connection
            return given.replace(generator=generator.replace(connection=connection))
        return given


def _model_of(connection: Connection) -> tuple[str, ...]:
    return connection.name, connection.provider, connection.endpoint


def as_file(run: Run) -> bytes:
    """Write a run's settings as a file that holds no key and works in an empty data folder."""
    judged = [each for each in run.checks if each.judge.is_a_model]
    built_in = [each.judge for each in judged if each.metric.built_in]
    own = [each.judge for each in judged if not each.metric.built_in]
    judge, custom_judge = (next(iter(judges), None) for judges in (built_in or own, own))
    fields = RunSettings(
        **run.model_dump(include={"name", "description", "tags", "budget"}),
        **run.options.model_dump(),
        dataset=run.trial_of or run.dataset_id,
        metrics=[_portable(each.metric) for each in run.checks],
        judge=_unsaved(judge) or "embedded",
        custom_judge=_unsaved(custom_judge) if custom_judge != judge else None,
        language=next(filter(None, (each.judge.language for each in judged)), None),
        pass_marks={m.name: m.threshold for m in run.metrics if m.built_in and _is_moved(m)},
        tuning=run.tuning,
        system=run.system and run.system.replace(creator="", retrieve_only=False),
        retrieve_only=bool(run.system and run.system.retrieve_only),
    )
    always = fields.model_dump(include={"metrics", "judge"}, exclude_defaults=False)
    found = always | fields.model_dump(exclude_defaults=True)
    return f"{json.dumps(found, ensure_ascii=False, indent=2)}\n".encode()


def _is_moved(metric: Metric) -> bool:
    name = metric.name.partition("@")[0]
    return any(x.name == name and x.threshold != metric.threshold for x in catalogue.built_in())


def _portable(metric: Metric) -> str | Metric:
    return metric.name if metric.built_in else Metric(**metric.model_dump(include=WRITTEN_BY_USERS))


def _unsaved(judge: Judge | None) -> Connection | None:
    if not (judge and judge.connection):
        return None
    return judge.connection.replace(id=None, version=0, list_price=None)


def from_file(data: bytes, source: str) -> RunSettings:
    settings = checked(json_file.read(data, source), source)
    if isinstance(settings.system, System) and settings.system.kind not in KINDS:
        raise UserError(f"The system of {source} cannot be run from a file.")

    def finished(metric: Metric) -> Metric:
        draft = Metric(**metric.model_dump(include=WRITTEN_BY_USERS))
        return custom.finish(draft, columns_in(draft.needs + draft.optional))

    metrics = settings.metrics and [
        x if isinstance(x, str) else finished(x) for x in settings.metrics
    ]
    judges = {name: _untrusted(getattr(settings, name)) for name in ("judge", "custom_judge")}
    if isinstance(system := settings.system, System) and (writer := system.generator):
        system = system.replace(generator=writer.replace(connection=_untrusted(writer.connection)))
    return settings.replace(metrics=metrics, system=system, **judges)


def _untrusted(given: str | Connection | None) -> str | Connection | None:
    return given.replace(from_file=True) if isinstance(given, Connection) else given


def checked(fields: object, source: str) -> RunSettings:
    try:
        return RunSettings.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[-1]  # A field may be a name or a record; the latter says more.
        place = ".".join(
            str(part) for part in fault["loc"] if str(part).islower() or isinstance(part, int)
        )
        raise UserError(
            f"In {source}, {place or 'the top level'} is wrong: {fault['msg']}."
        ) from None
