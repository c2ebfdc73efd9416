import csv
import io
import json

import pytest
from openpyxl import load_workbook

from ragjudge_core.features.exchange.result_files import ResultFiles
from tests.support.bedrock_output import file_of, imported, model_line, rag_line
from tests.support.dataset_files import samples
from tests.support.product import in_process

RESULTS = [(1.0, 0), (0.6, 1), (0.2, 0), (None, 0), (None, None), ("Unclear", 0)]


@pytest.fixture
def run(workspace):
    lines = [
        model_line({"m": m, "Builtin.Refusal": refusal}, f"=Q{n}", team="a", m="mine")
        for n, (m, refusal) in enumerate(RESULTS)
    ]
    return imported(workspace, *lines)


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_csv_keeps_extra_columns_even_one_named_like_a_metric(workspace, run):
    row = table(ResultFiles(workspace).export(run, "csv"))[0]
    assert (row["team"], row["m (dataset)"], row["m"]) == ("a", "mine", "1.0")


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl", "bedrock", "naver"])
def test_each_format_reads_back_as_a_dataset(workspace, run, format):
    back = samples(ResultFiles(workspace).export(run, format), "file")
    assert [(x.query, x.answer) for x in back] == [(f"=Q{n}", "So.") for n in range(6)]
    assert format == "naver" or back[0].extra["team"] == "a"


def test_naver_success_needs_every_metric_to_pass_its_mark(workspace, run):
    def success():
        return [x["success"][0] for x in table(ResultFiles(workspace).export(run, "naver"))]

    first = table(ResultFiles(workspace).export(run, "naver"))[0]
    assert list(first) == ["query", "llm_answer", "retrieval_context", "result", "success"]
    assert json.loads(first["result"]) == {"m": 1, "refusal": 0}
    assert success() == list("TFFTFF")
    workspace.runs.set_pass_marks(run.id, {"m": 0.2})
    assert success() == list("TFTTFF")


def test_workbook_has_a_summary_and_coloured_rows_under_a_frozen_header(workspace, run):
    summary, rows = load_workbook(io.BytesIO(ResultFiles(workspace).export(run, "xlsx")))
    figures = {title.value: cell.value for title, cell in zip(summary[1], summary[2], strict=True)}
    assert (figures["Mean"], figures["Scored"], figures["Failed"]) == (pytest.approx(0.6), 3, 1)
    columns = {title.value: cells for title, *cells in rows.columns}
    assert [x.value for x in columns["m"]] == [1, 0.6, 0.2, None, None, None]
    fills = [x.fill.fgColor.rgb for x in columns["m"][:4]]
    assert fills == ["FFD6E8F7", "FFD6E8F7", "FFFBDDBF", "00000000"]
    assert (rows.freeze_panes, columns["query"][0].alignment.wrap_text) == ("A2", True)
    assert columns["m_rationale"][0].data_type == "s"


@pytest.mark.parametrize("line", [model_line, lambda results: rag_line(results, results)])
def test_bedrock_results_come_out_as_they_went_in(workspace, line):
    lines = [line({"Builtin.Helpfulness": 0.8333, "m": m, "tone": "Warm"}) for m in (10, 3, None)]
    data = ResultFiles(workspace).export(imported(workspace, *lines), "bedrock")
    out = list(map(json.loads, data.splitlines()))
    for record in out:
        record.get("inputRecord", {}).pop("modelResponses", None)
    assert out == lines


def test_commands_import_and_export(home, tmp_path):
    source, out = tmp_path / "job.jsonl", tmp_path / "out.csv"
    source.write_bytes(file_of(model_line({"Builtin.Correctness": 1})).getvalue())
    run = json.loads(in_process("import", source, "--json").stdout)["run"]
    refused = in_process("export", run, "--out", out, "--format", "bedrock")
    assert (refused.returncode, "should end in .jsonl" in refused.stderr) == (2, True)
    assert in_process("export", run, "--out", out, "--format", "naver").returncode == 0
    assert table(out.read_bytes())[0]["success"] == "TRUE"


def test_bedrock_results_keep_a_conversation_id_that_equals_its_row_number(home, tmp_path):
    source, out, names = tmp_path / "log.jsonl", tmp_path / "out.jsonl", ["1", "1", "3", "9"]
    rows = (
        {"query": f"Q{n}?", "answer": "So.", "reference": "So.", "conversation_id": name}
        for n, name in enumerate(names)
    )
    source.write_bytes(file_of(*rows).getvalue())
    run = json.loads(in_process("run", source, "-m", "exact_match", "--json").stdout)["run"]
    in_process("export", run, "--out", out, "--format", "bedrock")
    turns = [
        x for line in out.read_text().splitlines() for x in json.loads(line)["conversationTurns"]
    ]
    assert [turn["inputRecord"].get("conversation_id") for turn in turns] == names
