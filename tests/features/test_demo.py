from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.demo import A, B, Demo, bundled_samples
from tests.support.planted import causes


def test_version_b_is_better_overall_and_worse_in_one_category(workspace):
    for run in Demo(workspace).both_versions():
        workspace.runs.work(run.id)
    comparison = Comparisons(workspace).of(*Demo(workspace).both_versions())
    assert comparison.pairing.size == 40
    assert comparison.changes[0].metric.name == "groundedness"
    assert comparison.changes[0].verdict == "better"
    groups = comparison.by_group(comparison.changes[-1].metric, "category")
    assert [name for name, change in groups.items() if change.test.difference < 0] == [
        "Getting paid"
    ]
    for run in comparison.runs:
        found = causes(workspace, run)
        assert found.keys() == {
            row.position for row in workspace.results.each_row(run) if _is_bad(row.sample)
        }


def _is_bad(sample):
    return sample.extra["written_as"] != "good answer" and not sample.should_decline


def test_both_versions_ask_the_same_questions_in_another_order():
    ours, theirs = ([(s.id, s.query, s.reference) for s in bundled_samples(v.file)] for v in (A, B))
    assert ours != theirs
    assert sorted(ours) == sorted(theirs)


def test_only_what_is_missing_is_started(workspace):
    first = Demo(workspace).evaluate()
    workspace.runs.stop(first.id)
    a, b = Demo(workspace).both_versions()
    assert (a.id, a.status) == (first.id, "queued")
    assert (a.name, b.name) == ("Sample, version A", "Sample, version B")
    assert Demo(workspace).both_versions() == (a, b)
    weeks = Demo(workspace).weeks()
    assert [run.background for run in weeks] == [True] + [False] * 7
    assert Demo(workspace).weeks() == weeks
    assert (workspace.runs.count(), workspace.within(a.project).runs.count()) == (0, 10)
