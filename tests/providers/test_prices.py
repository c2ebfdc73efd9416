"""Prices are looked up offline. No request leaves the machine."""

import genai_prices
import pytest
from genai_prices.data import providers

from ragjudge_core.features import run_settings
from ragjudge_core.providers import http, prices
from ragjudge_core.records import Connection, Generator, RunOptions, System
from ragjudge_core.records.judges import ListPrice
from ragjudge_core.results import costs
from ragjudge_core.workspace.runs import make_check
from tests.support.product import evaluate, numbered_samples, queue_run
from tests.support.stand_in import completion, instance

OPENAI = "https://api.openai.com/v1"
MODEL = "gpt-4o-mini"
CALL = (1000 * 0.15 + 20 * 0.6) / 1e6


def listed(provider, url, model):
    found = prices.list_price(Connection(name="c", provider=provider, base_url=url, model=model))
    return found and (found.input, found.output)


@pytest.fixture
def known(workspace, stand_in, monkeypatch):
    """A judge with OpenAI's address, whose requests go to the stand-in."""
    send = http._send
    monkeypatch.setattr("ragjudge_core.providers.addresses.resolved", lambda _: [])
    monkeypatch.setattr(
        http, "_send", lambda how, url, *rest: send(how, url.replace(OPENAI, stand_in.url), *rest)
    )
    workspace.connections.save(Connection(name="c", provider="openai", base_url="", model=MODEL))
    return workspace.connections.judge("c")


def spent(workspace, run):
    return sum(each.cost for each in workspace.results.usage(run).values())


def test_date_is_that_of_the_pinned_list():
    assert genai_prices.__version__ == prices.VERSION, "Give prices.py the new release's date."


def test_price_is_the_providers_own():
    assert listed("openai", OPENAI, MODEL) == (0.15, 0.6)
    assert listed("anthropic", "https://api.anthropic.com", "claude-haiku-4-5") == (1, 5)
    bedrock = "https://bedrock-runtime.us-east-1.amazonaws.com"
    assert listed("bedrock", bedrock, "us.amazon.nova-pro-v1:0") == (0.8, 3.2)


@pytest.mark.parametrize(
    ("provider", "url", "model"),
    [
        ("openai", OPENAI, "no-such-model"),
        ("openai", "http://localhost:8000/v1", MODEL),
        ("openai", "https://gateway.example/v1", MODEL),
        ("openai", "https://api.openai.company.example/v1", MODEL),
        ("vllm", OPENAI, MODEL),
        ("azure", "https://ours.openai.azure.com/openai/v1", MODEL),
        ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemma-3-27b-it"),
    ],
)
def test_name_alone_gives_no_price(provider, url, model):
    assert listed(provider, url, model) is None


def test_no_listed_model_breaks_the_look_up_or_costs_nothing():
    (openai,) = (each for each in providers if each.id == "openai")
    found = [listed("openai", OPENAI, model.id) for model in openai.models]
    assert sum(map(bool, found)) > 50 and all(min(pair) > 0 for pair in found if pair)


def test_budget_and_estimate_use_the_list_price_and_name_its_date(workspace, known):
    options = RunOptions(cache=False)
    run = evaluate(workspace, numbered_samples(60), ["correctness"], known, budget=0.005)
    assert (run.status, spent(workspace, run)) == ("paused", pytest.approx(run.done * CALL))
    assert 0.004 < run.drawn <= 0.005
    found = workspace.runs.estimate(workspace.datasets.get(run.dataset_id), run.checks, options)
    assert found.cost[0] < 60 * CALL < found.cost[1]
    assert prices.RELEASED in costs.estimate_lines(found)["Prices"]
    assert b"price" not in run_settings.as_file(run)


def test_own_price_wins_even_if_it_is_nothing(workspace, known):
    workspace.connections.save(known.connection.replace(input_price=0, output_price=0))
    run = evaluate(workspace, numbered_samples(1), ["correctness"], known)
    assert costs.of(workspace.results.usage(run)["Correctness"]) == "$0.00"


def test_run_keeps_its_prices_and_a_new_run_takes_todays(workspace, known):
    bot = System(name="Bot", kind="model", generator=Generator(connection=known.connection))
    run = queue_run(workspace, numbered_samples(9), ["correctness"], known, system=bot, budget=1)
    workspace.connections.save(known.connection.replace(input_price=100, output_price=0))
    workspace.runs.work(run.id)
    assert spent(workspace, run) == pytest.approx(18 * CALL)
    again = workspace.runs.again(run.id, cache=False, budget="unlimited")
    workspace.runs.work(again.id)
    assert spent(workspace, again) == pytest.approx(18 * 0.1)


def test_resumed_run_keeps_its_list_price_until_another_is_entered(workspace, known, monkeypatch):
    run = evaluate(workspace, numbered_samples(30), ["correctness"], known, budget=0.002)
    assert 0 < run.done < 30
    monkeypatch.setattr(prices, "_look_up", lambda *_: ListPrice(input=9, output=9, source="New"))
    workspace.runs.resume(run.id, budget=1)
    workspace.runs.work(run.id)
    assert spent(workspace, run) == pytest.approx(30 * CALL)
    workspace.connections.save(known.connection.replace(input_price=100, output_price=0))
    workspace.runs.resume(run.id)
    assert spent(workspace, run) == pytest.approx(30 * 0.1)


def test_estimate_covers_a_model_that_counts_and_writes_more_than_most(workspace, known, stand_in):
    def wordy(request):
        sent = sum(len(message["content"]) for message in request.body["messages"]) // 2
        written = 900 if "Right" in str(request.schema) else 30
        return completion(instance(request.schema), prompt_tokens=sent, completion_tokens=written)

    stand_in.respond = wordy
    evaluate(workspace, numbered_samples(4), ["correctness", "coherence"], known)
    dataset = workspace.datasets.add("More", numbered_samples(50))
    for name in ("correctness", "coherence"):
        checks, options = [make_check(workspace.metrics.get(name), known)], RunOptions(cache=False)
        found = workspace.runs.estimate(dataset, checks, options)
        run = workspace.runs.start("Run", dataset, checks, options=options)
        workspace.runs.work(run.id)
        real = workspace.results.usage(run)[name.title()]
        assert found.output_tokens[0] <= real.output_tokens <= found.output_tokens[1]
        assert found.cost[0] <= real.cost <= found.cost[1]
