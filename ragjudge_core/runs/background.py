"""The server's supervisor: it gives a thread to each run that waits, after a restart too."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ragjudge_core.errors import StoreUnavailable, UserError
from ragjudge_core.runs.lane import unexpected
from ragjudge_core.runs.worker import work
from ragjudge_core.store import Store

log = logging.getLogger(__name__)
POLL_SECONDS = 0.25
GRACE_SECONDS = 5


@contextmanager
def working_in_background(store: Store) -> Iterator[None]:
    leave = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(store, leave), daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        leave.set()
        supervisor.join()


def _supervise(store: Store, leave: threading.Event) -> None:
    threads: dict[str, threading.Thread] = {}
    while not leave.wait(POLL_SECONDS):
        threads = {run_id: thread for run_id, thread in threads.items() if thread.is_alive()}
        try:
            waiting = store.runs.waiting_for_server()
        except StoreUnavailable:
            continue
        except Exception:
            log.exception("Looking for waiting runs failed")
            continue
        for run_id in waiting:
            if run_id not in threads:
                thread = threading.Thread(target=_work, args=(store, run_id, leave), daemon=True)
                threads[run_id] = thread
                thread.start()
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in threads.values():
        thread.join(max(0, deadline - time.monotonic()))


def _work(store: Store, run_id: str, leave: threading.Event) -> None:
    try:
        with suppress(UserError):  # Another process has the run, it is gone, or the store is away.
            work(store, run_id, leave)
    except Exception as error:
        log.exception("Run %s failed", run_id)
        reason = unexpected(error)
        store.runs.move(run_id, "paused", only_from=["running", "stopping"], reason=reason)
