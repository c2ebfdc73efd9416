import json

from ragjudge_core import compare, evaluate, load_run
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.records import RunFilter
from tests.support.product import ragjudge

ROWS = [
    {
        "id": f"q{days}",
        "query": f"How long does plan {days} last?",
        "answer": f"## Answer\n\nPlan {days} lasts {days} days [1].",
        "contexts": [f"Plan {days} lasts {days} days."],
    }
    for days in range(10, 16)
]


def as_the_first_method_saved(run, path):
    """Rewrite a results file with no versions in it, and with scores that are far too low."""
    run.save(path)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    del lines[0]["run"]["checks"][0]["judge"]["version"]
    for line in lines:
        del line["problem"], line["scores"]["groundedness"]["method_version"]
        line["scores"]["groundedness"]["value"] = 0.1
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def test_an_old_baseline_is_scored_again_and_keeps_its_own_scores(workspace, tmp_path):
    run = evaluate(ROWS, ["groundedness"])
    old = as_the_first_method_saved(run, tmp_path / "baseline.jsonl")
    assert compare(old, run)["groundedness"]["difference"] == 0
    assert round(load_run(old).summary["groundedness"]["mean"], 6) == 0.1

    summary = tmp_path / "summary.md"
    done = ragjudge("compare", old, run.id, "--fail-on-regression", "--json", "--markdown", summary)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["scored_again"] == [load_run(old).id]
    assert "older method" in json.loads(done.stdout)["problems"]["reason"]
    assert "older method" in done.stderr
    assert "older method" in summary.read_text()
    assert len(Jobs(workspace).about("rescoring", workspace.runs.get(load_run(old).id))) == 1

    workspace.runs.delete(load_run(old).id)
    workspace.trash.empty()
    assert [each.id for each in workspace.runs.newest()] == [run.id]
    assert workspace.store.runs.count(RunFilter(purpose="rescoring")) == 0
