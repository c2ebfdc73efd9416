"""A run takes up what was mended in its connections and its system since it started.

Results of two models are never mixed. Once a model or a system has given a run results, the run
takes only a new way to reach it, and says that it left the rest.
"""

from ragjudge_core.errors import UserError
from ragjudge_core.records import Connection, Judge, Run, System
from ragjudge_core.results import costs
from ragjudge_core.runs.judges import connections_of, keeping_prices, with_list_price
from ragjudge_core.store import Store

LEFT = "so this run keeps {}. Run again uses the change."
MIXED_METHODS = (
    "The embedded judge has a newer method since this run began, which scores the remaining "
    "rows. Run again to score all the rows alike."
)


def mended(store: Store, run: Run, *, afresh: bool = False) -> Run:
    """Give the run with today's settings, and notes of them. `afresh` ignores its results."""
    notes: list[str] = []
    judges: dict[Judge, Judge] = {}
    for judge in dict.fromkeys(check.judge for check in run.checks):
        if judge.connection:
            its = [c.metric.name for c in run.checks if c.judge.identity == judge.identity]
            used = not afresh and store.runs.has_verdicts(run.id, its)
            saved = store.connections.get(judge.connection.id) or judge.connection
            connection = _successor(judge.connection, saved, notes, used=used)
            judges[judge] = judge.replace(connection=connection)
    is_half_scored = not afresh and 0 < run.done - run.failed < run.total
    if is_half_scored and any(check.judge.is_outdated for check in run.checks):
        notes.append(MIXED_METHODS)
    answered = not afresh and run.outputs > run.failed_outputs
    system = run.system and _system(store, run.system, notes, used=answered)
    earlier = [] if afresh else run.changes
    return run.replace(
        checks=[check.replace(judge=judges.get(check.judge, check.judge)) for check in run.checks],
        system=system,
        changes=list(dict.fromkeys([*earlier, *notes])),
    )


def with_latest_metrics(store: Store, run: Run) -> Run:
    """Follow the edits of the team's own metrics. A pass mark that was moved on the run stays."""
    latest, notes, checks = {each.name: each for each in store.metrics.latest()}, [], []
    for check in run.checks:
        old, new = check.metric, latest.get(check.metric.name)
        # A metric from a file can have the name of a saved one.
        saved = (
            x for x in store.metrics.versions(old.name) if x == old.replace(threshold=x.threshold)
        )
        if new and (was := next(saved, new)) != new:
            notes.append(
                f"{new.title} was edited, so version {new.version} is used, not {old.version}."
            )
            old = new if old == was else new.replace(threshold=old.threshold)
        checks.append(check.replace(metric=old))
    return run.replace(checks=checks, changes=[*run.changes, *notes])


def recount_costs(store: Store, run: Run, now: Run) -> None:
    """Apply corrected prices to the calls already made, so that the budget counts them rightly."""
    before = connections_of(run.checks, run.system)
    for task, new in connections_of(now.checks, now.system).items():
        old = before.get(task, new)
        if old.endpoint == new.endpoint and old.own_prices != new.own_prices:
            usage = store.scores.usage(run.id)[task]
            if (cost := new.cost(usage.input_tokens, usage.output_tokens)) is not None:
                unpriced = usage.unpriced if old.priced or not usage.input_tokens else 0
                store.runs.set_cost(run.id, task, cost, unpriced)


def _successor(old: Connection, new: Connection, notes: list[str], *, used: bool) -> Connection:
    if new.model != old.model and used:
        notes.append(
            f"{new.name} now calls {new.model}, but {old.model} has already done some rows, "
            + LEFT.format(old.model)
        )
        return old
    is_repriced = new.own_prices != old.own_prices
    new = keeping_prices(old, new) if used and not is_repriced else with_list_price(new)
    changes = [("model", old.model, new.model), ("address", old.base_url, new.base_url)]
    if is_repriced:
        changes.append(("price", costs.prices(old), costs.prices(new)))
    for what, was, now in changes:
        if was != now:
            notes.append(f"The {what} of {new.name} was changed from {was} to {now}.")
    return new.replace(name=old.name) if new.id == old.id else new


def _system(store: Store, frozen: System, notes: list[str], *, used: bool) -> System:
    if frozen.id and store.trash.holds("system", frozen.id):
        raise UserError(f"The system {frozen.name} is in the trash. Restore it first.")
    saved = store.systems.get(frozen.id) or frozen
    wanted = saved.replace(name=frozen.name, retrieve_only=frozen.retrieve_only)
    taken = wanted
    if used:
        # Where a service is, and how its reply is read, do not change what it answers.
        service = frozen.service
        if service and wanted.service:
            service = wanted.service.replace(body=service.body)
        taken = frozen.replace(service=service)
    if _settings(frozen) != _settings(taken):
        notes.append(f"The system {frozen.name} was changed, and this run uses the change.")
    if _settings(taken) != _settings(wanted):
        notes.append(
            f"The system {frozen.name} was changed after it had answered some rows, "
            + LEFT.format("the earlier settings")
        )
    if frozen.generator and taken.generator and wanted.generator:
        old, new = frozen.generator.connection, wanted.generator.connection
        connection = _successor(old, store.connections.get(new.id) or new, notes, used=used)
        taken = taken.replace(generator=taken.generator.replace(connection=connection))
    return taken


def _settings(system: System) -> list[object]:
    """List all that a system does but its connection, whose changes have notes of their own."""
    generator = system.generator and system.generator.model_dump(exclude={"connection"})
    return [generator, system.service, system.bedrock, system.search]
