"""A process that scores rows for the runs of other processes."""

import logging
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait

from ragjudge_core.errors import UserError
from ragjudge_core.terminal import console
from ragjudge_core.workspace import Workspace


def worker() -> None:
    shutdown, store = threading.Event(), Workspace().store
    if not store.shared:
        raise UserError(
            "Workers need PostgreSQL. Set RAGJUDGE_DATABASE_URL as it is set for the server. "
            "With SQLite, the server and each command do their own work."
        )
    # The queue needs the extra that PostgreSQL does, and that is now known to be there.
    from ragjudge_core.features.workers.distribution import work_on_chunks

    def request_shutdown(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        shutdown.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, request_shutdown)
    log = logging.getLogger("ragjudge_core")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    console.tell("Ready for rows. Ctrl-C stops once the calls in flight are stored.")
    # The work has its own thread: a signal handler setting an event waited on here could deadlock.
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work_on_chunks, store, shutdown)
        while not wait([working], timeout=0.5).done:  # On Windows, an endless wait blocks Ctrl-C.
            pass
        working.result()
