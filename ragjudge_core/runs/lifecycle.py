"""A run from queued to its end. One process at a time is in charge, and holds the run's lease."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pkgutil import resolve_name

from ragjudge_core import registry
from ragjudge_core.errors import Conflict
from ragjudge_core.records import NO_FUNCTIONS, Functions, Run, RunStatus
from ragjudge_core.results.deciding import decide_missing
from ragjudge_core.runs.plan import extension_of
from ragjudge_core.runs.worker import Worker
from ragjudge_core.store import Store
from ragjudge_core.store.locks import VerifyHeld, locked

TAKEN = "Another process is working on this run."
ABANDONED = "The command that worked on it ended before it was done."


def work(
    store: Store, run_id: str, shutdown: threading.Event, functions: Functions = NO_FUNCTIONS
) -> None:
    """Return when the run is completed, stopped or paused, or soon after `shutdown` is set."""

    def work_here(run: Run, _held: VerifyHeld) -> None:
        store.runs.count_lost_calls(run)
        if fault := Worker(store, run, shutdown).work(range(run.size), functions):
            pause(store, run_id, fault)

    if store.shared and functions == NO_FUNCTIONS:  # Other processes have no such functions.
        resolve_name(registry.QUEUE)(store, run_id, shutdown)
    else:
        lead(store, run_id, shutdown, work_here)


def lead(
    store: Store,
    run_id: str,
    shutdown: threading.Event,
    do_missing: Callable[[Run, VerifyHeld], None],
) -> None:
    """Take charge of a run, have what it is missing done, and store how that ended."""
    # Someone who only looks at the lease holds it for an instant, so wait a little.
    with lease(store, run_id, wait=1) as held:
        if not held:
            raise Conflict(TAKEN)
        if store.runs.get(run_id).reason == ABANDONED:  # Its lease was lost in an outage.
            store.runs.move(run_id, "running", only_from=["paused"])
        store.runs.move(run_id, "running", only_from=["queued"])
        while (run := store.runs.get(run_id)).status == "running" and not shutdown.is_set():
            do_missing(run, held)
            if not _has_grown(store, store.runs.get(run_id)):
                break
        run = store.runs.get(run_id)
        decide_missing(store, run, range(run.size))  # A crash may have left some.
        if run.done == run.total:
            store.runs.move(run_id, "completed", only_from=["running", "stopping"])
        end: RunStatus = "paused" if run.reason else "stopped"
        store.runs.move(run_id, end, only_from=["stopping"], reason=run.reason)


def _has_grown(store: Store, run: Run) -> bool:
    """Let a job add rows once it has done those that it has."""
    extension = extension_of(run)
    return bool(extension and run.done >= run.total and extension.grow(store, run))


def pause(store: Store, run_id: str, reason: str) -> None:
    """Have a run paused, once the calls that are in flight anywhere are stored."""
    store.runs.move(run_id, "stopping", only_from=["running"], reason=reason)


def lease(store: Store, run_id: str, wait: float = 0) -> AbstractContextManager[VerifyHeld | None]:
    """Hold the run's lease if it is free. It is a lock, which dies with its holder."""
    return locked(store.engine, store.home / "leases" / run_id, wait)


def settled(store: Store, run: Run) -> Run:
    """Give the run, with its status corrected if the process that worked on it has died."""
    if run.status not in ("running", "stopping"):
        return run
    with lease(store, run.id) as free:
        if not free:
            return run
        store.runs.move(run.id, "stopped", only_from=["stopping"])
        if run.background:
            store.runs.move(run.id, "queued", only_from=["running"])
        else:
            store.runs.move(run.id, "paused", only_from=["running"], reason=ABANDONED)
    return store.runs.get(run.id)
