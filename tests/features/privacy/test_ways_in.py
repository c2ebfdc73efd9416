import json
from pathlib import Path

import pytest

import ragjudge_core
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.privacy.earlier_rows import EarlierRows
from ragjudge_core.metrics.verdicts import text_of
from ragjudge_core.records import EMBEDDED, Passage, Sample
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.privacy import CARD, EMAIL, holds, write_rows
from tests.support.product import evaluate, in_process

ROW = {
    "query": f"I am {EMAIL}, and paid with {CARD}. Refund?",
    "answer": f"We wrote to {EMAIL}.",
    "contexts": ["Refunds take five days. Write to help@acme.example."],
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_nothing_reaches_the_judge_the_store_or_the_file(home, llm, stand_in):
    log = write_rows("log.jsonl", ROW)
    done = in_process("run", log, "-m", "faithfulness", "--judge", llm.name, "--out", "out.jsonl")
    assert "Masked: email address (1), card number (1)." in done.stderr
    seen = f"{stand_in.requests} {Path('out.jsonl').read_text()} {in_process('read', log).stdout}"
    assert ("<email-1>" in seen, "help@acme.example" in seen) == (True, True)
    assert not (EMAIL in seen or CARD in seen or holds(home, EMAIL) or holds(home, CARD))


def test_a_log_of_tool_calls_alone_is_masked_too():
    call = {"name": "get_user", "arguments": {"email": EMAIL}}
    log = Path(write_rows("log.jsonl", {"query": "Find me", "tool_calls": [call]}))
    assert "<email-1>" in in_process("read", log).stdout
    assert EMAIL not in str(list(DatasetFile(log.name, lambda: log.open("rb")).samples()))


def test_keeping_is_a_choice_that_an_admin_can_forbid(home, monkeypatch):
    log = write_rows("log.jsonl", ROW | {"reference": "Yes"})
    assert EMAIL in in_process("read", log, "--keep-personal-data").stdout
    monkeypatch.setenv("RAGJUDGE_ALWAYS_MASK", "true")
    refused = in_process("run", log, "-m", "exact_match", "--keep-personal-data")
    assert (refused.returncode, "always masked" in refused.stderr) == (2, True)
    with pytest.raises(ragjudge_core.UserError, match="always masked"):
        ragjudge_core.evaluate(log, ["exact_match"], keep_personal_data=True)
    assert not holds(home, EMAIL)


def test_a_live_system_is_asked_as_typed_and_the_judge_is_not(workspace, llm, stand_in):
    def system(query):
        asked.append(query)
        return f"Sent to {EMAIL} and to kim@example.com."

    asked, row = [], {"query": ROW["query"], "reference": f"Sent to {EMAIL}."}
    run = ragjudge_core.evaluate([row], ["helpfulness"], system=system, judge=llm.name)
    assert asked == [ROW["query"]]
    stored = workspace.runs.get(run.id)
    [sample] = (each.sample for each in workspace.results.each_row(stored))
    assert (sample.reference, sample.answer[-27:]) == (
        "Sent to <email-1>.",
        "<email-1> and to <email-2>.",
    )
    shown = [ResultFiles(workspace).export(stored, "jsonl"), ResultFiles(workspace).report(stored)]
    assert "example.com" not in f"{stand_in.requests} {shown}"


@pytest.mark.parametrize("masked_cases", [False, True])
def test_answers_find_cases_that_differ_only_in_their_details(masked_cases):
    emails = ["ann@example.com", "bo@example.com", "cy@example.com"]
    cases = [
        {"query": f"Reset {email}", "reference": f"Sent {n} to {email}"}
        for n, email in enumerate(["<email-1>"] * 3 if masked_cases else emails)
    ]
    answers = [
        {"query": f"Reset {email}", "answer": f"Sent {n} to {emails[min(n, 1)]}"}
        for n, email in enumerate(emails)
    ]
    files = write_rows("cases.jsonl", *cases), "--answers", write_rows("new.jsonl", *answers)
    in_process("run", *files, "-m", "exact_match", "--out", "out.jsonl")
    lines = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [line["scores"]["exact_match"]["value"] for line in lines] == [1, 1, 0]
    assert "example.com" not in str(lines)


@pytest.mark.usefixtures("either_database")
def test_earlier_rows_and_results_files_are_masked_with_their_scores(workspace, home):
    passage = f"The card {CARD} was charged. Refunds take five days."
    answer = f"{EMAIL}: the card {CARD} was charged. Refunds take nine days."
    sample = Sample(row=1, query=ROW["query"], answer=answer, contexts=[Passage(text=passage)])
    run = evaluate(workspace, [sample], ["groundedness"], EMBEDDED)
    Path("old.jsonl").write_bytes(ResultFiles(workspace).export(run, "jsonl"))
    imported = workspace.runs.get(ragjudge_core.load_run("old.jsonl").id)
    assert EarlierRows(workspace).mask() == "Masked: email address (1), card number (1)."
    assert not (holds(home, EMAIL) or holds(home, CARD) or EarlierRows(workspace).unmasked())
    for each in (run, imported):
        [row] = workspace.results.each_row(each)
        assert EMAIL not in row.model_dump_json()
        last = row.scores["groundedness"].verdicts[-1]
        assert text_of(row.sample, last.span) == "Refunds take nine days."


def test_a_key_goes_to_no_address_that_only_a_settings_file_gives(stand_in, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-owners-key")
    judge = {"name": "j", "provider": "openai", "model": "m", "base_url": stand_in.url}
    settings = {"metrics": ["helpfulness"], "judge": judge, "cache": False}
    Path("settings.json").write_text(json.dumps(settings))
    command = ["run", write_rows("log.jsonl", ROW), "--settings", "settings.json"]
    assert "no key is sent there" in in_process(*command).stderr
    assert stand_in.requests
    assert "the-owners-key" not in str(stand_in.requests)
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
    in_process(*command)
    assert "the-owners-key" in str(stand_in.requests)
