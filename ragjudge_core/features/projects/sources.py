"""The sources that a project must go and look at: a folder, and a trace server."""

import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from stat import S_ISREG

from ragjudge_core.datasets.limits import valid_text
from ragjudge_core.errors import Cancelled, StoreUnavailable, UserError
from ragjudge_core.features.projects import pulls
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.store import ProjectStore
from ragjudge_core.records import Record
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile

STILL = timedelta(seconds=15)  # A file that has not changed for so long is whole.
STILL_MID_LINE = timedelta(minutes=5)  # A table that is cut short would read as a shorter one.
UNFINISHED = (
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".swp",
    ".ini",
    ".db",
)
PULL_EVERY = timedelta(minutes=5)
OVERLAP = timedelta(minutes=20)  # A span reaches its server only when it has ended.
FIRST_PULL = timedelta(days=7)


class File(Record):
    signature: tuple[int, int]
    seen: datetime
    is_read: bool = False
    error: str = ""


class Files(Record):
    by_name: dict[str, File] = {}


class Pulled(Record):
    tried: datetime | None = None
    until: datetime | None = None


def read_folder(workspace: Workspace, folder: Path) -> None:
    """Read each file that is new or has changed, once it has stopped changing."""
    saved, intake = ProjectStore(workspace.store), Intake(workspace)
    if not folder.is_dir():
        raise UserError("The folder is not there, or is not a folder.")
    before, files, added = saved.state("files", Files), {}, 0
    for name, path, signature in _listing(folder):
        file = before.by_name.get(name)
        if not file or file.signature != signature:
            file = File(signature=signature, seen=now())
        try:
            if not file.is_read and now() - file.seen >= _time_to_settle(path):
                with path.open("rb") as stream:
                    receipt = intake.store(DatasetFile.of_stream(name, stream))
                file = file.replace(is_read=True, error=intake.masked(receipt.error))
                added += receipt.added
        except OSError as error:  # It is tried again, since a change of rights is not seen.
            file = file.replace(error=f"{name} cannot be read: {error.strerror}.")
        except StoreUnavailable:
            raise
        except UserError as error:
            file = file.replace(is_read=True, error=intake.masked(str(error)))
        files[name] = file
    if files != before.by_name:
        saved.set_state("files", Files(by_name=files))
    errors = [file.error for file in files.values() if file.error]
    more = f" Other files with errors: {len(errors) - 1:,}." if errors[1:] else ""
    intake.report("folder", "".join(errors[-1:]) + more, has_rows=bool(added))


def _listing(folder: Path) -> Iterator[tuple[str, Path, tuple[int, int]]]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.suffix.lower() in UNFINISHED or any(x.startswith((".", "~$")) for x in name.parts):
            continue
        try:
            facts = path.lstat()  # A link could lead anywhere on the server.
        except FileNotFoundError:
            continue
        if S_ISREG(facts.st_mode) and facts.st_size:
            yield valid_text(name.as_posix()), path, (facts.st_size, facts.st_mtime_ns)


def _time_to_settle(path: Path) -> timedelta:
    if path.suffix.lower() not in (".csv", ".tsv"):
        return STILL
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2))
        return STILL if {*file.read()} & {*b"\r\n"} else STILL_MID_LINE


def pull(workspace: Workspace, server: pulls.Server, shutdown: threading.Event) -> None:
    """Fetch the spans since the last pull, if it is time to."""
    saved, intake, began = ProjectStore(workspace.store), Intake(workspace), now()
    before = saved.state("pulled", Pulled)
    if before.tried and began < before.tried + PULL_EVERY:
        return
    saved.set_state("pulled", before.replace(tried=began))
    since = before.until - OVERLAP if before.until else began - FIRST_PULL
    for parts in pulls.pages(server, saved.secret("key"), since, began + OVERLAP, shutdown.wait):
        if shutdown.is_set():
            raise Cancelled
        intake.add_spans(parts, "pull")
    saved.set_state("pulled", Pulled(tried=began, until=began))
    intake.report("pull")
    intake.read_traces("pull", quiet=0)
