"""What is particular to PostgreSQL. Only a store that has a database URL imports it."""

import json
import secrets
from typing import Any

import sqlalchemy as sa
from psycopg import Connection
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from ragjudge_core.errors import StoreUnavailable, UserError

SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
# With keep-alives, a machine that vanishes is noticed, and loses its locks, within a minute.
DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "client_encoding": "utf8"}
DEFAULTS["application_name"] = f"ragjudge {secrets.token_hex(4)}"  # It tells processes apart.
SERVER_KEEPALIVES = {"idle": 30, "interval": 10, "count": 3}


def postgres_engine(database_url: str) -> sa.Engine:
    engine = sa.create_engine(
        _parsed(database_url),
        max_overflow=-1,
        hide_parameters=True,
        pool_pre_ping=True,
        json_serializer=lambda cells: json.dumps({k: _storable(v) for k, v in cells.items()}),
    )
    sa.event.listen(engine, "connect", _configure)
    return engine


def refusal(engine: sa.Engine, error: DBAPIError) -> UserError:
    return UserError(
        f"The database cannot be opened ({_cause(engine.url, error.orig)}). "
        "Check RAGJUDGE_DATABASE_URL, and that PostgreSQL is running."
    )


def explain(context: ExceptionContext) -> None:
    failed = context.is_disconnect or isinstance(context.sqlalchemy_exception, OperationalError)
    if failed and context.engine and not context.is_pre_ping:
        cause = _cause(context.engine.url, context.original_exception)
        raise StoreUnavailable(
            f"The database is not available ({cause}). Nothing that was stored is lost."
        )


def _parsed(database_url: str) -> sa.URL:
    """Parse the URL. No message quotes it, since a mistyped one can have its password anywhere."""
    try:
        url = sa.make_url(database_url.strip())
    except (ArgumentError, ValueError):
        url = None
    if url and url.drivername in SCHEMES and url.database and database_url.count("@") < 2:
        return url.set(drivername="postgresql+psycopg", query=DEFAULTS | dict(url.query))
    raise UserError(
        "RAGJUDGE_DATABASE_URL should look like postgresql://USER:PASSWORD@HOST:5432/DATABASE. "
        "In a password, write @ as %40 and % as %25. To use SQLite, leave it unset."
    )


def _cause(url: sa.URL, error: BaseException | None) -> str:
    cause = " ".join(str(error).partition("\n")[0].split())
    return cause.replace(url.password, "***") if url.password else cause


def _storable(text: str) -> str:
    """Replace NUL, which PostgreSQL's text cannot hold. Records keep it, since JSON escapes it."""
    return text.replace("\x00", "\ufffd")


class _TextDumper(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        return super().dump(_storable(obj))


def _configure(connection: Connection[Any], _record: object) -> None:
    connection.adapters.register_dumper(str, _TextDumper)
    for name, value in SERVER_KEEPALIVES.items():
        connection.execute(f"SET tcp_keepalives_{name} = {value}")
    connection.commit()
