"""A run's estimated cost and time, from the real prompts of a few random rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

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
    Run,
    RunOptions,
    Sample,
    Score,
    Search,
    System,
)
from ragjudge_core.records.long_histories import is_shortened
from ragjudge_core.runs.judges import connections_of, current
from ragjudge_core.settings import usable_cores
from ragjudge_core.store import Store
from ragjudge_core.store.tables import SYSTEM

ROWS = 200
RUNS_REMEMBERED = 20
SCORES_READ = 40  # For each metric.
# These ranges, from the least to the most, are assumed for a model that has not been used yet.
INPUT_SPREAD = (0.75, 1.4)  # Shares of `Prompt.tokens`, since tokenizers differ.
OUTPUT_TOKENS = (40, 600)
CALLS_A_SECOND = (1.0, 30.0)
EMBEDDED_SCORES_A_SECOND_A_CORE = (1.5, 12.0)  # From long answers to short ones.
CODE_SCORES_A_SECOND = (2000.0, 10000.0)
# Shares of what an earlier run measured, since other rows will differ.
MEASURED_INPUT, MEASURED_OUTPUT = (0.9, 1.15), (0.6, 2.0)
USUAL_ANSWER, USUAL_PASSAGE = 500, 1000  # In characters.


@dataclass
class EarlierUsage:
    input_ratio: float | None = None  # The model counted this many tokens for each one estimated.
    output_tokens: dict[str, float] = field(default_factory=dict)  # By metric, or for SYSTEM.
    calls_a_second: Range | None = None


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
    keyed = [
        (scoring.cache_key(connection, prompt), check.metric.name, prompt)
        for check in checks
        for prompt in scoring.prompts([check], samples)
    ]
    cached = store.scores.cached({key for key, _, _ in keyed}) if options.cache else {}
    sent = [(metric, prompt) for key, metric, prompt in keyed if key not in cached]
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
        connection = current(store, system.connection)
        add_calls(store, found, connection, [(SYSTEM, prompt) for prompt in sent], scale)
    elif not system.search:
        found.unpriced.append(system.name)
        _extend_time(found, round(len(samples) * scale), *CALLS_A_SECOND)


def add_calls(
    store: Store,
    found: Estimate,
    connection: Connection,
    sent: Sequence[tuple[str, Prompt]],
    scale: float = 1,
) -> None:
    """Add calls to a model, `scale` of them for each metric and prompt in `sent`."""
    if not sent:
        return
    calls, tokens = round(len(sent) * scale), scale * sum(prompt.tokens for _, prompt in sent)
    seen = earlier_usage(store, connection)
    slow, fast = seen.calls_a_second or CALLS_A_SECOND
    found.measured &= seen.calls_a_second is not None
    counted = tokens * (seen.input_ratio or 1)
    fewest, most_in = (counted * x for x in (MEASURED_INPUT if seen.input_ratio else INPUT_SPREAD))
    lengths = [_output_tokens(seen, task) for task, _ in sent]
    least = (round(fewest), round(calls * fmean(short for short, _ in lengths)))
    most = (round(most_in), round(calls * fmean(long for _, long in lengths)))
    found.calls += calls
    found.input_tokens += round(counted)
    found.output_tokens = (found.output_tokens[0] + least[1], found.output_tokens[1] + most[1])
    # A budget's last call needs this many in hand, whatever it then uses.
    reserve = max(prompt.most_tokens for _, prompt in sent)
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


def _output_tokens(seen: EarlierUsage, task: str) -> Range:
    low, high = MEASURED_OUTPUT
    if length := seen.output_tokens.get(task):
        return length * low, length * high
    # A model that reasons at length on other tasks will on this one too.
    longest = max(seen.output_tokens.values(), default=0)
    return OUTPUT_TOKENS[0], max(OUTPUT_TOKENS[1], longest * high)


def _local_speed(judge: Judge) -> Range:
    if judge.kind == "code":
        return CODE_SCORES_A_SECOND
    slow, fast = (rate * usable_cores() for rate in EMBEDDED_SCORES_A_SECOND_A_CORE)
    return slow, fast


def _extend_time(found: Estimate, count: int, slow: float, fast: float) -> None:
    """Raise the estimated time if need be. Judges work side by side, so the slowest sets it."""
    found.seconds = (max(found.seconds[0], count / fast), max(found.seconds[1], count / slow))


def earlier_usage(store: Store, connection: Connection) -> EarlierUsage:
    """Take each figure from the latest run that has it. A second ask's tokens are included."""
    found = EarlierUsage()
    counted = estimated = 0
    for run in store.runs.newest(RUNS_REMEMBERED):
        tasks = _tasks_of(run, connection)
        usage = store.scores.usage(run.id) if tasks else {}
        tasks = [task for task in tasks if task in usage and usage[task].calls]
        if tasks and run.heartbeat.per_second and not found.calls_a_second:
            calls = sum(usage[task].calls for task in tasks)
            rate = run.heartbeat.per_second * calls / max(1, run.done)
            headroom = 8 if calls < 200 else 1.5  # A short run ends before it is up to speed.
            found.calls_a_second = rate / 1.5, rate * headroom
        for task in tasks:
            if task in found.output_tokens or not usage[task].input_tokens:
                continue
            if task == SYSTEM:
                found.output_tokens[task] = usage[task].output_tokens / max(1, run.outputs)
            elif paid := _paid_scores(store, run, task):
                found.output_tokens[task] = fmean(score.output_tokens for score in paid)
                for score in paid:
                    if score.prompt and not is_shortened(score.prompt):
                        counted += score.input_tokens
                        estimated += Prompt("", score.prompt).tokens
    found.input_ratio = counted / estimated if estimated else None
    return found


def _tasks_of(run: Run, connection: Connection) -> list[str]:
    used = connections_of(run.checks, run.system if run.purpose == "evaluation" else None)
    return [task for task, each in used.items() if each.endpoint == connection.endpoint]


def _paid_scores(store: Store, run: Run, metric: str) -> list[Score]:
    return [x for x in store.scores.first(run.id, metric, SCORES_READ) if x.input_tokens]
