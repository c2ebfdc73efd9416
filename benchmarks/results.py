"""How long Results takes to draw, with What to fix, at 1,000 and 100,000 rows.

python -m benchmarks.results
"""

import time
from statistics import median

from benchmarks.runs import LAPTOP, new_home
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import CODE, Passage, Sample
from tests.support.browser import chromium, settle, visitor
from tests.support.product import evaluate, serving

TIMES = 5


def samples(count):
    """One answer in ten is wrong, and each row retrieves three of 200 pages."""
    for n in range(count):
        pages = [Passage(text=f"Page {x}.", name=f"{x}.md") for x in (n % 200, n % 190, n % 7)]
        answer = "In 1998." if n % 10 else "Never."
        asked = f"When was item {n} of {count} made?"
        yield Sample(row=n + 1, query=asked, answer=answer, reference="In 1998.", contexts=pages)


def seconds(page, url):
    began = time.perf_counter()
    page.goto(url)
    page.get_by_text("By cause").wait_for(timeout=120_000)
    taken = time.perf_counter() - began
    settle(page)
    return taken


def measure(workspace, page, url, run):
    def after_a_mark(position):
        Notes(workspace).mark(run, position, "reader", "good")
        return seconds(page, url)

    return {
        "The first time": seconds(page, url),
        "Again": median(seconds(page, url) for _ in range(TIMES)),
        "After a mark": median(map(after_a_mark, range(0, 10 * TIMES, 10))),
    }


if __name__ == "__main__":
    workspace, metrics = new_home(), ["exact_match", "token_f1"]
    runs = [evaluate(workspace, samples(n), metrics, CODE) for n in (19, 1000, 100_000)]
    Topics(workspace).group(runs[1])  # Or else the server would be busy with that meanwhile.
    with serving() as server, chromium() as browser, visitor(browser, viewport=LAPTOP) as page:
        urls = [f"{server.url}/results?run={run.id}" for run in runs]
        seconds(page, urls[0])  # Both sides load their code.
        small, large = (measure(workspace, page, urls[n], runs[n]) for n in (1, 2))
    for case, taken in small.items():
        print(f"{case}: {taken:.2f} s and {large[case]:.2f} s, or {large[case] / taken:.2f} times")
