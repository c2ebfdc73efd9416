import csv
import io
import json

import pytest

import ragjudge_core
from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import starting
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.compare.ranking import Rankings
from ragjudge_core.features.compare.starting import Together
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, Check, ReadOptions, RunOptions
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.comparisons import rows, scored, week
from tests.support.product import evaluate, in_process

MARKS = {"weak": "1" * 10 + "0" * 30, "top": "1" * 36 + "0" * 4, "near": "1" * 34 + "00" + "1000"}


def records(column="model", question="question", marks=MARKS):
    return [
        {question: f"Why {n}?", "answer": mark, "reference": "1", column: name, "latency_ms": n}
        for name, its in marks.items()
        for n, mark in enumerate(its)
    ]


def written(path, lines):
    with path.open("w") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([list(lines[0]), *(line.values() for line in lines)])
        else:
            file.writelines(json.dumps(line) + "\n" for line in lines)
    return path


def upload(lines, **mapping):
    data = "\n".join(map(json.dumps, lines)).encode()
    return DatasetFile.of_stream("log.jsonl", io.BytesIO(data), ReadOptions(mapping=mapping))


@pytest.mark.parametrize(("name", "column"), [("a.jsonl", "model"), ("a.csv", "System")])
def test_systems_are_never_pooled_unsaid(workspace, tmp_path, capsys, name, column):
    file = written(tmp_path / name, records(column))
    done = in_process("run", file, "-m", "exact_match", "--json")
    assert (done.returncode, json.loads(done.stdout)["rows"]) == (0, 120)
    assert f'pooled into one score. For a run of each, add --split-by "{column}"' in done.stderr
    ragjudge_core.evaluate(file, ["exact_match"])
    assert "3 systems" in capsys.readouterr().err
    run, results = workspace.runs.newest()[0], tmp_path / "results.jsonl"
    assert b"pooled into one score" in ResultFiles(workspace).report(run)
    results.write_bytes(ResultFiles(workspace).export(run, "jsonl"))
    assert "Each run pools several" in in_process("compare", run.id, results).stderr


@pytest.mark.parametrize("column", ["model", "category", "arm"])
def test_any_column_splits(workspace, tmp_path, column):
    file = written(tmp_path / "a.jsonl", records(column))
    options = ["-m", "exact_match", "--split-by", column.upper(), "--name", "Trial", "--json"]
    found = map(json.loads, in_process("run", file, *options).stdout.splitlines())
    means = {run["name"]: run["metrics"]["exact_match"]["mean"] for run in found}
    assert means == {"Trial (weak)": 0.25, "Trial (top)": 0.9, "Trial (near)": 0.875}


def test_a_split_loses_no_row_and_a_bad_one_stores_nothing(workspace):
    lines = records("arm", marks={"a": "11", "b": "1", "": "0"})
    with pytest.raises(UserError, match=r'These would do: .*"arm"'):
        workspace.imports.store("Log", upload(lines), "leg")
    with pytest.raises(UserError, match="over 100 different values"):
        workspace.imports.store("Log", upload(records(marks={"a": "1" * 101})), "latency_ms")
    assert workspace.datasets.all() == []
    parts = workspace.imports.store("Log", upload(lines), "arm")
    assert [(x.name, x.size) for x in parts] == [("Log (a)", 2), ("Log (b)", 1), ("Log (blank)", 1)]


def test_one_table_says_which_are_behind_and_how_many_rows_would_tell_the_others_apart(
    workspace, tmp_path
):
    done = in_process(
        "run", written(tmp_path / "a.csv", records()), "-m", "exact_match", "--split-by", "model"
    )
    near, top, weak = workspace.runs.newest()
    ranking = Rankings(workspace).of([weak, near, top])
    assert ranking.conclusion in done.stderr
    assert ranking.conclusion == (
        "There are too few rows to tell which of “top” and “near” is best: it would take about "
        "1,000, not 40."
    )
    assert [row[1].mark for row in ranking.cells] == ["", "", "behind"]
    assert ranking.header[-1] == "latency_ms (median)"
    assert [(row[0], row[2][:4], row[-1]) for row in ranking.table] == [
        ("top", "0.90", "19.5"),
        ("near", "0.88", "19.5"),
        ("weak", "0.25", "19.5"),
    ]
    ids = [weak.id, near.id, top.id]
    assert ragjudge_core.rank(*ids) == {"exact_match": [top.id, near.id]}
    figures = json.loads(in_process("rank", *ids, "--json").stdout)["metrics"]["exact_match"]
    assert figures["runs"][weak.id]["value"] == 0.25
    out = tmp_path / "report.html"
    in_process("report", near.id, "--against", weak.id, "--also", top.id, "--out", out)
    assert all(
        x in out.read_text() for x in (ranking.conclusion, "<title>Ranking of 3 systems", *ids)
    )


def test_no_system_is_best_by_answering_less(workspace):
    runs = scored(workspace, rows("0" * 20 + "1" * 40), rows("1" * 20 + "-" * 40))
    ranking = Rankings(workspace).of(runs)
    assert ranking.standings[-1].best == [runs[1].id, runs[0].id]
    assert "best" not in {cell.mark for row in ranking.cells for cell in row}
    assert ranking.conclusion.startswith("We cannot tell which")


@pytest.mark.parametrize(("size", "is_tie"), [(10, False), (100, True)])
def test_equal_runs_are_tied_only_with_enough_rows(workspace, size, is_tie):
    ranking = Rankings(workspace).of(scored(workspace, *[rows("10" * (size // 2))] * 2))
    assert ("tied for best" in f"{ranking.conclusion} {ranking.table}") == is_tie
    assert ("it would take about 77, not 10." in ranking.conclusion) != is_tie


def test_the_questions_that_runs_disagree_on_come_first(workspace):
    runs = scored(workspace, rows("11101"), rows("10101")[::-1], rows("1110"))
    assert Rankings(workspace).questions(runs, 3) == [[1, 3, 1], [3, 1, 3], [0, 4, 0]]


def test_scores_of_different_judges_are_shown_but_not_ranked(workspace, llm, stand_in):
    other = workspace.connections.judge("openai:other", stand_in.url)
    runs = [evaluate(workspace, rows("1" * 6), ["correctness"], judge) for judge in (llm, other)]
    assert Rankings(workspace).of(runs).conclusion == "These runs cannot be ranked."


def test_a_run_is_repeated_on_a_new_file_with_its_mapping_and_its_system(workspace):
    parts = workspace.imports.store("Week 1", upload(records(question="q9"), query="q9"), "model")
    checks = [Check(metric=workspace.metrics.get("exact_match"), judge=CODE)]
    runs = Together(workspace).start("", parts, checks, tags=["weekly"])
    for run in runs:
        workspace.runs.work(run.id)
    file = starting.read_as(
        parts[1], upload(records(question="q9", marks={"weak": "1", "top": "00"}))
    )
    with file.reader() as reader:
        preview = workspace.imports.preview(file, reader)
    assert starting.size(parts[1], preview) == 2
    with pytest.raises(UserError, match='This run is of "near"'):
        starting.size(parts[2], preview)
    new = starting.Repeats(workspace).start(runs[1], parts[1], "Week 2", file)
    assert (new.name, new.size, new.checks, new.tags) == ("Week 2 (top)", 2, checks, ["weekly"])
    assert Baselines(workspace).previous(new).id == runs[1].id


def test_runs_that_start_together_are_estimated_together(workspace, llm):
    parts = workspace.imports.store("Week 1", upload(records()), "model")
    checks = [Check(metric=workspace.metrics.get("correctness"), judge=llm)]
    assert Together(workspace).estimate(parts, checks, RunOptions(), [None]).calls == 120


def test_a_live_system_shows_its_measured_time(workspace):
    lines = [{"query": f"Why {n}?", "reference": "1"} for n in range(6)]
    made = [ragjudge_core.evaluate(lines, ["exact_match"], system=lambda query: "1") for _ in "ab"]
    ranking = Rankings(workspace).of([workspace.runs.get(run.id) for run in made])
    assert (ranking.header[-1], ranking.table[0][-1][-2:]) == ("Median time", " s")


def test_runs_that_cannot_be_tested_are_not_called_tied(workspace):
    def ranked(ours, theirs):
        runs = [evaluate(workspace, samples, ["exact_match"], CODE) for samples in (ours, theirs)]
        return runs[0].id, Rankings(workspace).of(runs).standings[-1]

    _, too_few = ranked(rows("111"), rows("000"))
    assert (too_few.best, "Too few" in too_few.reason) == ([], True)
    top, few_shared = ranked(rows("1" * 12), rows("0" * 20)[8:])
    assert few_shared.best == [top]


def test_different_questions_name_no_best_unless_they_are_one_files_arms(workspace, tmp_path):
    arms = {"a": week("a", "1" * 20), "b": week("b", "0" * 20)}
    said = "They were asked different questions, which alone can move the figures."
    ranking = Rankings(workspace).of(scored(workspace, *arms.values()))
    assert (ranking.conclusion, ranking.sentences) == (f"These runs cannot be ranked. {said}", [])
    assert [each.best for each in ranking.standings] == [[]]
    fields = {"query", "answer", "reference"}
    lines = [x.model_dump(include=fields) | {"arm": arm} for arm in arms for x in arms[arm]]
    in_process("run", written(tmp_path / "a.csv", lines), "-m", "exact_match", "--split-by", "arm")
    conclusion = Rankings(workspace).of(workspace.runs.newest(2)).conclusion
    assert conclusion == f"“a” is best on every metric. {said}"
