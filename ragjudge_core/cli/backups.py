from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def backup(file: Annotated[Path, Argument(help="The file to write.")]) -> None:
    """Copy everything but the keys to one file. Runs can go on meanwhile."""
    from ragjudge_core.foreground import console, working

    working.open_workspace().backups.write(file)
    console.tell(f"Backed up to {file}, without keys.")


def restore(
    file: Annotated[Path, Argument(help="A file that `ragjudge backup` wrote.")],
    replace: Annotated[
        bool, Option("--replace", help="Lose all that the store holds now.")
    ] = False,
) -> None:
    """Bring a backup back, into SQLite or PostgreSQL. Stop the server and workers first."""
    from ragjudge_core.foreground import console, working

    keyless = working.open_workspace().backups.restore(file, replace=replace)
    console.tell(f"Restored {file}. Any run that was active is stopped, and can be resumed.")
    for page, names in keyless.items():
        console.tell(f"Enter the keys again on the {page.title()} page, for: {', '.join(names)}.")
