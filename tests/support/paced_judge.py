"""The benchmarks' stand-in judge, which has latency, rate limits and faults."""

import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support.product import ROOT


@contextmanager
def paced_judge(**flags):
    """Its process has the attribute `url`, and `stats()` for what it has seen."""
    line = [sys.executable, ROOT / "benchmarks" / "judge_server.py", "--port", "0"]
    line += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.url = server.stdout.readline().strip()
            server.stats = lambda: httpx.get(server.url.replace("/v1", "/stats")).json()
            yield server
        finally:
            server.terminate()
