"""A run's estimated cost and time, from the real prompts of a few random rows."""

import random
from collections.abc import Sequence

from ragjudge_core.metrics import scoring
from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import (
    Check,
    Citation,
    Connection,
    Dataset,
    Estimate,
    Judge,
    Output,
    Passage,
    Range,
    RunOptions,
    Sample,
    Search,
    System,
)
from ragjudge_core.runs.judges import connections_of, current
from ragjudge_core.settings import usable_cores
from ragjudge_core.store import Store

ROWS = 200
RUNS_REMEMBERED = 20
INPUT_SPREAD = (0.75, 2.0)  # Shares of `Prompt.tokens`, since tokenizers differ.
# These ranges, from the least to the most, are assumed for a model that has not been used yet.
OUTPUT_TOKENS = (20, 600)
CALLS_A_SECOND = (1.0, 30.0)
EMBEDDED_SCORES_A_SECOND_A_CORE = (1.5, 12.0)  # From long answers to short ones.
CODE_SCORES_A_SECOND = (2000.0, 10000.0)
USUAL_ANSWER, USUAL_PASSAGE = 500, 1000  # In characters.


def estimate(
    store: Store,
    dataset: Dataset,
    checks: Sequence[Check],
    options: RunOptions,
    system: System | None,
) -> Estimate:
    positions = random.Random(0).sample(range(dataset.size), min(ROWS, dataset.size))
    samples = store.datasets.at(dataset.id, positions)
    return from_rows(store, samples, dataset.size, checks, options, system)


def from_rows(
    store: Store,
    samples: list[Sample],
    size: int,
    checks: Sequence[Check],
    options: RunOptions,
    system: System | None = None,
) -> Estimate:
    """Estimate a run of `size` rows that are like these samples."""
    found = Estimate()
    scale = size / len(samples)
    if system:
        samples = [_with_placeholder_output(system, sample) for sample in samples]
        _add_system(store, found, system, samples, scale)
    for judge in dict.fromkeys(check.judge for check in checks):
        its = [check for check in checks if check.judge == judge]
        if judge.connection:
            _add_judge(store, found, judge.connection, its, samples, scale, options)
        else:
            _extend_time(found, size * len(its), *_local_speed(judge))
    return found


def _add_judge(
    store: Store,
    found: Estimate,
    connection: Connection,
    checks: list[Check],
    samples: list[Sample],
    scale: float,
    options: RunOptions,
) -> None:
    connection = current(store, connection)
    keyed = [(scoring.cache_key(connection, x), x) for x in scoring.prompts(checks, samples)]
    cached = store.scores.cached({key for key, _ in keyed}) if options.cache else {}
    sent = [prompt for key, prompt in keyed if key not in cached]
    found.cached += round((len(keyed) - len(sent)) * scale)
    add_calls(store, found, connection, sent, scale)


def _with_placeholder_output(system: System, sample: Sample) -> Sample:
    """Fill the fields that the system will supply with text of a usual length."""
    results = (system.search or system.bedrock or Search(library_id="")).results
    size = system.search.chunk_size if system.search else USUAL_PASSAGE
    passages = [Passage(text=f"{n} {_filler(size)}") for n in range(results)]
    answer = _filler(USUAL_ANSWER)
    usual = {
        "answer": answer,
        "contexts": passages,
        "citations": [Citation(text=answer, passages=passages[:2])],
    }
    return Output(**{field: usual[field] for field in system.supplies}).into(sample)


def _filler(characters: int) -> str:
    sentence = "This stands in for one sentence of about the usual length in a reply. "
    return sentence * max(1, round(characters / len(sentence)))


def _add_system(
    store: Store, found: Estimate, system: System, samples: list[Sample], scale: float
) -> None:
    if system.connection and system.generator:
        sent = [
            Prompt(system.generator.instructions, f"{s.history} {s.contexts or ''} {s.query}")
            for s in samples
        ]
        add_calls(store, found, current(store, system.connection), sent, scale)
    elif not system.search:
        found.unpriced.append(system.name)
        _extend_time(found, round(len(samples) * scale), *CALLS_A_SECOND)


def add_calls(
    store: Store, found: Estimate, connection: Connection, sent: Sequence[Prompt], scale: float = 1
) -> None:
    """Add calls to a model, `scale` of them for each prompt in `sent`."""
    if not sent:
        return
    calls, tokens = round(len(sent) * scale), scale * sum(prompt.tokens for prompt in sent)
    seen = _last_use(store, connection)
    found.measured &= seen is not None
    (shortest, longest), (slow, fast) = seen or (OUTPUT_TOKENS, CALLS_A_SECOND)
    least = (round(tokens * INPUT_SPREAD[0]), round(calls * shortest))
    most = (round(tokens * INPUT_SPREAD[1]), round(calls * longest))
    found.calls += calls
    found.input_tokens += round(tokens)
    found.output_tokens = (found.output_tokens[0] + least[1], found.output_tokens[1] + most[1])
    # A budget's last call needs this many in hand, whatever it then uses.
    reserve = max(prompt.most_tokens for prompt in sent)
    low, high = connection.cost(*least), connection.cost(most[0] + reserve, most[1])
    if low is None or high is None:
        found.unpriced.append(connection.name)
    else:
        found.cost = (found.cost[0] + low, found.cost[1] + high)
    if connection.list_price:
        found.list_prices[connection.model] = connection.list_price.source
    if connection.requests_per_minute:
        slow, fast = (min(rate, connection.requests_per_minute / 60) for rate in (slow, fast))
    if connection.tokens_per_minute:
        slow = min(slow, connection.tokens_per_minute / 60 * calls / sum(most))
        fast = min(fast, connection.tokens_per_minute / 60 * calls / sum(least))
    _extend_time(found, calls, slow, fast)


def _local_speed(judge: Judge) -> Range:
    if judge.kind == "code":
        return CODE_SCORES_A_SECOND
    slow, fast = (rate * usable_cores() for rate in EMBEDDED_SCORES_A_SECOND_A_CORE)
    return slow, fast


def _extend_time(found: Estimate, count: int, slow: float, fast: float) -> None:
    """Raise the estimated time if need be. Judges work side by side, so the slowest sets it."""
    found.seconds = (max(found.seconds[0], count / fast), max(found.seconds[1], count / slow))


def _last_use(store: Store, connection: Connection) -> tuple[Range, Range] | None:
    """Give the tokens of a reply and the calls a second, by the latest run that used the model."""
    for run in store.runs.newest(RUNS_REMEMBERED):
        used = connections_of(run.checks, run.system)
        tasks = [task for task, each in used.items() if each.endpoint == connection.endpoint]
        usage = store.scores.usage(run.id) if tasks else {}
        paid = [usage[task] for task in tasks if task in usage and usage[task].output_tokens]
        if paid:
            length = max(each.output_tokens / each.calls for each in paid)
            # Other metrics may ask for more, and a model that reasons does so on any.
            replies = OUTPUT_TOKENS[0], max(OUTPUT_TOKENS[1], 2 * length)
            calls = sum(each.calls for each in paid)
            rate = (run.heartbeat.per_second or 0) * calls / max(1, run.done)
            headroom = 8 if calls < 200 else 1.5  # A short run ends before it is up to speed.
            return replies, (rate / 1.5, rate * headroom) if rate else CALLS_A_SECOND
    return None
