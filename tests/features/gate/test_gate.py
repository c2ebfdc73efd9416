import json
import shutil
from xml.etree import ElementTree

import pytest

from ragjudge_core.features import run_settings
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, Generator, Level, Metric, Rule, System
from tests.support import examples
from tests.support.product import evaluate, in_process, numbered_samples
from tests.support.stand_in import completion, obliging


@pytest.fixture(autouse=True)
def folder(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def answers(right, name="answers.csv", rows=40):
    with open(name, "w") as file:  # noqa: PTH123
        print("query,answer,reference", file=file)
        for n in range(rows):
            print(f"Question {n}?,{'yes' if n < right else 'no'},yes", file=file)
    return name


def results(right, name, *options):
    in_process("run", answers(right), "--out", name, *(options or ("-m", "exact_match")))
    return name


@pytest.mark.parametrize(
    ("gate", "status"),
    [
        (["--fail-under", "exact_match=0.75"], 0),
        (["--fail-under", "Exact_Match = 0.751"], 1),
        (["--fail-over", "exact_match=0.75"], 0),
        (["--fail-under", "exact_match=0.5", "--fail-over", "exact_match=0.7"], 1),
        (["-m", "hit_rate", "--fail-under", "hit_rate=0"], 3),
        (["--fail-under", "exact_match=75"], 2),
        (["--fail-under", "exact_match=nan"], 2),
        (["--fail-under", "token_f1=0.5"], 2),
        (["--junit", "nowhere/x.xml"], 2),
    ],
)
def test_bounds_set_the_exit_status(gate, status, workspace):
    assert in_process("run", answers(30), "-m", "exact_match", *gate).returncode == status
    assert workspace.runs.count() == (status != 2)


def test_too_many_failures_exit_with_3_whatever_the_mean(llm, stand_in, workspace):
    stand_in.respond = lambda r: completion("?") if "Question 3" in r.prompt else obliging(r)
    run = ("run", answers(40), "-m", "correctness", "--judge", "stand-in")
    assert in_process(*run).returncode == 0
    for bound in ("--fail-under", "--fail-over"):
        ended = in_process(*run, bound, "correctness=0.5")
        assert (ended.returncode, "11, against 29 scored" in ended.stderr) == (3, True)
    latest = workspace.runs.newest()[0].id
    gate = ("compare", latest, latest, "--fail-on-regression")
    assert in_process(*gate).returncode == 3
    assert in_process(*gate, "--max-failed", "0.3").returncode == 0
    stand_in.respond = obliging
    assert in_process("resume", latest, "--fail-under", "correctness=0.5").returncode == 0


def test_regression_gate_against_a_kept_file(workspace):
    baseline, near, far = (results(right, f"{right}.jsonl") for right in (30, 29, 10))
    gate = "--fail-on-regression"
    assert in_process("compare", baseline, far).returncode == 0
    assert in_process("compare", baseline, far, gate).returncode == 1
    assert in_process("compare", far, baseline, gate).returncode == 0
    assert in_process("compare", baseline, near, gate).returncode == 0
    assert in_process("compare", baseline, near, gate, "--margin", "0.01").returncode == 1
    assert in_process("compare", baseline, near, gate, "--margin", "0.3").returncode == 0
    assert workspace.runs.count() == 3  # The files left no copies.


def test_another_judge_cannot_pass_the_gate(stand_in, folder):
    for model in "ab":
        judge = ("--judge", f"openai:{model}", "--base-url", stand_in.url)
        results(40, f"{model}.jsonl", "-m", "correctness", *judge)
    assert stand_in.url not in (folder / "a.jsonl").read_text()
    ended = in_process("compare", "a.jsonl", "b.jsonl", "--fail-on-regression")
    assert (ended.returncode, "The judges differ" in ended.stderr) == (3, True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: lines[1:], "names the metrics"),
        (lambda lines: [*lines, lines[1] | {"scores": {}}], "Row 41 has no score"),
        (
            lambda lines: [*lines, lines[1] | {"scores": {"exact_match": {"status": "scored"}}}],
            "Row 41",
        ),
        (lambda lines: [*lines, lines[1] | {"scores": {"x": 1}}], "Line 41"),
        (lambda lines: [{"query": "Why?"}], "holds no scores"),
    ],
)
def test_spoilt_baseline_is_refused_and_leaves_nothing(spoil, message, folder, workspace):
    lines = list(map(json.loads, (folder / results(30, "good.jsonl")).read_text().splitlines()))
    (folder / "bad.jsonl").write_text("\n".join(map(json.dumps, spoil(lines))))
    ended = in_process("compare", "bad.jsonl", "good.jsonl")
    assert (ended.returncode, message in ended.stderr) == (2, True)
    assert (workspace.runs.count(), len(workspace.datasets.all())) == (1, 1)


def test_summaries_keep_a_name_as_text(folder):
    name = "a|b <img src=x> ![i](http://x) @team \x01"
    metrics = ("-m", "exact_match", "-m", "token_f1", "--fail-under", "exact_match=0.9")
    in_process("run", answers(30), *metrics, "--name", name, "--markdown", "s", "--junit", "j")
    text = (folder / "s").read_text(encoding="utf-8")
    assert text.replace("\u2060", "").startswith(
        r"### a\|b \<img src=x\> \!\[i\]\(http://x\) @team"
    )
    assert "@team" not in text
    assert "| exact_match | Failed | 0.75 |" in text
    suite = ElementTree.parse(folder / "j").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "0"]
    assert "at least 0.9" in suite.find("testcase[@name='exact_match']/failure").get("message")


def test_settings_run_in_an_empty_data_folder(workspace, llm, stand_in, folder, monkeypatch):
    levels = [Level(label="Rude", value=0), Level(label="Kind", value=1)]
    drafts = [
        Metric(name="kind", title="Kind", instructions="{{prediction}}", levels=levels),
        Metric(name="brief", title="Brief", rule=Rule(kind="length", most=9)),
    ]
    metrics = [*(workspace.metrics.save(x, new=True) for x in drafts), "correctness", "ndcg@3"]
    system = System(name="App", kind="model", generator=Generator(connection=llm.connection))
    judge = llm.writing_in("Japanese")
    first = evaluate(workspace, numbered_samples(6), metrics, judge, system=system, tags=["ci"])
    (folder / "s.json").write_bytes(saved := run_settings.as_file(first))
    assert b"sk-test-key" not in saved

    assert (
        in_process("run", "--settings", "s.json", "--name", "Again", "--no-cache").returncode == 0
    )
    again = workspace.runs.newest()[0]
    assert (again.name, again.tags, again.dataset_id) == ("Again", ["ci"], first.dataset_id)
    assert [each.judge for each in again.checks] == [each.judge for each in first.checks]
    assert stand_in.requests[-1].headers["authorization"] == "Bearer sk-test-key"

    (folder / "first.jsonl").write_bytes(ResultFiles(workspace).export(first, "jsonl"))
    monkeypatch.setenv("RAGJUDGE_HOME", str(folder / "elsewhere"))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-ci")
    assert "Give the file" in in_process("run", "--settings", "s.json").stderr
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
    in_process("run", answers(6, rows=6), "--settings", "s.json", "--out", "second.jsonl")
    assert stand_in.requests[-1].headers["authorization"] == "Bearer sk-of-ci"
    found = json.loads(in_process("compare", "first.jsonl", "second.jsonl", "--json").stdout)
    assert [found["metrics"][name]["pairs"] for name in ("kind", "brief", "correctness")] == [6] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"metric": ["exact_match"]}', "metric is wrong"),
        ('{"judge": {"name": "x"}}', "judge.model is wrong"),
        ('{"budget": -1}', "budget is wrong"),
        ('{"tags": ["a",]}', "remove the comma"),
        ('{"system": {"name": "f", "kind": "function"}}', "cannot be run from a file"),
        ('{"system": {"name": "f", "kind": "model"}}', "neither an answer nor passages"),
        ('{"metrics": [{"name": "f", "title": "F", "method": "function"}]}', "no variable"),
    ],
)
def test_bad_settings_are_named(text, message, folder):
    (folder / "s.json").write_text(text)
    ended = in_process("run", answers(1), "--settings", "s.json")
    assert ended.returncode == 2
    assert message in ended.stderr


def test_examples_in_the_manual(folder, workspace):
    results(30, "baseline.jsonl", "-m", "token_f1")
    answers(34)
    run = evaluate(workspace, numbered_samples(3), ["exact_match"], CODE)
    (folder / "ragjudge-settings.json").write_bytes(run_settings.as_file(run))
    for name in ("cases.csv", "new_answers.csv"):
        shutil.copy("answers.csv", name)
    for command in examples.commands("docs/automation.md"):
        examples.run_and_check(command)
    for name in ("summary.md", "rows.md"):
        assert "The gate passed" in (folder / name).read_text()
