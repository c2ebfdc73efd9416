"""For commands only: a page must never name a path."""

from pathlib import Path

from ragjudge_core.store import backup
from ragjudge_core.workspace.roles import UseCases, needs


class Backups(UseCases):
    @needs("admin")
    def write(self, file: Path) -> None:
        backup.write(self._store.engine, file)

    @needs("admin")
    def restore(self, file: Path, *, replace: bool = False) -> dict[str, list[str]]:
        """Gives the names of the `connections` and `systems` that need their keys again."""
        return backup.restore(self._store.engine, file, self._store.home, replace=replace)
