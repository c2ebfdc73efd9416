from datetime import UTC, datetime, timedelta

import pytest

from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.demo import LOGS, bundled_samples
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.features.regressions.editing import Editing, Keeping
from ragjudge_core.records import CODE, Passage
from tests.support.comparisons import rows, scored, week
from tests.support.product import evaluate


def log(number, product=None):
    """A week's questions, which begin with one that every product gets."""
    first, *others = week(
        f"{product} {number}",
        "1" * 10,
        time=lambda n: datetime(2026, 3, 2, tzinfo=UTC) + timedelta(7 * number, n),
        contexts=lambda n: product and [Passage(text=f"Page {n + number} of {product}.")],
    )
    return [first.replace(query="Hello"), *others]


def run_on(workspace, dataset, like, **options):
    run = workspace.runs.start("Run", dataset, like.checks, origin="command", **options)
    workspace.runs.work(run.id)
    return workspace.runs.get(run.id)


def previous(workspace, *runs):
    return list(map(Baselines(workspace).previous, runs))


@pytest.mark.usefixtures("either_database")
def test_the_latest_earlier_run_with_the_same_questions_and_metric_is_chosen(workspace):
    _, wanted, unrelated = scored(workspace, rows("11"), rows("11"), week("other", "11"))
    scored(workspace, rows("11"), metric="token_f1")
    run, later = scored(workspace, rows("101"), rows("101"))
    found = [
        Baselines(workspace).usual(x, workspace.runs.newest()) for x in (run, later, unrelated)
    ]
    assert found == [wanted, run, None]


def test_traffic_is_compared_with_the_same_products_earlier_traffic(workspace):
    files = log(1, "shop"), log(1, "bank"), rows("11"), log(2, "shop"), log(0, "bank")
    runs = scored(workspace, *files)
    assert previous(workspace, *runs) == [None, None, None, runs[0], None]
    first, second = scored(workspace, *map(bundled_samples, LOGS[1:]))
    assert previous(workspace, first, second) == [None, first]


def test_logs_without_passages_go_by_their_tags(workspace):
    tags = [["shop", "weekly"], ["bank", "weekly"], [], [], ["weekly", "shop"]]
    runs = [evaluate(workspace, log(n), ["exact_match"], CODE, tags=x) for n, x in enumerate(tags)]
    assert previous(workspace, *runs) == [None, None, None, None, runs[0]]


def test_any_version_of_a_dataset_will_do(workspace):
    [first] = scored(workspace, rows("1"))
    edited = Editing(workspace).replace(
        workspace.datasets.get(first.dataset_id), *rows("1"), *week("new", "1")
    )
    assert previous(workspace, run_on(workspace, edited, first)) == [first]


def test_a_regression_check_is_compared_only_with_a_check_of_its_set(workspace):
    [logs] = scored(workspace, log(1, "shop"))
    keeping, checks = Keeping(workspace), Checks(workspace)
    cases, others = (keeping.keep(keeping.cases(logs, range(n)), f"Set {n}") for n in (8, 6))

    def check(dataset):
        answered = checks.answered(workspace.datasets.each_sample(dataset), log(1, "shop"))
        return run_on(workspace, checks.store(answered, dataset, "new.csv"), logs)

    runs = run_on(workspace, cases, logs), check(cases), check(others), check(cases)
    assert previous(workspace, *runs) == [None, None, None, runs[1]]
    assert previous(workspace, *scored(workspace, log(2, "shop"))) == [logs]
