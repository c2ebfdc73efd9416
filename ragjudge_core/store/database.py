"""The database, opened and upgraded to this release's format."""

import math
import shutil
import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DatabaseError, DBAPIError, OperationalError

from ragjudge_core.errors import StoreDamaged, StoreUnavailable, UserError, cause_of, needs_extra
from ragjudge_core.records import Record
from ragjudge_core.store import backup, revisions
from ragjudge_core.store.locks import locked

R = TypeVar("R", bound=Record)

BUSY_SECONDS = 10
LOG_TRIES = 6  # Each waits that long.
FILE = "ragjudge.db"
DAMAGE = ("malformed", "not a database")  # SQLite says so in these words.


def open_database(home: Path, database_url: str | None = None) -> sa.Engine:
    if database_url:
        try:
            from ragjudge_core.store import postgres  # It needs an extra.
        except ImportError:
            raise UserError(needs_extra("PostgreSQL", "team")) from None
    engine = postgres.postgres_engine(database_url) if database_url else _sqlite_engine(home)
    try:
        if database_url:
            engine.connect().close()  # A wrong URL should leave no folder behind.
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(engine, home / "migration.lock", wait=math.inf):
            _migrate(engine)
    except (OSError, DBAPIError) as error:
        if database_url and isinstance(error, DBAPIError):
            raise postgres.refusal(engine, error) from None
        _raise_if_damaged(cause_of(error))
        raise UserError(
            f"The data folder {home} cannot be opened ({cause_of(error)}). "
            "Set RAGJUDGE_HOME to a folder that you can write to."
        ) from error
    sa.event.listen(engine, "handle_error", postgres.explain if database_url else _explain)
    return engine


def _sqlite_engine(home: Path) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(home / FILE))
    engine = sa.create_engine(
        url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1, hide_parameters=True
    )
    sa.event.listen(engine, "connect", _configure)
    return engine


def write(engine: sa.Engine, statement: sa.Executable) -> bool:
    """Run a statement in a transaction of its own, and say whether it changed a row."""
    with engine.begin() as db:
        return bool(db.execute(statement).rowcount)


def read_column(engine: sa.Engine, query: sa.Executable) -> list[Any]:
    with engine.connect() as db:
        return list(db.scalars(query))


def read_records(engine: sa.Engine, bodies: sa.Executable, record: type[R]) -> list[R]:
    return [record.model_validate_json(body) for body in read_column(engine, bodies)]


def many_rows(engine: sa.Engine, query: sa.Executable) -> Sequence[Sequence[Any]]:
    """Fetch rows as the driver gives them, which for 100,000 rows is several times as quick."""
    with engine.connect() as db:
        try:
            return db.execute(query).cursor.fetchall()
        except sqlite3.DatabaseError as error:
            _raise_if_damaged(str(error))
            raise


def empty_log(engine: sa.Engine) -> bool:
    """Empty SQLite's log, which holds copies of deleted rows. A long reader can prevent that."""
    if engine.name != "sqlite":
        return True
    with engine.connect() as db:
        return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


def wipe(engine: sa.Engine, home: Path) -> None:
    """Leave no byte of what was deleted in the data folder, even by an earlier release."""
    for unpacked in home.glob("restoring-*"):  # Its restores left these when they were killed.
        shutil.rmtree(unpacked)
    if engine.name == "sqlite":
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.exec_driver_sql("VACUUM")
    if not any(empty_log(engine) for _ in range(LOG_TRIES)):
        raise StoreUnavailable(
            f"It is deleted, but {FILE}-wal keeps a copy while another program reads the store. "
            "Close that program, and do this again."
        )


def is_damaged(home: Path) -> bool:
    """Read the whole of a SQLite store, without changing it, to find whether it is sound."""
    try:
        with _read_only(home / FILE).connect() as db:
            if db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                return True
            # SQLite does not notice that the end of a long record was zeroed. JSON holds no NUL.
            (found := sa.MetaData()).reflect(db)
            bodies = (table.c.body for table in found.tables.values() if "body" in table.c)
            zeroed = (sa.func.instr(sa.cast(body, sa.LargeBinary), b"\0") > 0 for body in bodies)
            return any(db.scalar(sa.select(sa.exists().where(each))) for each in zeroed)
    except DatabaseError as error:
        return any(words in cause_of(error) for words in DAMAGE)


def _raise_if_damaged(cause: str) -> None:
    if any(words in cause for words in DAMAGE):
        raise damage_error(cause)


def damage_error(cause: str) -> StoreDamaged:
    return StoreDamaged(
        f"The data folder's {FILE} is damaged ({cause}). Bring back your latest backup with: "
        "ragjudge restore FILE --replace. That keeps the damaged file aside."
    )


def _explain(context: ExceptionContext) -> None:
    cause = str(context.original_exception)
    if isinstance(context.original_exception, sqlite3.DatabaseError):
        _raise_if_damaged(cause)
    if not isinstance(context.sqlalchemy_exception, OperationalError):
        return
    if "locked" in cause:
        advice = "The database is locked by another program. Close that program"
    elif "full" in cause or "disk I/O" in cause:
        advice = "The disk is full, or cannot be written. Make room on it"
    else:
        return
    raise StoreUnavailable(f"{advice}, then carry on. Nothing that was stored is lost.")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # A page holds several samples. This takes effect only in a new store, and only before WAL.
    connection.execute("PRAGMA page_size = 16384")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")


def _migrate(engine: sa.Engine) -> None:
    current, known = _revision(engine), revisions.known()
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise UserError("This store was written by a newer ragjudge. Upgrade to open it.")
    if current is not None and engine.name == "sqlite":
        file = Path(str(engine.url.database)).with_name(f"before-{known[-1]}.backup")
        backup.write(engine, file)
    try:
        with engine.begin() as db:
            if engine.name == "sqlite":
                # Otherwise rebuilding a table would delete the rows that refer to it.
                db.exec_driver_sql("PRAGMA foreign_keys = OFF")
                # Python's sqlite3 would otherwise commit each schema change by itself.
                db.exec_driver_sql("BEGIN")
            revisions.upgrade(db)
    except DatabaseError as error:
        if current is None:
            raise
        raise UserError(
            f"The store cannot be upgraded ({cause_of(error)}). Nothing was changed, so the "
            "release before this one still opens it."
        ) from None
    if engine.name == "sqlite":
        engine.dispose()  # New connections have their foreign keys on.


def _revision(engine: sa.Engine) -> str | None:
    if engine.name == "sqlite":
        if not (file := Path(str(engine.url.database))).exists():
            return None
        engine = _read_only(file)
    with engine.connect() as db:
        return revisions.current(db)


def _read_only(file: Path) -> sa.Engine:
    """Open a store that may not be ours to change, since setting a connection up writes to it."""
    connect = partial(sqlite3.connect, f"{file.resolve().as_uri()}?mode=ro", uri=True)
    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
