"""Backup and restore. Only commands use them, because a page must never name a path."""

from pathlib import Path

from ragjudge_core.errors import UserError
from ragjudge_core.results.deciding import decide_old_runs
from ragjudge_core.runs.background import every_kind
from ragjudge_core.settings import Settings
from ragjudge_core.store import backup, database, locks
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

IN_USE = (
    "A ragjudge server, worker or run is using this store. Stop it, and then restore. "
    "Nothing was changed."
)


class Backups(Feature):
    @needs("admin")
    def write(self, file: Path) -> None:
        with self._store.engine.connect() as db:
            if backup.is_empty(db):
                raise _nothing_to_back_up(self._workspace.settings)
        backup.write(self._store.engine, file)

    @needs("admin")
    def restore(self, file: Path, *, replace: bool = False) -> dict[str, list[str]]:
        """Restore a backup, and name the `connections` and `systems` that need keys again."""
        if locks.is_in_use(self._store.home, self._store.engine):
            raise UserError(IN_USE)
        keyless = backup.restore(self._store.engine, file, self._store.home, replace=replace)
        decide_old_runs(self._store)
        for kind in every_kind(self._store):
            kind.after_restore()
        return keyless


def place(settings: Settings) -> str:
    if settings.database_url:
        return "the PostgreSQL database of RAGJUDGE_DATABASE_URL"
    return f"the data folder {settings.home.expanduser().resolve()}"


def require_store(settings: Settings) -> None:
    """Refuse a mistyped data folder, which opening it would create."""
    if not settings.database_url and not (settings.home.expanduser() / database.FILE).exists():
        raise _nothing_to_back_up(settings)


def _nothing_to_back_up(settings: Settings) -> UserError:
    return UserError(
        f"There is nothing in {place(settings)}, so no backup was written. "
        "Check RAGJUDGE_HOME and RAGJUDGE_DATABASE_URL."
    )


def require_sound() -> None:
    """Refuse a damaged SQLite store. It reads all of it, so it is for after a failure."""
    settings = Settings()
    if not settings.database_url and database.is_damaged(settings.home.expanduser()):
        raise database.damage_error("a record is garbled")


def set_damage_aside(settings: Settings, file: Path) -> Path | None:
    """Move a damaged SQLite store into a folder, and give it, if the backup can take its place.

    No workspace is needed, since a damaged store may not open.
    """
    home = settings.home.expanduser().resolve()
    if settings.database_url or not database.is_damaged(home):
        return None
    if locks.is_in_use(home):
        raise UserError(IN_USE)
    backup.require_restorable(file, home)
    (aside := home / f"damaged-{now():%Y%m%d-%H%M%S}").mkdir()
    for part in (home / f"{database.FILE}{ending}" for ending in ("", "-wal", "-shm")):
        if part.exists():
            part.rename(aside / part.name)
    return aside
