"""The tokens that scripts use for the routes under /api."""

import hashlib
import secrets
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.errors import Invalid, NotFound
from ragjudge_core.records import Person, Record, Role
from ragjudge_core.store.database import read_records, write
from ragjudge_core.store.tables import now, schema
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs

tokens = sa.Table(
    "tokens",
    schema,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("body", sa.Text, nullable=False),
)


class ApiToken(Record):
    """An API token, without its secret."""

    name: str
    role: Role
    project: str | None = None  # Such a token can only add rows to this project.
    creator: str
    created: datetime

    @property
    def power(self) -> str:
        return "adds rows" if self.project else self.role

    @property
    def holder(self) -> Person:
        return Person(name=f"{self.name} (token)", role=self.role)


class ApiTokens(Feature):
    def find(self, secret: str) -> ApiToken | None:
        return next(iter(self._select(tokens.c.digest == _digest(secret))), None)

    @needs("admin")
    def all(self) -> list[ApiToken]:
        return self._select(sa.true())

    @needs("admin")
    def issue(self, name: str, role: Role, project: str | None = None) -> str:
        """Create a token and return its secret, which cannot be read again."""
        name, secret = checked_name(name, "token"), f"rj_{secrets.token_urlsafe(32)}"
        token = ApiToken(
            name=name, role=role, project=project, creator=self._person.name, created=now()
        )
        row = {"name": name, "digest": _digest(secret), "body": token.model_dump_json()}
        try:
            write(self._store.engine, tokens.insert().values(row))
        except IntegrityError:
            raise Invalid({"name": f"There is already a token named {name}."}) from None
        return secret

    @needs("admin")
    def revoke(self, name: str) -> None:
        if not write(self._store.engine, tokens.delete().where(tokens.c.name == name)):
            raise NotFound(f"There is no token named {name}.")

    def _select(self, condition: sa.ColumnElement[bool]) -> list[ApiToken]:
        query = sa.select(tokens.c.body).where(condition).order_by(tokens.c.name)
        return read_records(self._store.engine, query, ApiToken)


def _digest(secret: str) -> str:
    """Hash a secret. It is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
