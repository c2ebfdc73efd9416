"""One process at a time works on a run. The lease is a file lock, which dies with its holder."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from ragjudge_core.records import Run
from ragjudge_core.store import Store


@contextmanager
def lease(store: Store, run_id: str, wait: float = 0) -> Iterator[bool]:
    """Hold the run's lease if it is free, and say whether it was."""
    lock = FileLock(store.home / "leases" / run_id)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def settled(store: Store, run: Run) -> Run:
    """The run, with its status put right if the process that worked on it has died."""
    if run.status not in ("running", "stopping"):
        return run
    with lease(store, run.id) as free:
        if not free:
            return run
        store.runs.move(run.id, "stopped", only_from=["stopping"])
        if run.background:
            store.runs.move(run.id, "queued", only_from=["running"])
        else:
            reason = "The command that worked on it ended before it was done."
            store.runs.move(run.id, "paused", only_from=["running"], reason=reason)
    return store.runs.get(run.id)
