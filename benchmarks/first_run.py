"""The first run that a user sees: the bundled sample, from a click on a freshly started server.

python -m benchmarks.first_run
"""

import os
import tempfile
import time
from contextlib import suppress
from statistics import median

import psutil

from ragjudge_core.features.demo import PROJECT
from ragjudge_core.workspace import Workspace
from tests.support.browser import chromium, go_to, visit, visitor
from tests.support.product import ragjudge, serving


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def yield_the_cores():
    """Watchers' browsers would be on other machines, so here they get only idle time."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "chrom" in child.name():
                for thread in child.threads():
                    psutil.Process(thread.id).nice(19)


def switch_pages(page):
    """The time to draw the Metrics page, coming from another."""
    go_to(page, "Datasets")
    page.get_by_role("button", name="Generate from documents").wait_for()
    go_to(page, "Metrics")
    return seconds(page.get_by_role("button", name="Build a metric").wait_for)


def main():
    print(f"ragjudge --help: {median(seconds(lambda: ragjudge('--help')) for _ in range(5)):.2f} s")
    workspace = Workspace(project=PROJECT.id)
    with serving() as server, chromium() as browser, visitor(browser) as page:
        process = psutil.Process(server.pid)
        visit(page, server.url, "See it work")
        idle = median(switch_pages(page) for _ in range(5))
        visit(page, server.url, "See it work")
        page.get_by_role("button", name="Evaluate the sample").click()
        clicked = time.perf_counter()
        page.get_by_text("So far").first.wait_for()
        print(f"First verdicts on the page: {time.perf_counter() - clicked:.1f} s")
        page.get_by_text("of rows had a problem").first.wait_for()
        print(f"First week's result on the page: {time.perf_counter() - clicked:.1f} s")
        busy, memory = [], []
        while any(run.active for run in workspace.runs.newest()):
            busy.append(switch_pages(page))
            memory.append(process.memory_info().rss)
        total = sum(run.total for run in workspace.runs.newest())
        print(f"All {total} scores: {time.perf_counter() - clicked:.1f} s")
        print(f"Server memory, highest sample: {max(memory) / 1e6:.0f} MB")
        print(f"A page during the run: {median(busy):.2f} s, {median(busy) / idle:.1f} times idle")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAGJUDGE_HOME"] = home
        main()
