"""The server's one loop. It gives a thread to each piece of waiting work, even after a restart."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

from ragjudge_core import registry
from ragjudge_core.errors import Cancelled, Conflict, StoreUnavailable
from ragjudge_core.runs.lane import reason_for
from ragjudge_core.runs.lifecycle import work
from ragjudge_core.store import Store

log = logging.getLogger(__name__)
POLL_SECONDS = 0.25
GRACE_SECONDS = 5


class Work(ABC):
    """A kind of work that waits in the store."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @abstractmethod
    def waiting(self) -> list[str]:
        """List the ids of what waits."""

    @abstractmethod
    def attend(self, id: str, shutdown: threading.Event) -> None:
        """Do what is missing, and return or raise Cancelled soon after `shutdown` is set."""

    @abstractmethod
    def fail(self, id: str, reason: str) -> None:
        """Store why `attend` failed, so that it waits no more."""

    def after_restore(self) -> None:  # noqa: B027
        """Stop whatever should not go on by itself when a backup is brought back."""


class QueuedRuns(Work):
    def waiting(self) -> list[str]:
        return self._store.runs.waiting_for_server()

    def attend(self, id: str, shutdown: threading.Event) -> None:
        with suppress(Conflict):  # Another process has the run.
            work(self._store, id, shutdown)

    def fail(self, id: str, reason: str) -> None:
        self._store.runs.move(id, "paused", only_from=["running", "stopping"], reason=reason)


def every_kind(store: Store) -> list[Work]:
    return [QueuedRuns(store), *(resolve_name(name)(store) for name in registry.BACKGROUND)]


@contextmanager
def supervising(kinds: Sequence[Work]) -> Iterator[None]:
    """Attend to each waiting id, in one thread at a time, for as long as it waits."""
    shutdown = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(kinds, shutdown), daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        shutdown.set()
        supervisor.join()


def _supervise(kinds: Sequence[Work], shutdown: threading.Event) -> None:
    threads: dict[tuple[Work, str], threading.Thread] = {}
    while not shutdown.wait(POLL_SECONDS):
        threads = {key: thread for key, thread in threads.items() if thread.is_alive()}
        for key in (key for kind in kinds for key in _waiting(kind) if key not in threads):
            threads[key] = threading.Thread(target=_attend, args=(*key, shutdown), daemon=True)
            threads[key].start()
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in threads.values():
        thread.join(max(0, deadline - time.monotonic()))


def _waiting(kind: Work) -> list[tuple[Work, str]]:
    try:
        with suppress(StoreUnavailable):
            return [(kind, id) for id in kind.waiting()]
    except Exception:
        log.exception("Looking for waiting work failed")
    return []


def _attend(kind: Work, id: str, shutdown: threading.Event) -> None:
    try:
        with suppress(Cancelled, StoreUnavailable):  # It still waits, and is taken up again.
            kind.attend(id, shutdown)
    except Exception as error:
        kind.fail(id, reason_for(error))
