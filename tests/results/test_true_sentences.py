import pytest

from ragjudge_core.errors import Conflict
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, EMBEDDED, RowFilter
from ragjudge_core.results import wording
from ragjudge_core.results.summary import passing_by_bin
from tests.support.comparisons import rows
from tests.support.planted import plant
from tests.support.product import evaluate
from tests.support.stand_in import completion


def test_rounding_never_claims_all_or_none():
    assert [wording.figure(x) for x in (1200 / 1203, 1, 0.001, 0)] == [
        "0.99",
        "1.00",
        "0.01",
        "0.00",
    ]
    shares = [wording.share(x) for x in (1200 / 1203, 0.99999, 1, 0.5, 0)]
    assert shares == ["99.8%", "99.9%", "100%", "50%", "0%"]


def test_a_mean_and_a_share_of_one_value_agree():
    for value in (n / 200 for n in range(2, 199)):
        assert int(wording.figure(value)[2:]) == int(wording.share(value)[:-1])
    assert (wording.figure(0.125), wording.share(0.125)) == ("0.13", "13%")


def test_only_no_change_reads_as_none():
    assert list(map(wording.signed, (-0.19, -0.003, -1e-12))) == ["-0.19", "-0.003", "+0.00"]
    assert [wording.signed(x, points=True) for x in (0.19, -0.003)] == ["+19", "-0.3"]
    assert wording.from_and_to(0.501, 0.503) == "went from 50.1% to 50.3%"


@pytest.mark.parametrize(("higher", "passing"), [(True, [0, 1, 1]), (False, [1, 2, 0])])
def test_a_pass_mark_inside_a_bin_divides_it(workspace, higher, passing):
    run = plant(workspace, EMBEDDED, *({"groundedness": x} for x in (0.4, 0.5, 0.52, 0.58, 0.6)))
    metric = run.metrics[0].replace(threshold=0.55, higher_is_better=higher)
    assert passing_by_bin(workspace.results.summary(run, metric))[4:7] == passing


def test_a_row_that_the_judge_failed_on_is_not_among_the_weakest(workspace, llm, stand_in):
    stand_in.respond = lambda _: completion("Hm.")
    run = evaluate(workspace, rows("10"), ["correctness"], llm)
    assert b"weakest" not in ResultFiles(workspace).report(run)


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
