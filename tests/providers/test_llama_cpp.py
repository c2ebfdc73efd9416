"""A rubric goes through the product to a real llama.cpp server."""

import json

from ragjudge_core.metrics import custom
from ragjudge_core.providers import chat
from ragjudge_core.records import Level, Metric, RunOptions, Sample
from tests.support.llama import KEY, WINDOW
from tests.support.product import evaluate

LEVELS = [Level(label="Rude", value=0), Level(label="Polite", value=1)]
RUBRIC = custom.finish(
    Metric(name="tone", title="Tone", instructions="Is this polite? {{prediction}}", levels=LEVELS)
)
SAMPLE = Sample(row=1, query="Where is my parcel?", answer="Thank you for asking. It comes today.")


def scores(workspace, judge, *samples):
    run = evaluate(workspace, list(samples), [RUBRIC], judge, options=RunOptions(cache=False))
    assert run.status == "completed"
    return [workspace.results.row(run, str(n + 1)).scores["tone"] for n in range(run.size)]


def test_rubric_is_scored_and_a_row_that_overflows_fails_alone(workspace, llama):
    long = SAMPLE.replace(row=2, answer="Thank you. " * WINDOW)
    score, overflow = scores(workspace, llama, SAMPLE, long)
    assert (score.status, score.settings) == ("scored", "JSON schema, temperature 0")
    assert score.label == json.loads(score.reply)["rating"]
    assert score.value == {"Rude": 0, "Polite": 1}[score.label]
    assert len(score.prompt.split()) < score.input_tokens < WINDOW
    assert score.output_tokens > 0

    assert (overflow.status, overflow.value) == ("failed", None)
    assert "too long for the model" in overflow.rationale


def test_cut_off_reply_is_asked_again_with_more_room(workspace, llama, monkeypatch):
    (whole,) = scores(workspace, llama, SAMPLE)
    monkeypatch.setattr(chat, "_learnt", {})
    monkeypatch.setattr(chat, "FIRST_ROOM", 8)
    (score,) = scores(workspace, llama, SAMPLE)
    assert score.status == "scored"
    assert score.input_tokens >= 2 * whole.input_tokens


def test_reply_that_stays_cut_off_fails_and_is_kept(workspace, llama, monkeypatch):
    cramped = chat.Parameters(room=2, most_room=6)
    monkeypatch.setattr(chat, "_learnt", {llama.connection.endpoint: cramped})
    (score,) = scores(workspace, llama, SAMPLE)
    assert (score.status, score.value, score.output_tokens) == ("failed", None, 2 + 6)
    assert "cut off" in score.rationale
    assert score.reply.startswith("{")


def test_wrong_key_pauses_the_run_until_it_is_mended(workspace, llama):
    wrong = workspace.connections.save(llama.connection, "not-the-right-key")
    run = evaluate(workspace, [SAMPLE], [RUBRIC], llama)
    assert (run.status, run.done) == ("paused", 0)
    assert "refused the API key" in run.reason

    workspace.connections.save(wrong, KEY)
    workspace.runs.resume(run.id)
    workspace.runs.work(run.id)
    run = workspace.runs.get(run.id)
    assert (run.status, run.done, run.failed) == ("completed", 1, 0)


def test_server_lists_its_model(workspace, llama):
    (name,) = workspace.connections.models(llama.connection)
    assert name.endswith(".gguf")
