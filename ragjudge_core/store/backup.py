"""A backup is a gzipped SQLite store without keys, whichever database it was taken from.

So the migrations that upgrade a store also upgrade an old backup, and gzip's checksum finds damage.
"""

import gzip
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa
from sqlalchemy.exc import DatabaseError

from ragjudge_core.errors import UserError, cause_of
from ragjudge_core.records import ACTIVE
from ragjudge_core.store import revisions, tables
from ragjudge_core.store.vault import is_sealed
from ragjudge_core.whole_files import PRIVATE, replacing

BATCH_ROWS = 200
SQLITE = b"SQLite format 3\0"
HEAD_BYTES = 1_000_000  # The names of the tables come within this many.
LIBRARIES_TABLES = ("alembic_", "procrastinate_")
LEFT_OUT = ""  # Stands in for a key, so that a restore can tell who had one.


def write(engine: sa.Engine, file: Path) -> None:
    """Back up the store as it is at one moment. The file appears whole or not at all."""
    try:
        _require_replaceable(file)
        with _scratch(file.parent, BytesIO()) as (plain, copy):
            with _snapshot(engine) as db:
                revisions.upgrade(copy, str(revisions.current(db)))
                _replace_rows(copy, db, _without_keys)
            copy.commit()
            with replacing(file, PRIVATE) as out, gzip.GzipFile("", "wb", 1, out) as packed:
                shutil.copyfileobj(plain, packed)
    except (OSError, DatabaseError) as error:
        raise UserError(
            f"The backup {file} cannot be written ({cause_of(error)}). Check that its folder "
            "exists and has room. Nothing was changed."
        ) from None


def restore(engine: sa.Engine, file: Path, home: Path, *, replace: bool) -> dict[str, list[str]]:
    """Restore a backup in one transaction. Give the names of what had a key, by table."""
    with _unpacked(file, home) as source, engine.begin() as db:
        if not replace and not is_empty(db):
            raise UserError(
                "This store is not empty. Restore into a new one, or give --replace to lose "
                "all that it holds."
            )
        keyless, every = _remove_keys(source), tables_of(db)
        runs, sign_outs = every["runs"], every["sign_outs"]
        source.execute(runs.update().where(runs.c.status.in_(ACTIVE)).values(status="stopped"))
        # A restore must not let back in whoever has signed out since the backup.
        _copy(db, sign_outs.select(), source, sign_outs, "OR REPLACE")
        _replace_rows(db, source, sa.select)
        return keyless


def require_restorable(file: Path, home: Path) -> None:
    with _unpacked(file, home):
        pass


def is_empty(db: sa.Connection) -> bool:
    return not any(db.scalar(sa.select(each.select().exists())) for each in tables_of(db).values())


def tables_of(db: sa.Connection) -> dict[str, sa.Table]:
    """Give a store's tables, owners first. They are read from it, so no feature need be known."""
    found = sa.MetaData()
    found.reflect(db, only=lambda name, _: not name.startswith(LIBRARIES_TABLES))
    return {table.name: table for table in found.sorted_tables}


@contextmanager
def _snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    with engine.connect() as db:
        if engine.name == "sqlite":
            db.exec_driver_sql("BEGIN")  # Python's sqlite3 begins none for reading.
        else:
            db.execution_options(isolation_level="REPEATABLE READ")
        yield db


@contextmanager
def _scratch(folder: Path, contents: BufferedIOBase) -> Iterator[tuple[BinaryIO, sa.Connection]]:
    """Open a file both as itself and as a database. It has no name, so a kill leaves nothing."""
    path = folder / f".ragjudge-{secrets.token_hex(5)}"
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    path.touch(PRIVATE)
    try:
        with path.open("r+b", buffering=0) as file, engine.connect() as db:
            with suppress(PermissionError):  # Windows keeps the name of an open file.
                path.unlink()
            shutil.copyfileobj(contents, file)
            db.exec_driver_sql("PRAGMA synchronous = OFF")
            db.exec_driver_sql("PRAGMA journal_mode = OFF")
            yield file, db
            db.commit()  # With no journal, it cannot roll back.
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def _unpacked(file: Path, home: Path) -> Iterator[sa.Connection]:
    """Open a copy of the backup, upgraded to this release's format, and explain any failure."""
    try:
        with gzip.open(file) as packed:
            if packed.read(len(SQLITE)) != SQLITE:
                raise _damaged_error(file)
            packed.seek(0)
            with _scratch(home, packed) as (_, db):
                if (revision := revisions.current(db)) is None:
                    raise _damaged_error(file)
                if revision not in revisions.known():
                    raise UserError(
                        f"{file} was written by a newer ragjudge. Upgrade to restore it."
                    )
                revisions.upgrade(db)
                if is_empty(db):
                    raise UserError(f"{file} is a backup of an empty store. Nothing was changed.")
                yield db
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _damaged_error(file) from None
    except (OSError, DatabaseError) as error:
        raise UserError(
            f"{file} cannot be restored ({cause_of(error)}). Nothing was changed."
        ) from None


def _replace_rows(
    db: sa.Connection, source: sa.Connection, rows_of: Callable[[sa.Table], sa.Select[Any]]
) -> None:
    every = tables_of(db).values()
    for table in reversed(every):
        db.execute(table.delete())
    for table in every:
        _copy(source, rows_of(table), db, table)


def _copy(
    source: sa.Connection, query: sa.Select[Any], db: sa.Connection, to: sa.Table, *prefixes: str
) -> None:
    insert = to.insert().prefix_with(*prefixes)
    with source.execute(query.execution_options(yield_per=BATCH_ROWS)) as rows:
        for batch in rows.partitions():
            db.execute(insert, [dict(zip(to.c.keys(), row, strict=True)) for row in batch])


def _without_keys(table: sa.Table) -> sa.Select[Any]:
    columns = (sa.case((x.is_not(None), LEFT_OUT)) if is_sealed(x) else x for x in table.c)
    is_kept = table.name != "tokens"  # A restore would undo their revoking.
    return sa.select(*columns).where(sa.literal(is_kept))


def _remove_keys(db: sa.Connection) -> dict[str, list[str]]:
    keyless: dict[str, list[str]] = {}
    for table in tables_of(db).values():
        for column in filter(is_sealed, table.c):
            if "name" in table.c:
                had = db.scalars(sa.select(table.c.name).where(column.is_not(None)))
                keyless[table.name] = sorted({*had, *keyless.get(table.name, ())})
            db.execute(table.update().values({column: None}))
    return {table: names for table, names in keyless.items() if names}


def _require_replaceable(file: Path) -> None:
    """Replace only a backup, so that a slip cannot overwrite the store, secret or a dataset."""
    if file.is_file():
        with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(file) as existing:
            head = existing.read(HEAD_BYTES)
            is_backup = head.startswith(SQLITE) and tables.score_bodies.name.encode() in head
            if is_backup or not file.stat().st_size:
                return
    if file.exists():
        raise UserError(f"{file} exists, and is not a backup. Choose another name.")


def _damaged_error(file: Path) -> UserError:
    return UserError(
        f"{file} is damaged, cut off, or not a ragjudge backup. Copy it again, or use an earlier "
        "one. Nothing was changed."
    )
