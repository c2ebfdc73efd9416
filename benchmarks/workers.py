"""Four workers against one, then with one of them killed, and with PostgreSQL restarted.

python -m benchmarks.workers
"""

import os
import tempfile
import time
from contextlib import ExitStack

from ragjudge_core.records import RunOptions
from ragjudge_core.workspace import Workspace
from tests.support.paced_judge import paced_judge
from tests.support.postgres import running_postgres, worker
from tests.support.product import numbered_samples, queue_run

ROWS, AT_ONCE, LATENCY = 4000, 20, 0.3


def measure(title, workspace, midway=None):
    """Timed from a queued run to a completed one, with the workers already started."""
    with paced_judge(latency=LATENCY) as server:
        judge = workspace.connections.judge("openai:judge", server.url)
        options = RunOptions(concurrency=AT_ONCE, cache=False)
        run = queue_run(workspace, numbered_samples(ROWS), ["correctness"], judge, options=options)
        started = time.monotonic()
        while (run := workspace.runs.get(run.id)).active:
            if midway and run.done > 0.45 * ROWS:
                midway()
                midway = None
            time.sleep(0.1)
        seconds = time.monotonic() - started
        (summary,) = workspace.results.summaries(run)
        print(
            f"{title}: {seconds:.1f} s, {run.status}, {summary.scored} of {ROWS} scored, "
            f"{server.stats()['requests'] - ROWS} calls repeated",
            flush=True,
        )
    return seconds


def main():
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres())
        os.environ |= {
            "RAGJUDGE_HOME": stack.enter_context(tempfile.TemporaryDirectory()),
            "RAGJUDGE_DATABASE_URL": stack.enter_context(postgres.database()),
            "RAGJUDGE_OWN_WORKER": "false",
        }
        workspace = Workspace()
        stack.enter_context(workspace.working_in_background())

        def start(count):
            started = [stack.enter_context(worker()) for _ in range(count)]
            for each in started:
                each.stderr.readline()
            return started

        def restart():
            postgres.stop()
            time.sleep(3)
            postgres.start()

        (first,) = start(1)
        one = measure("One worker", workspace)
        start(3)
        four = measure("Four workers", workspace)
        print(f"Four are {one / four:.2f} times as fast as one.")
        measure("Four workers, PostgreSQL stopped for 3 s", workspace, restart)
        measure("Four workers, one killed", workspace, first.kill)


if __name__ == "__main__":
    main()
