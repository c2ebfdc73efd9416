"""This module builds an answerer from a system's frozen settings."""

from collections.abc import Callable
from pkgutil import resolve_name

from ragjudge_core import registry
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.records import Output, Sample, System, Turn
from ragjudge_core.records.long_histories import MAX_WRITTEN_OUT
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.store import Store
from ragjudge_core.systems import Answerer
from ragjudge_core.systems.bedrock import BedrockAnswerer
from ragjudge_core.systems.model import ModelAnswerer
from ragjudge_core.systems.service import ServiceAnswerer

KINDS = ("model", "service", "bedrock", *registry.SYSTEMS)
Answer = Callable[[Sample, Output | None], Output]


def answerer(
    store: Store,
    system: System,
    policy: CallPolicy,
    progress: Progress,
    *,
    keep_reply: bool = False,
) -> Answerer:
    """Build the answerer. With `keep_reply`, an answer has its raw reply, as any failure does."""
    match system.kind:
        case "model":
            assert system.generator
            chat = chat_model(store, system.generator.connection, policy)
            return ModelAnswerer(chat, system.generator, keep_reply=keep_reply)
        case "service":
            secrets = store.systems.secret_headers(system)
            return ServiceAnswerer(system, secrets, policy, keep_reply=keep_reply)
        case "bedrock":
            return BedrockAnswerer(system, policy, keep_reply=keep_reply)
    made: Answerer = resolve_name(registry.SYSTEMS[system.kind])(store, system, policy, progress)
    return made


def answer(ask: Answer, sample: Sample, previous: Output | None) -> Output:
    """Ask with the history that the file has, filling its gaps with the system's own answers."""
    if previous is None or all(turn.answer is not None for turn in sample.history):
        return ask(sample, previous)
    if previous.status == "failed":  # Both fail, so that a retry asks both again, in order.
        return Output(status="failed", reason="The system failed on the turn before this one.")
    *earlier, last = sample.history
    said = previous.answer if last.answer is None else last.answer
    history = [*(previous.history or earlier), Turn(query=last.query, answer=said)]
    output = ask(sample.replace(history=history), previous)
    left_out = len(previous.history) if previous.history and len(history) > MAX_WRITTEN_OUT else 0
    return output.replace(history=history[left_out:], turns_before=left_out)


def follows(before: Sample, sample: Sample) -> bool:
    if sample.conversation is None or before.conversation != sample.conversation:
        return False
    # A log gives a row only its latest turns, so a long conversation's history stops growing.
    asked = [*(turn.query for turn in before.history), before.query]
    moved_on = bool(sample.history) and asked[1:] == [turn.query for turn in sample.history]
    return moved_on or len(asked) == len(sample.history)
