"""Running the product as a user does."""

import io
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import httpx
import pytest

from ragjudge_core.cli import main
from ragjudge_core.records import Passage, Sample
from ragjudge_core.workspace.runs import make_check

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
RAGJUDGE = (sys.executable, "-m", "ragjudge_core")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed, or not on PATH")


def ragjudge(*arguments, command=RAGJUDGE, **options):
    line = [*command, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", timeout=300, **options)


def in_process(*arguments):
    """As `ragjudge`, less a second of starting up."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return subprocess.CompletedProcess(arguments, ended.value.code, out.getvalue(), err.getvalue())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return result


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, verify=False).is_success
    return False


@contextmanager
def serving(*arguments, command=RAGJUDGE, base_path="", **options):
    """A freshly started dashboard. Its process has the attribute `url`."""
    port = free_port()
    with subprocess.Popen([*command, "--port", str(port), *arguments], **options) as server:
        try:
            server.url = f"http://127.0.0.1:{port}{base_path}"
            wait_until(lambda: server.poll() is not None or answers(f"{server.url}/_stcore/health"))
            assert server.poll() is None, "The server did not start."
            yield server
        finally:
            server.terminate()


def numbered_samples(count):
    return [
        Sample(
            row=n + 1,
            query=f"Question {n}?",
            answer=f"Answer {n}.",
            reference=f"Answer {n - n % 2}.",
            contexts=[Passage(text=f"Passage {n}.")],
        )
        for n in range(count)
    ]


def queue_run(workspace, samples, metrics, judge, **options):
    dataset = workspace.datasets.add("Rows", samples)
    metrics = [workspace.metrics.get(m) if isinstance(m, str) else m for m in metrics]
    return workspace.runs.start("Run", dataset, [make_check(m, judge) for m in metrics], **options)


def evaluate(workspace, samples, metrics, judge, **options):
    run = queue_run(workspace, samples, metrics, judge, origin="command", **options)
    workspace.runs.work(run.id)
    return workspace.runs.get(run.id)
