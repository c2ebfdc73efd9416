"""The system under test, which gives a question its passages and its answer."""

from typing import Protocol

from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.pacing import Caller
from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import Generator, Output, Sample


class Answerer(Protocol):
    """An answerer puts samples to a system. It must be cheap to make, and thread-safe."""

    @property
    def caller(self) -> Caller | None:
        """Give what paces its calls, or None if it makes no remote calls."""

    def answer(self, sample: Sample, previous: Output | None) -> Output:
        """Answer a sample. `previous` is the output for the conversation's turn before.

        A fault of this row gives a failed output. JudgeUnavailable pauses the run.
        """


class ModelAnswerer:
    def __init__(self, chat: ChatModel, generator: Generator) -> None:
        self.caller = chat.caller
        self._chat = chat
        self._generator = generator

    def answer(self, sample: Sample, previous: Output | None) -> Output:
        output = generate(self._chat, self._generator, sample, sample.query)
        return output.replace(reply=output.reply or output.answer)


def generate(chat: ChatModel, generator: Generator, sample: Sample, user: str) -> Output:
    """Have the model answer `user`, the message that follows the sample's history."""
    prompt = Prompt(generator.instructions, user, history=tuple(sample.history))
    exchange = chat.say(prompt, generator.temperature, generator.most_tokens)
    spent = Output(**dict(chat.spent(exchange)), seconds=exchange.seconds)
    if exchange.result is None:
        return spent.replace(status="failed", reason=exchange.failure, reply=exchange.reply)
    return spent.replace(answer=exchange.result)
