"""Named locks that die with their holder: files beside SQLite, advisory locks in PostgreSQL."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from ragjudge_core.errors import StoreUnavailable

# It raises StoreUnavailable if a held lock has been lost, which a file's never is.
VerifyHeld = Callable[[], object]
RETRY_SECONDS = 0.05
OTHER_PROCESSES = sa.text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND "
    "application_name LIKE 'ragjudge %' AND application_name <> current_setting('application_name')"
)


@contextmanager
def locked(engine: sa.Engine, path: Path, wait: float = 0) -> Iterator[VerifyHeld | None]:
    """Hold a lock, or give None if it stays taken for `wait`. PostgreSQL uses the file's name."""
    with ExitStack() as stack:
        held = None
        if engine.name == "postgresql":
            held = stack.enter_context(_advisory(engine, path.name, wait))
        else:
            with suppress(Timeout):
                stack.enter_context(FileLock(path, timeout=wait))
                held = lambda: None  # noqa: E731
        yield held


@contextmanager
def using(home: Path) -> Iterator[None]:
    """Mark a data folder as in use by this process, so that no restore goes ahead meanwhile."""
    path = home / f"in-use-{secrets.token_hex(5)}.lock"
    try:
        with FileLock(path):
            yield
    finally:
        path.unlink(missing_ok=True)


def is_in_use(home: Path, engine: sa.Engine | None = None) -> bool:
    """Tell whether a server or a run uses the folder or, from any machine, the database."""
    if engine and engine.name == "postgresql":
        with engine.connect() as db:
            return bool(db.scalar(OTHER_PROCESSES))
    try:
        for path in home.glob("in-use-*.lock"):
            with FileLock(path, timeout=0):
                pass
            path.unlink(missing_ok=True)  # Its process was killed.
    except Timeout:
        return True
    return False


@contextmanager
def _advisory(engine: sa.Engine, name: str, wait: float) -> Iterator[VerifyHeld | None]:
    take = sa.select(sa.func.pg_try_advisory_lock(sa.func.hashtextextended(name, 0)))
    deadline = time.monotonic() + wait
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        while not (held := db.scalar(take)) and time.monotonic() < deadline:
            time.sleep(RETRY_SECONDS)
        try:
            yield partial(db.execute, sa.select(1)) if held else None
        finally:
            if held and not db.invalidated:
                # A connection that has dropped has lost its lock already.
                with suppress(StoreUnavailable):
                    db.execute(sa.select(sa.func.pg_advisory_unlock_all()))
