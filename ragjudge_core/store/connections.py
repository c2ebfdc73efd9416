"""Saved connections and systems. Each has a name, a version and perhaps a sealed secret."""

import json
from typing import Generic, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.errors import Conflict, Invalid, JudgeUnavailable
from ragjudge_core.records import Connection, Kind, System
from ragjudge_core.store.database import read_column, read_records, write
from ragjudge_core.store.tables import connections, new_id, systems
from ragjudge_core.store.trash import kept
from ragjudge_core.store.vault import Vault

Saved = TypeVar("Saved", Connection, System)


class _NamedStore(Generic[Saved]):
    _kind: Kind
    _record: type[Saved]
    _secret: sa.Column[str]

    def __init__(self, engine: sa.Engine, vault: Vault) -> None:
        self._engine = engine
        self._vault = vault
        self._table = self._secret.table
        self._kept = kept(self._kind, self._table.c.id)

    def all(self, *, trashed: bool = False) -> list[Saved]:
        query = sa.select(self._table.c.body).where(~self._kept if trashed else self._kept)
        return read_records(self._engine, query.order_by(self._table.c.name), self._record)

    def get(self, id: str | None) -> Saved | None:
        return next((saved for saved in self.all() if saved.id == id), None)

    def delete(self, id: str) -> None:
        write(self._engine, self._table.delete().where(self._table.c.id == id))

    def _save(self, seen: Saved, secret: str | None) -> Saved:
        """Add a record, or change it if it is still at the version that was seen.

        A secret of None keeps the stored one, and "" removes it.
        """
        saved, table = seen.replace(id=seen.id or new_id(), version=seen.version + 1), self._table
        values: dict[str, str | None] = {"name": saved.name, "body": saved.model_dump_json()}
        if secret is not None:
            values[self._secret.name] = self._vault.seal(secret) if secret else None
        statement: sa.Executable = table.insert().values(id=saved.id, **values)
        if seen.id:
            if (body := self._cell(table.c.body, seen)) is None:
                raise Conflict(
                    f"{seen.name} was deleted meanwhile. Restore it from the trash first."
                )
            is_current = self._record.model_validate_json(body).version == seen.version
            unchanged = table.c.id == seen.id, table.c.body == body, sa.literal(is_current)
            statement = table.update().where(*unchanged).values(values)
        try:
            if not write(self._engine, statement):
                raise Conflict(
                    f"Someone changed {seen.name} while you were editing it, so nothing was saved."
                )
        except IntegrityError:
            taken = f"There is already a {self._kind} named {saved.name}, here or in the trash."
            raise Invalid({"name": taken}) from None
        return saved

    def _cell(self, column: sa.ColumnElement[str], of: Saved) -> str | None:
        query = sa.select(column).where(self._table.c.id == of.id, self._kept)
        return next(iter(read_column(self._engine, query)), None)


class ConnectionStore(_NamedStore[Connection]):
    _kind, _record, _secret = "connection", Connection, connections.c.sealed_key

    def save(self, connection: Connection, key: str | None) -> Connection:
        return self._save(connection, key)

    def key(self, connection: Connection) -> str | None:
        """Give the stored key, but only for the address that it was saved with."""
        query = connections.select().where(connections.c.id == connection.id, self._kept)
        with self._engine.connect() as db:
            found = db.execute(query).first()
        if found is None or found.sealed_key is None:
            return None
        if Connection.model_validate_json(found.body).base_url != connection.base_url:
            return None
        key = self._vault.open(found.sealed_key)
        if key is None:
            raise JudgeUnavailable(
                f"The key of {connection.name} cannot be decrypted. {self._vault.explain_failure()}"
            )
        return key


class SystemStore(_NamedStore[System]):
    _kind, _record, _secret = "system", System, systems.c.sealed_headers

    def all(self, *, trashed: bool = False) -> list[System]:
        """List the systems, or those in the trash. Each has its connection as that is now."""
        current = {each.id: each for each in ConnectionStore(self._engine, self._vault).all()}

        def following(system: System) -> System:
            if (generator := system.generator) and (now := current.get(generator.connection.id)):
                return system.replace(generator=generator.replace(connection=now))
            return system

        return list(map(following, super().all(trashed=trashed)))

    def save(self, system: System, secret_headers: dict[str, str]) -> System:
        # They are sealed with their URL, so that they can never be sent to another.
        bound = json.dumps([system.service and system.service.url, secret_headers])
        return self._save(system, bound if secret_headers else "")

    def stored_secrets(self, system: System) -> dict[str, str]:
        """Give the secret headers that can be decrypted, and were saved for this system's URL."""
        sealed = self._cell(self._secret, system) or ""
        url, headers = json.loads(self._vault.open(sealed) or "[null, {}]")
        return dict(headers) if system.service and url == system.service.url else {}

    def secret_headers(self, system: System) -> dict[str, str]:
        stored = self.stored_secrets(system)
        wanted = system.service.secret_headers if system.service else []
        if missing := [name for name in wanted if name not in stored]:
            problem = "is not stored for this URL. Enter it again on the Systems page."
            if (sealed := self._cell(self._secret, system)) and not self._vault.open(sealed):
                problem = f"cannot be decrypted. {self._vault.explain_failure()}"
            raise JudgeUnavailable(f"The secret header {missing[0]} of {system.name} {problem}")
        return {name: stored[name] for name in wanted}
