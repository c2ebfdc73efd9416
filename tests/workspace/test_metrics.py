import threading

import pytest

from ragjudge_core.errors import Conflict, Invalid
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.records import CODE, EMBEDDED, Check, Level, Metric, Rule
from ragjudge_core.workspace.runs import make_check
from tests.support.product import evaluate, numbered_samples
from tests.support.stand_in import obliging

DRAFT = Metric(
    name="tone",
    title="Tone",
    instructions="First wording {{prediction}}",
    levels=[Level(label="Bad", value=0), Level(label="Good", value=1)],
)


def test_edit_makes_a_version_and_old_runs_keep_theirs(workspace, llm):
    first = workspace.metrics.save(DRAFT, new=True)
    run = evaluate(workspace, numbered_samples(1), ["tone"], llm)
    assert workspace.metrics.save(first, new=False).version == 1
    assert workspace.metrics.save(first.replace(instructions="{{prompt}}"), new=False).version == 2
    workspace.metrics.delete("tone")
    workspace.trash.empty()
    assert workspace.runs.get(run.id).checks[0].metric == first
    assert workspace.metrics.save(DRAFT, new=True).version == 3


def test_new_metric_cannot_take_a_saved_name(workspace):
    workspace.metrics.save(DRAFT, new=True)
    with pytest.raises(Invalid, match="already"):
        workspace.metrics.save(DRAFT.replace(name="Tone"), new=True)


def test_every_starter_saves_as_a_custom_metric(workspace):
    for starter in workspace.metrics.starters():
        saved = workspace.metrics.save(starter, new=True)
        assert (saved.built_in, workspace.metrics.judges_of(saved)) == (False, ["llm"])


def test_extra_column_reaches_the_judge_and_rows_without_it_do_not_apply(workspace, llm, stand_in):
    with_tier, without = numbered_samples(2)
    samples = [with_tier.replace(extra={"tier": "gold {{prompt}}"}), without]
    workspace.datasets.add("Tiers", samples)
    workspace.metrics.save(DRAFT.replace(instructions="{{tier}}: {{prediction}}"), new=True)
    (summary,) = workspace.results.summaries(evaluate(workspace, samples, ["tone"], llm))
    assert (summary.scored, summary.not_applicable) == (1, 1)
    assert "gold {{prompt}}" in stand_in.requests[0].prompt


def test_try_asks_about_five_rows_at_once_with_the_previewed_prompt(workspace, llm, stand_in):
    together = threading.Barrier(5, timeout=20)
    stand_in.respond = lambda request: (together.wait(), obliging(request))[1]
    tried = Check(metric=DRAFT, judge=llm.writing_in("Korean"))
    samples = numbered_samples(5)
    scores = workspace.metrics.try_out(tried, samples)
    assert [score.label for score in scores] == ["Good"] * 5
    assert scores[3].prompt == workspace.metrics.prompt(tried, samples[3])
    assert "in Korean" in stand_in.requests[0].body["messages"][0]["content"]


def test_custom_metrics_can_have_their_own_judge(workspace, llm):
    rule = Metric(name="short", title="Short", rule=Rule(kind="length", most=3))
    metrics = [workspace.metrics.get("groundedness")]
    metrics += [workspace.metrics.save(draft, new=True) for draft in (DRAFT, rule)]
    assert [make_check(metric, EMBEDDED, llm).judge for metric in metrics] == [EMBEDDED, llm, CODE]


@pytest.mark.usefixtures("either_database")
def test_edit_undoes_no_deletion_and_an_old_version_can_be_restored(workspace):
    first = workspace.metrics.save(DRAFT, new=True)
    second = workspace.metrics.save(first.replace(description="Theirs"), new=False)
    workspace.metrics.delete("tone")
    with pytest.raises(Conflict, match="deleted"):
        workspace.metrics.save(first.replace(description="Ours"), new=False)
    workspace.trash.restore(*workspace.trash.all())
    third = workspace.metrics.restore(first, second)
    assert workspace.metrics.versions("tone") == [first.replace(version=3), second, first]
    with pytest.raises(Conflict, match="version 3"):
        workspace.metrics.restore(second, second)
    assert workspace.metrics.get("tone") == third


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_metric_file_is_read_in_its_own_encoding(workspace, encoding):
    data = '{"name": "n", "instructions": "Don’t guess. {{prediction}}"}'.encode(encoding)
    assert metric_files.from_json(data, "n.json").instructions.startswith("Don’t")


def test_export_warns_of_the_pass_marks_that_it_drops():
    labels = [Level(label="Safe", passing=True), Level(label="Unsafe")]
    assert metric_files.export_warnings(DRAFT) == []
    assert "pass mark of 0.8" in metric_files.export_warnings(DRAFT.replace(threshold=0.8))[0]
    assert "which categories pass" in metric_files.export_warnings(DRAFT.replace(levels=labels))[0]
