"""Real worker processes, on a real PostgreSQL."""

import json
import subprocess
import time
from contextlib import ExitStack

import pytest

from ragjudge_core.features.workers import distribution
from ragjudge_core.records import EMBEDDED, Connection, RunOptions
from ragjudge_core.workspace import Workspace
from tests.support.postgres import worker
from tests.support.product import (
    RAGJUDGE,
    evaluate,
    numbered_samples,
    queue_run,
    ragjudge,
    wait_until,
)
from tests.support.stand_in import error, obliging

TWO_AT_ONCE = RunOptions(concurrency=2)


@pytest.fixture
def workspace(home, postgres_url, monkeypatch):
    monkeypatch.setenv("RAGJUDGE_DATABASE_URL", postgres_url)
    monkeypatch.setattr(distribution, "CHUNK_ROWS", 10)
    monkeypatch.setattr(distribution, "SILENT_SECONDS", 3)
    return Workspace("tester")


@pytest.fixture
def workers(workspace, monkeypatch):
    """Two, and a server that only hands out rows."""
    monkeypatch.setenv("RAGJUDGE_OWN_WORKER", "false")
    with ExitStack() as stack:
        started = [stack.enter_context(worker()) for _ in range(2)]
        assert all("Ready" in each.stderr.readline() for each in started)
        stack.enter_context(workspace.working_in_background())
        yield started


def slowly(request):
    time.sleep(0.1)
    return obliging(request)


def reaches(workspace, run, status):
    wait_until(lambda: workspace.runs.get(run.id).status == status)
    return workspace.runs.get(run.id)


def test_a_chunk_runs_on_to_the_end_of_a_conversation():
    conversations = [None, "a", "a", "a", None, None, "b", "c", "c"]
    assert list(distribution.cut(conversations, 2)) == [range(4), range(4, 6), range(6, 9)]


def test_stop_pause_budget_and_caps_hold_across_workers(workspace, workers, llm, stand_in):
    stand_in.respond = slowly
    run = queue_run(workspace, numbered_samples(120), ["correctness"], llm, options=TWO_AT_ONCE)
    assert all(run.id in each.stderr.readline() for each in workers)
    workspace.runs.stop(run.id)
    stopped = reaches(workspace, run, "stopped")
    assert stopped.done == len(stand_in.requests) < 120

    stand_in.respond = lambda _: error(401, "Incorrect API key")
    workspace.runs.resume(run.id)
    paused = reaches(workspace, run, "paused")
    assert (paused.done, "key" in paused.reason) == (stopped.done, True)

    stand_in.respond, stand_in.requests = obliging, []
    workspace.runs.resume(run.id)
    assert reaches(workspace, run, "completed").done == 120
    assert len(stand_in.requests) == 120 - stopped.done

    arrivals = []
    stand_in.respond = lambda request: arrivals.append(time.monotonic()) or obliging(request)
    limited = Connection(
        name="limited",
        provider="openai",
        base_url=stand_in.url,
        model="other",
        requests_per_minute=1200,
    )
    workspace.connections.save(limited, "sk-test-key")
    judge = workspace.connections.judge("limited")
    capped = queue_run(workspace, numbered_samples(60), ["correctness"], judge)
    assert all(any(capped.id in line for line in each.stderr) for each in workers)
    reaches(workspace, capped, "completed")
    assert arrivals[-1] - arrivals[5] > 45 * 60 / 1200  # With a cap each, it would be half.

    stand_in.respond, stand_in.requests = slowly, []
    priced = workspace.connections.judge("openai:priced", stand_in.url, (10, 10))
    run = queue_run(workspace, numbered_samples(200), ["correctness"], priced, budget=0.5)
    paused = reaches(workspace, run, "paused")
    spent = sum(each.cost for each in workspace.results.usage(paused).values())
    assert ("budget" in paused.reason, paused.done) == (True, len(stand_in.requests))
    assert 0.25 < spent <= 0.5


def test_a_killed_workers_rows_go_to_the_other(workspace, workers, llm, stand_in):
    stand_in.respond = slowly
    run = queue_run(workspace, numbered_samples(80), ["correctness"], llm, options=TWO_AT_ONCE)
    assert run.id in workers[0].stderr.readline()
    workers[0].kill()
    assert reaches(workspace, run, "completed").done == 80
    assert len(stand_in.requests) <= 82
    workers[1].terminate()
    assert workers[1].wait() == 0


def test_a_command_carries_on_through_a_restart_of_the_database(workspace, postgres, llm, stand_in):
    stand_in.respond = slowly
    options = RunOptions(concurrency=8)
    run = queue_run(workspace, numbered_samples(240), ["correctness"], llm, options=options)
    line = [*RAGJUDGE, "resume", run.id, "--json"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as command:
        try:
            wait_until(lambda: len(stand_in.requests) > 20)
            postgres.stop()
            time.sleep(1)
            assert len(stand_in.requests) < 240
            postgres.start()
            workspace.runs.get(run.id)  # Finds the lease free, as an open page would.
            out, messages = command.communicate(timeout=90)
        finally:
            command.kill()
    assert (json.loads(out)["status"], "Traceback" in messages) == ("completed", False)
    assert len(stand_in.requests) == workspace.runs.get(run.id).done == 240


def test_with_no_worker_a_command_takes_every_chunk_itself(workspace):
    run = evaluate(workspace, numbered_samples(35), ["exact_match"], EMBEDDED)
    assert (run.status, run.done) == ("completed", 35)


def test_a_worker_without_postgresql_says_what_it_needs(home):
    ended = ragjudge("worker")
    assert (ended.returncode, "RAGJUDGE_DATABASE_URL" in ended.stderr) == (2, True)
