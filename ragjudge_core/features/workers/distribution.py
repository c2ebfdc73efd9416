"""With PostgreSQL, the holder of a run's lease hands out its rows, and any worker scores them."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ragjudge_core.errors import Conflict, StoreUnavailable
from ragjudge_core.features.workers.chunks import Chunks, ChunkUnfinished
from ragjudge_core.records import Heartbeat, Run
from ragjudge_core.runs.lane import reason_for
from ragjudge_core.runs.lifecycle import lead, pause
from ragjudge_core.runs.plan import is_spread, spread
from ragjudge_core.runs.worker import STORE_RETRY_SECONDS, Worker
from ragjudge_core.settings import Settings
from ragjudge_core.store import Store
from ragjudge_core.store.locks import VerifyHeld

log = logging.getLogger(__name__)
CHUNK_ROWS = 200
POLL_SECONDS = 0.2
SILENT_SECONDS = 10  # A worker that is not heard from for this long is taken for dead.


def work_on_chunks(store: Store, shutdown: threading.Event, run_id: str | None = None) -> None:
    """Be a worker, for one run or for all, until `shutdown` is set."""
    chunks, away = None, False
    while not shutdown.is_set():
        try:
            chunks = chunks or Chunks(store)
            chunks.take_all(partial(_score_chunk, store, shutdown), shutdown, run_id)
            away = False
        except StoreUnavailable as error:
            if not away:
                log.warning("%s Waiting for it.", error)
            away = True
        shutdown.wait(STORE_RETRY_SECONDS if away else POLL_SECONDS)


def _score_chunk(store: Store, shutdown: threading.Event, run_id: str, positions: range) -> None:
    try:
        if (run := store.runs.get(run_id)).status != "running":
            return
        log.info("Run %s, rows %s to %s", run_id, positions.start + 1, positions.stop)
        worker = Worker(store, run, shutdown)
        if (fault := worker.work(positions)) and not worker.met_outage:
            pause(store, run_id, fault)
        is_cut_short = worker.met_outage or shutdown.is_set()
    except StoreUnavailable:
        is_cut_short = True
    except Exception as error:
        pause(store, run_id, reason_for(error))
        return
    if is_cut_short:
        raise ChunkUnfinished


def distribute_run(store: Store, run_id: str, shutdown: threading.Event) -> None:
    """Hand out a run's rows under its lease, which is taken again if the database restarts."""
    lost = False
    with _own_worker(store, run_id):
        while True:
            try:
                return lead(store, run_id, shutdown, partial(_hand_out, store, shutdown))
            except Conflict:
                if not lost:
                    raise
            except StoreUnavailable:
                lost = True
            if shutdown.wait(STORE_RETRY_SECONDS):
                return None


@contextmanager
def _own_worker(store: Store, run_id: str) -> Iterator[None]:
    if not Settings().own_worker:
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=work_on_chunks, args=(store, done, run_id), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _hand_out(store: Store, shutdown: threading.Event, run: Run, verify_held: VerifyHeld) -> None:
    chunks = Chunks(store)
    while _drain(store, chunks, run.id, verify_held, shutdown):
        if store.runs.get(run.id).status != "running" or not (
            missing := _missing_chunks(store, run)
        ):
            return
        store.runs.beat(run.id, Heartbeat(activity="Waiting for a worker"))
        chunks.add(run.id, spread(missing) if is_spread(run) else missing)


def _drain(
    store: Store, chunks: Chunks, run_id: str, verify_held: VerifyHeld, shutdown: threading.Event
) -> bool:
    """Wait until none of the run's chunks is left, unless `shutdown` is set first."""
    # The first rescue waits, since after an outage live workers have been silent too.
    next_rescue = time.monotonic() + SILENT_SECONDS
    while chunks.any_left(run_id):
        verify_held()
        if store.runs.get(run_id).status != "running":
            chunks.withdraw(run_id)
        if time.monotonic() > next_rescue:
            chunks.rescue(SILENT_SECONDS)
            next_rescue = time.monotonic() + SILENT_SECONDS / 5
        if shutdown.wait(POLL_SECONDS):
            return False
    verify_held()
    return True


def _missing_chunks(store: Store, run: Run) -> list[range]:
    conversations = store.datasets.keys(run.dataset_id).conversation[: run.size]
    return [
        chunk
        for chunk in cut(conversations, CHUNK_ROWS)
        if len(store.scores.stored(run.id, chunk)) < len(chunk) * len(run.checks)
    ]


def cut(conversations: Sequence[str | None], rows: int) -> Iterator[range]:
    """Split rows into chunks, given each row's conversation. No conversation is split."""
    start = 0
    for at in range(1, len(conversations)):
        follows = conversations[at] is not None and conversations[at] == conversations[at - 1]
        if at - start >= rows and not follows:
            yield range(start, at)
            start = at
    yield range(start, len(conversations))
