"""The order, the cores and the time left of a run on the embedded judge."""

import threading

import pytest

from ragjudge_core.metrics.embedded import SCORERS
from ragjudge_core.records import EMBEDDED, Score
from ragjudge_core.results.wording import progress
from ragjudge_core.runs import plan, worker
from ragjudge_core.settings import usable_cores
from tests.support.product import evaluate, numbered_samples, queue_run, wait_until

PASSED = Score(status="scored", value=1)


@pytest.mark.parametrize("size", [100, 2000])
def test_the_first_fifth_of_a_run_is_like_the_whole(workspace, monkeypatch, size):
    rows = []
    monkeypatch.setattr(plan, "usable_cores", lambda: 1)
    monkeypatch.setitem(
        SCORERS, "groundedness", lambda sample, _: rows.append(sample.row) or PASSED
    )
    evaluate(workspace, numbered_samples(size), ["groundedness"], EMBEDDED)
    assert sorted(rows) == list(range(1, size + 1))
    early = rows[: size // 5]
    for quarter in range(4):
        within = [row for row in early if (row - 1) * 4 // size == quarter]
        assert len(within) / len(early) == pytest.approx(0.25, abs=0.06)
    assert sum(row % 2 for row in early) / len(early) == pytest.approx(0.5, abs=0.11)


def test_the_time_left_follows_a_download_and_ignores_quick_metrics(workspace, monkeypatch):
    finish = threading.Event()

    def slow(sample, models):
        if sample.row == 1:
            models.progress("Preparing the model", None)
        finish.wait(0.1)
        return PASSED

    def shown():
        now = workspace.runs.get(run.id)
        return now if now.done >= 510 and now.seconds_left else None

    monkeypatch.setattr(plan, "usable_cores", lambda: 1)
    monkeypatch.setattr(worker, "BEAT_SECONDS", 0.2)
    monkeypatch.setitem(SCORERS, "groundedness", slow)
    run = queue_run(workspace, numbered_samples(500), ["groundedness", "exact_match"], EMBEDDED)
    with workspace.working_in_background():
        now = wait_until(shown)
        finish.set()
    assert progress(now)[1].endswith(" left")
    assert now.heartbeat.per_second < 20  # The judge cannot exceed 10.


@pytest.mark.parametrize(("quota", "expected"), [("150000 100000", 2), ("max 100000", 8), ("", 8)])
def test_a_containers_limit_caps_the_cores(tmp_path, monkeypatch, quota, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    if quota:
        (tmp_path / "cpu.max").write_text(f"{quota}\n")
    assert usable_cores(tmp_path / "cpu.max") == expected
