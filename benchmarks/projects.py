"""How many spans a server takes in while pages answer, and what a year of traffic costs its pages.

python -m benchmarks.projects [spans | year]
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from statistics import median

import httpx

from ragjudge_core.features.projects import otlp
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.workspace import Workspace
from tests.support.browser import chromium, go_to, see, visit, visitor
from tests.support.product import serving, wait_until
from tests.support.projects import MONDAY, day, project, score
from tests.support.traces import otlp_request

RATE, SECONDS = 1100, 60
TRACES = 170  # Of three spans, which makes an exporter's usual batch.
PAGES = {"Home": "Rows to read", "Runs": "Click a run to open it"}


def draw(page, name):
    began = time.perf_counter()
    go_to(page, name)
    see(page, PAGES[name])
    return time.perf_counter() - began


def with_days(workspace, name, days):
    its = project(workspace, name)
    for n in range(days):
        score(its, day(MONDAY - timedelta(n), 200, bad=15 + n % 11))
    Trend.of_traffic(its)
    return its


def send(url, token, bodies):
    headers = {"authorization": f"Bearer {token}", "content-type": otlp.PROTOBUF}
    began = time.perf_counter()
    with httpx.Client(headers=headers, timeout=10) as client:
        for n, body in enumerate(bodies):
            time.sleep(max(0, began + n * 3 * TRACES / RATE - time.perf_counter()))
            client.post(f"{url}/api/v1/traces", content=body).raise_for_status()
    return time.perf_counter() - began


def spans(browser):
    workspace = with_days(Workspace(), "Month", 30)
    token = Projects(workspace).issue_token(Projects(workspace).current(), "exporter")
    bodies = [otlp_request(TRACES, first=n) for n in range(0, RATE * SECONDS // 3, TRACES)]
    with serving() as server, visitor(browser) as page, ThreadPoolExecutor() as pool:
        visit(page, server.url, PAGES["Home"])
        idle = [draw(page, name) for name in [*PAGES][::-1] * 6][2:]
        began, busy = time.perf_counter(), []
        sent = pool.submit(send, server.url, token, bodies)
        while not sent.done():
            busy += [time.sleep(4) or draw(page, name) for name in [*PAGES][::-1]]
        count = 3 * TRACES * len(bodies)
        print(f"Acknowledged {count:,} spans at {count / sent.result():,.0f} a second")
        wait_until(lambda: time.sleep(1) or not Intake(workspace).waiting()[1], 600)
        after = time.perf_counter() - began - sent.result()
        print(f"{Intake(workspace).waiting()[0]:,} masked rows {after:.0f} s after the last span")
        print(
            f"A page meanwhile: {median(busy):.2f} s, {median(busy) / median(idle):.1f} times idle"
        )


def year(browser):
    month, year = (with_days(Workspace(), *each) for each in (("Month", 30), ("Year", 365)))
    times = {}
    for turn, workspace in enumerate([month, year] * 4):
        with serving() as server, visitor(browser) as page:
            visit(page, f"{server.url}/trash?project={workspace.store.project}", "Trash")
            for view in ("first", "later", "later", "later"):
                for name in PAGES:
                    times.setdefault((name, view), ([], []))[turn % 2].append(draw(page, name))
    for (name, view), both in times.items():
        short, long = map(median, both)
        print(f"{name}, {view} view: {long:.2f} s on a year, {long / short:.2f} times a month")


if __name__ == "__main__":
    for case in sys.argv[1:] or ["spans", "year"]:
        with tempfile.TemporaryDirectory() as home, chromium() as browser:
            os.environ["RAGJUDGE_HOME"] = home
            {"spans": spans, "year": year}[case](browser)
