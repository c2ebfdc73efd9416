"""From a system's frozen settings to something that answers."""

from collections.abc import Callable

from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.pacing import Terms
from ragjudge_core.records import Output, Sample, System, Turn
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.store import Store
from ragjudge_core.systems import Answerer
from ragjudge_core.systems.bedrock import BedrockAnswerer
from ragjudge_core.systems.model import ModelAnswerer
from ragjudge_core.systems.service import ServiceAnswerer
from ragjudge_core.systems.writer import Writer

Answer = Callable[[Sample, Output | None], Output]


def answerer(
    store: Store, system: System, terms: Terms, progress: Progress, *, keep_reply: bool = False
) -> Answerer:
    """With `keep_reply`, an answer comes with its raw reply, as a failure always does."""
    match system.kind:
        case "model":
            assert system.generator
            chat = chat_model(store, system.generator.connection, terms)
            return ModelAnswerer(chat, system.generator, keep_reply=keep_reply)
        case "service":
            secrets = store.systems.secret_headers(system)
            return ServiceAnswerer(system, secrets, terms, keep_reply=keep_reply)
        case "bedrock":
            return BedrockAnswerer(system, terms, keep_reply=keep_reply)
        case "documents" if system.search:
            from ragjudge_core.systems.documents.answerer import CitingAnswerer, Retriever

            retriever = Retriever(store, system.search, progress, terms.halt)
            if not (system.generator and system.connection):
                return retriever
            chat = chat_model(store, system.connection, terms)
            return CitingAnswerer(retriever, chat, system.generator)
        case "writer" if system.connection:
            return Writer(chat_model(store, system.connection, terms))
        case _:
            raise NotImplementedError


def answer(ask: Answer, sample: Sample, previous: Output | None) -> Output:
    """The conversation is replayed as the file has it, with the system's own answers in gaps."""
    if previous is None or all(turn.answer is not None for turn in sample.history):
        return ask(sample, previous)
    if previous.status == "failed":  # So that a retry asks both again, in order.
        return Output(status="failed", reason="The system failed on the turn before this one.")
    *earlier, last = sample.history
    said = previous.answer if last.answer is None else last.answer
    history = [*(previous.history or earlier), Turn(query=last.query, answer=said)]
    return ask(sample.replace(history=history), previous).replace(history=history)


def follows(before: Sample, sample: Sample) -> bool:
    same = sample.conversation is not None and before.conversation == sample.conversation
    return same and len(before.history) + 1 == len(sample.history)
