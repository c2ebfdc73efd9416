import json
import threading

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import variants
from ragjudge_core.features.compare.ranking import Rankings
from ragjudge_core.features.compare.starting import Together, Turns
from ragjudge_core.records import CODE, Check, Generator, Search, System
from tests.support.product import in_process, numbered_samples
from tests.support.rag_service import SECRETS, RagService
from tests.support.stand_in import Response, completion

SEARCH = System(name="Manual", kind="documents", search=Search(library_id="x"))


@pytest.fixture
def questions(tmp_path):
    lines = (json.dumps({"query": f"Why {n}?", "reference": "Yes"}) for n in range(12))
    (path := tmp_path / "q.jsonl").write_text("\n".join(lines))
    return path


@pytest.fixture
def service(workspace):
    """It answers rightly from a depth of 3."""
    with RagService() as server:
        server.respond = lambda x: Response(200, {"answer": "Yes" if x.body["k"] > 2 else "No"})
        body = '{"question": {{prompt}}, "k": {{depth}}, "tone": "{{tone}}", "both": "{{depth}}!"}'
        system = server.system(body=body, passages_path="", citations_path="")
        workspace.systems.save(system.replace(variables={"depth": 1, "tone": "dry"}), SECRETS)
        yield server


def start(workspace, system, tried, **settings):
    systems = variants.combinations(system, tried, lambda _: None)
    checks = [Check(metric=workspace.metrics.get("exact_match"), judge=CODE)]
    dataset = workspace.datasets.add("Questions", numbered_samples(30))
    return Together(workspace).start("Test", [dataset], checks, systems, **settings)


def test_a_command_tries_a_variable_and_names_the_best(workspace, service, questions):
    options = [questions, "-m", "exact_match", "--system", "Help desk", "--try", "depth=1,2,3"]
    done = in_process("run", *options)
    assert "“depth 3” is best on every metric." in done.stderr
    header, first = done.stdout.splitlines()[-4:-2]
    assert header.startswith("depth  Rows with a problem") and "Median time" in header
    assert first.startswith("3 ")
    assert [x.body["k"] for x in service.requests] == [1] * 12 + [2] * 12 + [3] * 12
    assert service.requests[-1].headers["authorization"] == SECRETS["Authorization"]
    *each, ranking = map(json.loads, in_process("run", *options, "--json").stdout.splitlines())
    assert ranking["settings"] == {"depth": {x["run"]: str(n) for n, x in enumerate(each, 1)}}
    assert ranking["metrics"]["exact_match"]["best"] == [each[2]["run"]]


def test_a_value_stays_text_or_json_and_a_repeat_keeps_it(workspace, service):
    tones = variants.listed_values('5, "a, \\"b\\": {{prompt}}"')
    runs = start(workspace, workspace.systems.get("Help desk"), {"tone": tones, "depth": ["4"]})
    for run in (runs[0], workspace.runs.again(runs[1].id)):
        workspace.runs.work(run.id)
    sent = {(x.body["tone"], x.body["k"], x.body["both"]) for x in service.requests}
    assert sent == {("5", 4, "4!"), ('a, "b": {{prompt}}', 4, "4!")}


def test_a_variable_needs_a_default(workspace, service):
    with pytest.raises(UserError, match="Give it a default"):
        workspace.systems.save(workspace.systems.get("Help desk").replace(variables={}))


def test_prompts_keep_their_commas_and_come_from_files(workspace, llm, stand_in, questions):
    stand_in.respond = lambda _: completion("Yes")
    (file := questions.with_name("p.txt")).write_text("Be kind,\nalways.\n", "utf-8-sig")
    options = [questions, "-m", "exact_match", "--generator", "stand-in"]
    options += ["--try", "prompt=Be brief, please.", "--try", f"prompt=@{file}"]
    options += ["--try", "model=stand-in,openai:other", "--generator-base-url", stand_in.url]
    options[4] = "openai:other"
    assert json.loads(in_process("run", *options, "--estimate", "--json").stdout)["calls"] == 48
    assert (stand_in.requests, workspace.runs.count()) == ([], 0)
    in_process("run", *options)
    sent = {(x.body["model"], x.body["messages"][0]["content"]) for x in stand_in.requests}
    prompts = ("Be brief, please.", "Be kind,\nalways.")
    assert sent == {(model, prompt) for model in ("m", "other") for prompt in prompts}
    assert Rankings(workspace).of(workspace.runs.newest()).header[:2] == ["Model", "Prompt"]


def test_runs_take_turns_with_one_budget(workspace, llm, stand_in):
    priced = workspace.connections.save(llm.connection.replace(input_price=10, output_price=10))
    used = {"a": 1, "b": 10, "c": 10, "d": 1}  # So 30 rows cost $0.0006, or ten times that.

    def respond(request):
        tokens = used[request.body["messages"][0]["content"]]
        return completion("Yes", prompt_tokens=tokens, completion_tokens=tokens)

    stand_in.respond = respond
    generator = Generator(connection=priced, most_tokens=10)
    system = System(name="Model", kind="model", generator=generator)
    runs = start(workspace, system, {"prompt": list(used)}, budget=0.01)
    turns = Turns(workspace.store)

    def serve():
        while ids := workspace.store.runs.waiting_for_server():
            [only] = ids
            assert turns.waiting() == []
            workspace.runs.work(only)
            for id in turns.waiting():
                turns.attend(id, threading.Event())
        return [workspace.runs.get(run.id) for run in runs]

    ended = serve()
    assert [run.status for run in ended] == ["completed", "completed", "paused", "queued"]
    assert sum(run.budget for run in ended) == pytest.approx(0.01)
    assert (
        0.007
        < sum(used[x.body["messages"][0]["content"]] * 2e-5 for x in stand_in.requests)
        <= 0.01
    )
    workspace.runs.resume(runs[2].id, budget=0.01)
    assert {run.status for run in serve()} == {"completed"}


def test_a_trial_asks_every_system_the_same_rows(workspace):
    runs = start(workspace, SEARCH, {"top": ["1", "2"], "chunk-size": ["100"]}, trial=5)
    assert len({(run.dataset_id, run.trial_of, run.size) for run in runs}) == 1
    assert [run.name for run in runs] == ["Test: Passages 1", "Test: Passages 2"]


@pytest.mark.parametrize(
    ("tried", "said"),
    [
        ({"prompt": ["a"]}, "no setting prompt to try. It has: top, chunk-size, search."),
        ({"top": ["3", "many"]}, "whole numbers from 1 to 100, and many is not one"),
        ({"top": []}, "Give the values"),
        ({"chunk-size": ["5"]}, "from 100 to 10,000"),
        ({"search": ["fuzzy"]}, "keyword or semantic or hybrid"),
        ({"top": list("1234567"), "search": ["Keyword", "hybrid"]}, "14 runs, and 12 is the most"),
    ],
)
def test_bad_values_are_named(tried, said):
    with pytest.raises(UserError, match=said):
        variants.combinations(SEARCH, tried, lambda _: None)


def test_long_prompts_are_shown_from_where_they_differ(llm):
    system = System(name="Model", kind="model", generator=Generator(connection=llm.connection))
    prompts = [f"You answer the questions of our customers. Be {x}." for x in ("brief", "bold")]
    systems = variants.combinations(system, {"prompt": prompts}, lambda _: None)
    assert variants.differences(systems) == {"Prompt": ["…brief.", "…bold."]}
