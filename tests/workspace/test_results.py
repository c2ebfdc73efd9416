import csv
import io
import re

import pytest

from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.metrics import custom
from ragjudge_core.records import Level, Metric, RowFilter, Sample
from tests.support.product import evaluate
from tests.support.stand_in import completion

pytestmark = pytest.mark.usefixtures("either_database")

LEVELS = [Level(label=f"L{n}", value=n) for n in (1, 3, 10)]
METRIC = custom.finish(Metric(name="m", title="m", instructions="{{prediction}}", levels=LEVELS))
ROWS = [("L10", "a"), ("L1", "b"), ("L3", "b"), (None, "a"), ("L10", None)]


@pytest.fixture
def run(workspace, llm, stand_in):
    def echo(request):
        return completion(
            {"justification": "=1+1", "rating": re.search(r">(L\d+)<", request.prompt)[1]}
        )

    stand_in.respond = echo
    samples = [
        Sample(row=n + 2, query=f"Ünïque 100% no. {n}", answer=answer, category=category)
        for n, (answer, category) in enumerate(ROWS)
    ]
    return evaluate(workspace, samples, [METRIC], llm)


def test_summary_counts_only_scored_rows(workspace, run):
    summary = workspace.results.summary(run, METRIC)
    assert (summary.scored, summary.not_applicable, summary.pass_rate) == (4, 1, 0.5)
    assert summary.on_own_scale(summary.mean) == pytest.approx(6)
    assert summary.histogram == [1, 0, 1, 0, 0, 0, 0, 0, 0, 2]
    assert summary.labels == {"L1": 1, "L3": 1, "L10": 2}
    assert workspace.results.summary(run, METRIC.replace(threshold=2 / 9)).pass_rate == 0.75


def test_weakest_category_comes_first(workspace, run):
    means = [(name, each.mean) for name, each in workspace.results.by_group(run, METRIC).items()]
    assert means == [("b", pytest.approx(1 / 9)), ("(blank)", 1), ("a", 1)]


@pytest.mark.parametrize(
    ("wanted", "positions"),
    [
        ({}, [1, 2, 0, 4, 3]),
        ({"order": "best"}, [0, 4, 2, 1, 3]),
        ({"metric": METRIC.replace(higher_is_better=False)}, [0, 4, 2, 1, 3]),
        ({"metric": METRIC.replace(higher_is_better=False), "show": "failing"}, [0, 4]),
        ({"show": "failing"}, [1, 2]),
        ({"show": "not_applicable"}, [3]),
        ({"group": "a", "order": "file"}, [0, 3]),
    ],
)
def test_rows_are_filtered_and_sorted(workspace, run, wanted, positions):
    rows = workspace.results.rows(run, RowFilter(**{"metric": METRIC} | wanted), limit=10)
    assert [row.position for row in rows] == positions


def test_csv_has_no_number_where_there_is_no_score_and_no_formula(workspace, run):
    text = ResultFiles(workspace).export(run, "csv").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert (rows[3]["m"], rows[3]["m_status"]) == ("", "not_applicable")
    assert (float(rows[0]["m"]), rows[0]["m_rationale"]) == (1, "'=1+1")
