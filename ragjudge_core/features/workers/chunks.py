"""Chunks of rows wait for a worker in Procrastinate's tables. Each run has its own queue."""

import asyncio
import logging
import math
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate import App, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException
from procrastinate.worker import Worker

from ragjudge_core.errors import StoreUnavailable
from ragjudge_core.store import Store
from ragjudge_core.store.locks import locked

HEARTBEAT_SECONDS = 1
TASK = "score_chunk"
jobs = sa.table("procrastinate_jobs", sa.column("queue_name"), sa.column("status"))
WAITING = jobs.c.status == sa.literal_column("'todo'")

# These libraries would print a traceback for each try while the database is away.
for library in ("procrastinate", "psycopg"):
    logging.getLogger(library).addHandler(logging.NullHandler())


class ChunkUnfinished(Exception):
    """The chunk goes back in the queue."""


class Chunks:
    def __init__(self, store: Store) -> None:
        self._engine = store.engine
        with locked(self._engine, store.home / "queue.lock", wait=math.inf):
            if not sa.inspect(self._engine).has_table(jobs.name):
                self._run_in_app(lambda app: app.schema_manager.apply_schema_async())

    def add(self, run_id: str, chunks: Sequence[range]) -> None:
        """Queue chunks. Each run's first ones go first, so a short run need not wait for a long."""

        async def defer(app: App) -> None:
            new = [
                app.configure_task(TASK, queue=run_id, priority=-n).make_new_job(
                    run_id=run_id, start=chunk.start, stop=chunk.stop
                )
                for n, chunk in enumerate(chunks)
            ]
            await app.job_manager.batch_defer_jobs_async(new)

        self._run_in_app(defer)

    def any_left(self, run_id: str) -> bool:
        return self._exists(jobs.c.queue_name == run_id)

    def withdraw(self, run_id: str) -> None:
        """Remove the run's chunks that no worker has taken."""
        with self._engine.begin() as db:
            db.execute(jobs.delete().where(jobs.c.queue_name == run_id, WAITING))

    def rescue(self, silent_seconds: float) -> None:
        """Put back the chunks of workers that have not been heard from."""

        async def retry_stalled(app: App) -> None:
            manager = app.job_manager
            for job in await manager.get_stalled_jobs(seconds_since_heartbeat=silent_seconds):
                await manager.retry_job(job)

        self._run_in_app(retry_stalled)

    def take_all(
        self, do: Callable[[str, range], None], shutdown: threading.Event, run_id: str | None
    ) -> None:
        """Work on chunks one at a time until none waits, of one run or of any."""
        if not self._exists(WAITING, jobs.c.queue_name == run_id if run_id else sa.true()):
            return

        def score_chunk(run_id: str, start: int, stop: int) -> None:
            do(run_id, range(start, stop))

        def stop_at_shutdown(call_next: Callable[[], Any], _: object, worker: Worker) -> Any:
            try:
                return call_next()
            finally:
                if shutdown.is_set():
                    worker.stop()  # type: ignore[no-untyped-call]

        async def work(app: App) -> None:
            retry = RetryStrategy(retry_exceptions=[ChunkUnfinished])
            app.task(name=TASK, retry=retry)(score_chunk)
            await app.run_worker_async(
                queues=[run_id] if run_id else None,  # type: ignore[arg-type]
                wait=False,
                listen_notify=False,
                install_signal_handlers=False,
                delete_jobs="always",
                update_heartbeat_interval=HEARTBEAT_SECONDS,
                task_middleware=[stop_at_shutdown],
            )

        self._run_in_app(work)

    def _exists(self, *conditions: sa.ColumnElement[bool]) -> bool:
        with self._engine.connect() as db:
            return bool(db.scalar(sa.select(sa.exists().where(*conditions))))

    def _run_in_app(self, action: Callable[[App], Awaitable[None]]) -> None:
        url = self._engine.url
        address = url.translate_connect_args(username="user", database="dbname") | dict(url.query)

        async def connected() -> None:
            app = App(connector=PsycopgConnector(kwargs=address, min_size=1, max_size=2))
            async with app.open_async():
                await action(app)

        try:
            # Windows' default loop does not suit psycopg.
            with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                runner.run(connected())
        except (ConnectorException, psycopg.OperationalError) as error:
            raise StoreUnavailable("The queue in the database is not available.") from error
