"""The callable model of a judge's frozen settings, and its prices."""

from collections.abc import Sequence
from functools import cache

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.providers.presets import PRESETS, from_environment, may_use_environment
from ragjudge_core.providers.prices import list_price
from ragjudge_core.records import Check, Connection, Judge, System
from ragjudge_core.store import Store
from ragjudge_core.store.tables import SYSTEM


def chat_model(store: Store, connection: Connection, policy: CallPolicy | None = None) -> ChatModel:
    if connection.id and store.trash.holds("connection", connection.id):
        raise JudgeUnavailable(
            f"The connection {connection.name} is in the trash. Restore it, or choose another."
        )
    connection = keeping_prices(connection, _saved(store, connection))
    connection = connection if connection.priced else with_list_price(connection)
    if policy and policy.budget and not connection.priced:
        raise JudgeUnavailable(unpriced(connection))
    key = store.connections.key(connection) or environment_key(connection)[1]
    return ChatModel(connection, key or None, policy, store.rate_limits(connection))


def current(store: Store, frozen: Connection) -> Connection:
    """Give a connection as a new run would use it, with today's address, limits and prices."""
    return with_list_price(_saved(store, frozen))


def _saved(store: Store, frozen: Connection) -> Connection:
    saved = store.connections.get(frozen.id) if frozen.id else None
    return saved.replace(name=frozen.name) if saved and saved.model == frozen.model else frozen


def with_list_price(connection: Connection) -> Connection:
    return connection.replace(list_price=None if connection.own_prices else list_price(connection))


def keeping_prices(frozen: Connection, now: Connection) -> Connection:
    """A run keeps the prices that it started with, unless it had none or now calls elsewhere."""
    return now.priced_as(frozen) if frozen.priced and frozen.endpoint == now.endpoint else now


def priced_today(
    store: Store, checks: Sequence[Check], system: System | None
) -> tuple[list[Check], System | None]:
    """Write today's prices into the connections that a run is about to freeze."""

    @cache
    def priced(connection: Connection) -> Connection:
        return connection.priced_as(current(store, connection))

    def with_prices(judge: Judge) -> Judge:
        return judge.replace(connection=priced(judge.connection)) if judge.connection else judge

    if system and (generator := system.generator):
        system = system.replace(
            generator=generator.replace(connection=priced(generator.connection))
        )
    return [check.replace(judge=with_prices(check.judge)) for check in checks], system


def unpriced(connection: Connection) -> str:
    return (
        f"A budget needs the prices of {connection.name}, which are not in the price list. "
        "Enter them on the Connections page, or with --price."
    )


def environment_key(connection: Connection) -> tuple[str, str]:
    """Give the variable and the key that this connection may use, or two empty strings."""
    preset = PRESETS[connection.provider]
    if not may_use_environment(connection):
        return "", ""
    return from_environment(preset.key_variable, *preset.other_key_variables)


def connections_of(checks: Sequence[Check], system: System | None) -> dict[str, Connection]:
    """Give the connection that each metric, or SYSTEM, is paid through."""
    used = {check.metric.name: check.judge.connection for check in checks}
    used[SYSTEM] = system.connection if system else None
    return {task: connection for task, connection in used.items() if connection}
