import io
import json

import numpy as np
import openpyxl

from ragjudge_core.features.demo import Demo, bundled_samples
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.topics.advice import Advice
from ragjudge_core.features.topics.documents import suspects
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import CODE, Passage
from tests.support.product import evaluate, in_process
from tests.support.topics import SHOP, ZOO, asking

RIGHT, OFF, OLD = (Passage(text=x, name=x) for x in ("Right page", "Off page", "=Old <b>page"))


def faulty(workspace):
    """Of each subject's eight rows, the first few go wrong in that subject's own way."""
    faults = {
        SHOP[0]: (4, {"answer": "I do not know.", "contexts": [OFF]}),
        SHOP[1]: (3, {"answer": "I do not know."}),
        SHOP[2]: (5, {"answer": "Ten.", "contexts": [OLD]}),
        ZOO[0]: (2, {"answer": "I do not know.", "contexts": [OFF]}),
    }
    good = {"answer": "Five.", "reference": "Five.", "contexts": [RIGHT]}
    samples = []
    for n, sample in enumerate(asking(*faults)):
        count, fault = faults[sample.category]
        samples.append(
            sample.replace(reference_contexts=[RIGHT], **good | (fault if n % 8 < count else {}))
        )
    run = evaluate(workspace, samples, ["exact_match", "recall"], CODE)
    Topics(workspace).group(run)
    return run


def test_the_three_kinds_are_ranked_apart_and_never_on_two_rows(workspace):
    run = faulty(workspace)
    advice = Advice(workspace, run)
    listed = {
        kind: [(x.name, len(x.positions), x.out_of) for x in items]
        for kind, items in advice.items.items()
    }
    assert listed == {
        "not_found": [("Gift, vouchers", 5, 8), ("Delivery, parcel", 4, 8)],
        "not_used": [("Password, resets", 3, 8)],
        "document": [(OLD.name, 5, 5)],
    }
    for kind, (item, *_) in advice.items.items():
        wanted = (
            {"problem": kind, "topic": item.topic.id} if item.topic else {"document": item.name}
        )
        assert Reader(workspace).positions(run, Selection.of(wanted)) == item.positions
        assert [row.position for row in item.examples] == item.positions[:3]
    assert list(advice.standings[-1].cells.values())[1:] == [8, "25% (2)", 0, "Too few to tell"]


def test_the_list_is_in_the_command_the_sheet_and_the_report(workspace, tmp_path):
    run = faulty(workspace)
    found = json.loads(in_process("topics", run.id, "--json", "--out", tmp_path / "a.xlsx").stdout)
    causes = [(5, "missed"), (4, "missed"), (3, "refused"), (2, None)]
    assert [(x["problems"], x["cause"]) for x in found] == causes
    assert found[1]["ids"] == [f"q{n}" for n in range(1, 9)]
    book = openpyxl.load_workbook(io.BytesIO((tmp_path / "a.xlsx").read_bytes()))
    document = book["What to write"]["C5"]
    assert (document.value, document.data_type) == (OLD.name, "s")
    assert [cell.value for cell in book["Topics"]["F"]][1:] == [0.625, 0.5, 0.375, 0.25]
    report = ResultFiles(workspace).report(run).decode()
    assert "<b>Gift, vouchers:</b> 5 of 8 questions" in report
    assert "=Old &lt;b&gt;page" in report and OLD.name not in report


def test_a_document_is_not_blamed_for_its_company_or_for_being_everywhere():
    wrong, judged = set(range(8)), range(60)
    rows_of = {"old": wrong, "twin": wrong, "beside": set(range(5)), "everywhere": set(judged)}
    assert [x.name for x in suspects(rows_of, wrong, set(), len(judged))] == ["old", "twin"]


def test_chance_seldom_names_a_document():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        retrieved, wrong = random.integers(20, size=200), np.flatnonzero(random.random(200) < 0.3)
        rows_of = {str(n): set(np.flatnonzero(retrieved == n)) for n in range(20)}
        alarms += bool(suspects(rows_of, set(wrong), set(), 200))
    assert alarms <= 5


def test_the_bundled_weeks_get_their_subjects_whatever_was_grouped_before(workspace):
    topics = Topics(workspace)
    topics.group(evaluate(workspace, bundled_samples(), ["exact_match"], CODE))
    last, *_ = Demo(workspace).weeks()
    found = [(len(x.positions), x.is_new) for x in topics.group(last)]
    assert found == [(14, True), *[(10, False)] * 5]
    assert topics.of(last)[0].name.startswith("Payroll")
