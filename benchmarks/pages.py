"""How soon a warm `make run` shows Home, and how long each page takes to run again on the demo.

python -m benchmarks.pages
"""

import os
import signal
import subprocess
import tempfile
import time
from statistics import median

from ragjudge_core.features.demo import Demo
from ragjudge_core.workspace import Workspace
from tests.support.browser import chromium, settle, visitor
from tests.support.product import ROOT, answers, free_port, serving, wait_until

TIMES = 5
# The time for which the browser shows the script as running, after the R key.
RERUN = """() => new Promise(done => {
    const app = document.querySelector('[data-testid=stApp]'), began = performance.now()
    const watcher = new MutationObserver(() => {
        if (app.dataset.testScriptState !== 'notRunning') return
        watcher.disconnect()
        done(performance.now() - began)
    })
    watcher.observe(app, {attributeFilter: ['data-test-script-state']})
    for (const type of ['keydown', 'keyup'])
        document.body.dispatchEvent(new KeyboardEvent(type, {key: 'r', keyCode: 82, bubbles: true}))
})"""


def start(profile, port):
    """Seconds from the command to the server's first answer, and to Home."""
    url = f"http://127.0.0.1:{port}"
    command = ["make", "--silent", "run", f"ARGS=--port {port}"]
    with profile.new_page() as page:
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as server:
            try:
                wait_until(lambda: answers(f"{url}/_stcore/health"))
                listening = time.perf_counter() - began
                page.goto(url, wait_until="commit")
                page.wait_for_function("document.body?.innerText.includes('Use your own data')")
                return listening, time.perf_counter() - began
            finally:
                os.killpg(server.pid, signal.SIGTERM)


def main():
    workspace = Workspace()
    a, b = Demo(workspace).both_versions()
    for run in (a, b):
        workspace.runs.work(run.id)
    paths = ["", "datasets", "generate", "metrics", "studio", "runs", "new_run"]
    paths += [f"results?run={a.id}", f"compare?baseline={a.id}&run={b.id}", "review"]
    paths += [f"rows?run={a.id}", f"dataset?id={a.dataset_id}"]
    paths += ["connections", "systems", "system", "trash"]
    with chromium() as browser:
        profile, port = browser.new_context(), free_port()
        print(f"In a browser that has never seen it: {start(profile, port)[1]:.2f} s")
        starts = [start(profile, port) for _ in range(TIMES)]
        listening, home = map(median, zip(*starts, strict=True))
        print(f"make run: answers in {listening:.2f} s, shows Home in {home:.2f} s")
        with serving() as server, visitor(browser) as page:
            for path in paths:
                page.goto(f"{server.url}/{path}")
                page.get_by_role("heading").first.wait_for()
                settle(page)
                page.wait_for_timeout(2000)
                times = [settle(page) or page.evaluate(RERUN) for _ in range(TIMES)]
                print(f"{path.partition('?')[0] or 'home'}: {median(times):.0f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAGJUDGE_HOME"] = home
        main()
