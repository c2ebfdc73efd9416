import pytest

from ragjudge_core.errors import Conflict
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, RowFilter
from ragjudge_core.results import wording
from tests.support.comparisons import rows
from tests.support.product import evaluate


def test_rounding_never_claims_all_or_none():
    assert [wording.figure(x) for x in (1200 / 1203, 1, 0.001, 0)] == [
        "0.99",
        "1.00",
        "0.01",
        "0.00",
    ]
    shares = [wording.share(x) for x in (1200 / 1203, 0.99999, 1, 0.5, 0)]
    assert shares == ["99.8%", "99.9%", "100%", "50%", "0%"]


def test_the_blank_group_can_be_filtered(workspace):
    samples = rows("1100", category=lambda n: "Billing" if n else None)
    run = evaluate(workspace, samples, ["exact_match"], CODE)
    assert workspace.results.groups(run, "category") == ["(blank)", "Billing"]
    wanted = RowFilter(metric=run.checks[0].metric, group="(blank)")
    assert len(workspace.results.rows(run, wanted, 10)) == 1


def test_the_csv_says_what_passes_at_the_moved_mark(workspace):
    run = evaluate(workspace, rows("10"), ["token_f1"], CODE)
    for mark, last in ((0.5, "false,wrong,wrong"), (0, "true,,")):
        workspace.runs.set_pass_marks(run.id, {"token_f1": mark})
        header, *_, line = ResultFiles(workspace).export(run, "csv").decode().splitlines()
        assert header.endswith("token_f1_pass,problem,judge_problem")
        assert line.lower().endswith(last)


def test_a_run_is_renamed_without_undoing_another_change(workspace):
    seen = evaluate(workspace, rows("1"), ["exact_match"], CODE)
    workspace.runs.describe(seen, "Week 1", "", [])
    both = workspace.runs.describe(seen, seen.name, "", ["prod"])
    assert (both.name, both.tags) == ("Week 1", ["prod"])
    with pytest.raises(Conflict):
        workspace.runs.describe(seen, "Week 2", "", [])
    assert workspace.runs.unused_name("Week 1") == "Week 1 (2)"
