import json
import time
from collections import Counter

import pytest

from ragjudge_core import datasets
from ragjudge_core.errors import UserError
from ragjudge_core.features.generate import writer
from ragjudge_core.features.generate.generation import (
    CHECKS,
    DUPLICATE,
    NOT_CHECKED,
    NOT_WRITTEN,
    Generation,
)
from ragjudge_core.providers import chat
from ragjudge_core.records import EMBEDDED, Passage, Sample
from ragjudge_core.terminal import files
from tests.support.product import in_process
from tests.support.stand_in import completion, error
from tests.support.writer import is_draft, manuals, writing

LEANING, UNSUPPORTED, ANSWERED = CHECKS


@pytest.fixture
def folder(tmp_path, stand_in):
    stand_in.respond = writing
    return manuals(tmp_path / "manuals")


@pytest.fixture
def library(workspace, folder):
    return files.library(workspace, folder)


def worked(workspace, job):
    workspace.runs.work(job.id)
    job = Generation(workspace).get(job.id)
    return job, Generation(workspace).questions(job)


def generate(workspace, library, count, judge, **options):
    job = Generation(workspace).start("Set", library, count, judge, origin="command", **options)
    return worked(workspace, job)


@pytest.mark.usefixtures("either_database")
def test_questions_are_spread_mixed_and_marked(workspace, library, llm, stand_in):
    estimate = Generation(workspace).estimate(library, 15, llm)
    job, found = generate(workspace, library, 15, llm)
    assert (job.status, found.reasons) == ("completed", {})
    assert estimate.calls == len(stand_in.requests) == 45
    kinds = Counter(sample.category for sample in found.samples)
    assert kinds == {"simple": 6, "multi-passage": 3, "casual": 3, "unanswerable": 3}
    sources = Counter(sample.reference_contexts[0].name for sample in found.samples)
    assert sources == {"kettle.txt": 5, "toaster.txt": 5, "fan.txt": 5}
    for sample in found.samples:
        assert sample.reference.startswith("It is")
        assert sample.extra == {"origin": "model-written"}
        assert len(sample.reference_contexts) == 1 + (sample.category == "multi-passage")
    assert (workspace.runs.newest(), workspace.datasets.all()) == ([], [])


def test_one_passage_gives_no_multi_passage_draft():
    drafts = writer.drafts([Passage(text="Only this.", name="a")], 10)
    assert {draft.category for draft in drafts} == {"simple", "casual", "unanswerable"}


@pytest.mark.usefixtures("either_database")
def test_drops_are_counted_by_reason_and_replaced(workspace, library, llm, stand_in):
    questions = ["Leaning?", "Unsupported?", "Unreadable?", "Answered?", "Twice?", "twice", None]
    marks = {
        "Leaning?": ("understood by itself", "No"),
        "Unsupported?": ("Reference:", "No"),
        "Unreadable?": ("Reference:", "Perhaps"),
        "Answered?": ("unanswered", "No"),
    }
    job = Generation(workspace).start("Set", library, 8, llm, origin="command")
    drafts = workspace.datasets.samples(job.dataset_id)
    script = {
        writer.prompt(draft).user: text for draft, text in zip(drafts, questions, strict=False)
    }

    def respond(request):
        for prompt, question in script.items():
            if request.prompt.startswith(prompt):
                return completion({"question": question, "reference_answer": "So."})
        for question, (check, rating) in marks.items():
            if question in request.prompt and check in request.prompt:
                return completion({"justification": "Because.", "rating": rating})
        return writing(request)

    stand_in.respond = respond
    job, found = worked(workspace, job)
    reasons = [LEANING, UNSUPPORTED, NOT_CHECKED, ANSWERED, DUPLICATE, NOT_WRITTEN]
    assert [reason for _, reason, _ in found.dropped] == reasons
    assert (job.status, job.size, len(found.samples)) == ("completed", 14, 8)


@pytest.mark.usefixtures("either_database")
def test_job_ends_short_when_its_drafts_run_out(workspace, library, llm, stand_in):
    same = completion({"question": "いつ届きますか？", "reference_answer": "明日です。"})
    stand_in.respond = lambda request: same if is_draft(request) else writing(request)
    job, found = generate(workspace, library, 3, llm)
    assert (job.status, len(found.samples), found.reasons) == ("completed", 1, {DUPLICATE: 8})


@pytest.mark.parametrize(("second_answer", "kept"), [("Two years.", 1), ("Six months.", 2)])
def test_rewording_is_a_duplicate_unless_its_answer_differs(
    workspace, tmp_path, llm, stand_in, second_answer, kept
):
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "a.txt").write_text(
        "Kettles are covered for two years, lids for six months."
    )
    replies = [("How long is the cover on a new kettle?", "Two years.")]
    replies += [("How long is the cover on a new kettle lid?", second_answer)] * 5

    def respond(request):
        if not is_draft(request):
            return writing(request)
        question, reference = replies.pop(0)
        return completion({"question": question, "reference_answer": reference})

    stand_in.respond = respond
    _, found = generate(workspace, files.library(workspace, tmp_path / "one"), 2, llm)
    assert len(found.samples) == kept


@pytest.mark.usefixtures("either_database")
def test_stopped_job_keeps_its_questions_and_pays_for_none_twice(workspace, library, llm, stand_in):
    job = Generation(workspace).start("Set", library, 20, llm, origin="command")

    def respond(request):
        if not is_draft(request):
            workspace.runs.stop(job.id)
            time.sleep(0.7)  # Past the worker's next look at the status.
        return writing(request)

    stand_in.respond = respond
    stopped, found = worked(workspace, job)
    assert (stopped.status, len(found.samples)) == ("stopped", stopped.outputs)
    assert found.unchecked > 0

    stand_in.respond = writing
    workspace.runs.resume(job.id, background=False)
    job, found = worked(workspace, job)
    assert (job.status, len(found.samples), found.unchecked) == ("completed", 20, 0)
    assert len(stand_in.requests) == 60


@pytest.mark.parametrize(("repeats", "kept", "dropped"), [(False, [1, 2, 3], 0), (True, [2, 3], 1)])
def test_retry_displaces_no_edited_question(
    workspace, library, llm, stand_in, repeats, kept, dropped
):
    job = Generation(workspace).start("Set", library, 2, llm, origin="command")
    first = writer.prompt(workspace.datasets.samples(job.dataset_id)[0]).user

    def first_draft_is(question):
        reply = completion({"question": question, "reference_answer": "So."})
        stand_in.respond = lambda x: reply if x.prompt.startswith(first) else writing(x)

    first_draft_is(None)
    job, found = worked(workspace, job)
    Generation(workspace).edit(job, {3: {"query": "Mine?"}})
    Generation(workspace).edit(job, {3: {"reference": "Theirs."}})
    first_draft_is(found.samples[-1].query if repeats else "New?")
    workspace.runs.resume(job.id, retry_failures=True, background=False)
    job, found = worked(workspace, job)
    assert ([x.row for x in found.samples], len(found.dropped)) == (kept, dropped)
    last = found.as_dataset()[-1]
    assert (last.query, last.reference) == ("Mine?", "Theirs.")


def test_what_cannot_work_is_refused_before_any_call(workspace, library, llm):
    with pytest.raises(UserError, match="needs an LLM"):
        generate(workspace, library, 5, EMBEDDED)
    with pytest.raises(UserError, match="1 to 1,000"):
        generate(workspace, library, 1001, llm)
    with pytest.raises(UserError, match="needs the prices"):
        generate(workspace, library, 5, llm, budget=1)


def test_review_marks_edits_and_refuses_a_blank_question(workspace, library, llm):
    (job, written), generation = generate(workspace, library, 3, llm), Generation(workspace)
    found = generation.questions(generation.edit(job, {1: {"keep": False}, 3: {"query": " New? "}}))
    assert found.count == "2 of 3 questions"
    assert [(x.row, x.query, x.extra["origin"]) for x in found.as_dataset()] == [
        (1, written.samples[1].query, "model-written"),
        (2, "New?", "model-written, edited"),
    ]
    with pytest.raises(UserError, match="Row 2 has no question"):
        generation.questions(generation.edit(job, {2: {"query": None}})).as_dataset()


def test_resume_keeps_a_rewritten_question_whose_old_wording_fails(
    workspace, library, llm, stand_in
):
    job = Generation(workspace).start("Set", library, 2, llm, origin="command")
    stand_in.respond = lambda request: writing(request) if is_draft(request) else error(401)
    job, found = worked(workspace, job)
    assert found.unchecked == 2
    Generation(workspace).edit(job, {1: {"query": "Mine?"}, 2: {"keep": False}})
    no = completion({"justification": "Because.", "rating": "No"})
    stand_in.respond = lambda x: no if found.samples[0].query in x.prompt else writing(x)
    done = in_process("resume", job.id)
    assert [json.loads(line)["query"] for line in done.stdout.splitlines()] == ["Mine?"]
    assert "Kept 1 of the 2" in done.stderr


def test_command_pauses_resumes_and_writes_a_dataset(workspace, folder, stand_in, tmp_path):
    out = tmp_path / "set.csv"
    judge = ["--judge", "openai:m", "--base-url", stand_in.url]
    stand_in.respond = lambda request: error(401)
    paused = in_process("generate", folder, "--count", 5, *judge, "--out", out)
    (job,) = Generation(workspace).newest()
    assert (paused.returncode, out.exists()) == (3, False)
    assert f"ragjudge resume {job.id}" in paused.stderr

    stand_in.respond = writing
    done = in_process("resume", job.id, "--out", out)
    assert (done.returncode, "Kept 5 of the 5" in done.stderr) == (0, True)
    with out.open("rb") as file:
        rows = [row for row in datasets.read(file, out.name) if isinstance(row, Sample)]
    assert rows == [
        sample.replace(row=sample.row + 1)
        for sample in Generation(workspace).questions(Generation(workspace).get(job.id)).samples
    ]


def test_llama_cpp_writes_and_checks_a_question(workspace, llama, tmp_path, monkeypatch):
    # So small a model can repeat itself until its window is full, which takes minutes.
    brief = chat.Parameters(room=120, most_room=120)
    monkeypatch.setattr(chat, "_learnt", {llama.connection.endpoint: brief})
    monkeypatch.setattr("ragjudge_core.features.generate.generation.DRAFTS_A_QUESTION", 1)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "kettle.txt").write_text("The Brio kettle holds 1.7 litres of water.")
    job, found = generate(workspace, files.library(workspace, tmp_path / "docs"), 1, llama)
    assert job.status == "completed"
    assert len(found.samples) + len(found.dropped) == job.size
    # This model is too small to write well, but what it writes must be read and checked.
    row = workspace.results.row(job, "1")
    assert row.sample.query and row.sample.reference
    assert row.output.output_tokens > 0
    for name in ("stands_alone", "supported"):
        assert row.scores[name].label == json.loads(row.scores[name].reply)["rating"]
        assert row.sample.query in row.scores[name].prompt
