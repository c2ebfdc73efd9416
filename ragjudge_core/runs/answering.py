"""The answerer of a system's frozen settings, and the history that it is asked with."""

from collections.abc import Callable
from pkgutil import resolve_name

from ragjudge_core import registry
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.records import Output, Sample, System, Turn
from ragjudge_core.records.long_histories import MAX_WRITTEN_OUT
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.store import Store
from ragjudge_core.systems import Answerer, ModelAnswerer

KINDS = ("model", *registry.SYSTEMS)
Answer = Callable[[Sample, Output | None], Output]


def problems(system: System) -> dict[str, str]:
    """Give a message for each bad field."""
    module = registry.SYSTEMS.get(system.kind)
    return resolve_name(module).problems(system) if module else {}


def answerer(store: Store, system: System, policy: CallPolicy, progress: Progress) -> Answerer:
    if module := registry.SYSTEMS.get(system.kind):
        found: Answerer = resolve_name(module).answerer(store, system, policy, progress)
        return found
    assert system.generator
    chat = chat_model(store, system.generator.connection, policy)
    return ModelAnswerer(chat, system.generator)


def answer(ask: Answer, sample: Sample, previous: Output | None) -> Output:
    """Ask with the history that the file has, filling its gaps with the system's own answers."""
    if previous is None or all(turn.answer is not None for turn in sample.history):
        return _to_store(ask(sample, previous))
    if previous.status == "failed":  # Both fail, so that a retry asks both again, in order.
        return Output(status="failed", reason="The system failed on the turn before this one.")
    *earlier, last = sample.history
    said = previous.answer if last.answer is None else last.answer
    history = [*(previous.history or earlier), Turn(query=last.query, answer=said)]
    output = _to_store(ask(sample.replace(history=history), previous))
    left_out = len(previous.history) if previous.history and len(history) > MAX_WRITTEN_OUT else 0
    return output.replace(history=history[left_out:], turns_before=left_out)


def _to_store(output: Output) -> Output:
    """Keep the raw reply only of a failure."""
    return output if output.status == "failed" else output.replace(reply=None)


def follows(before: Sample, sample: Sample) -> bool:
    if sample.conversation is None or before.conversation != sample.conversation:
        return False
    # A log gives a row only its latest turns, so a long conversation's history stops growing.
    asked = [*(turn.query for turn in before.history), before.query]
    moved_on = bool(sample.history) and asked[1:] == [turn.query for turn in sample.history]
    return moved_on or len(asked) == len(sample.history)
