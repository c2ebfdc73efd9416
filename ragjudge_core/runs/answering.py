"""From a system's frozen settings to something that answers."""

from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.providers.pacing import Terms
from ragjudge_core.records import Output, Sample, System, Turn
from ragjudge_core.store import Store
from ragjudge_core.systems import Answerer


def answerer(store: Store, system: System, terms: Terms, progress: Progress) -> Answerer:
    match system.kind:
        case _:
            raise NotImplementedError


def answer(system: Answerer, sample: Sample, previous: Output | None) -> Output:
    """The conversation is replayed as the file has it, with the system's own answers in gaps."""
    if previous is None or all(turn.answer is not None for turn in sample.history):
        return system.answer(sample, previous)
    *earlier, last = sample.history
    said = previous.answer if last.answer is None else last.answer
    history = [*(previous.history or earlier), Turn(query=last.query, answer=said)]
    return system.answer(sample.replace(history=history), previous).replace(history=history)


def follows(before: Sample, sample: Sample) -> bool:
    same = sample.conversation is not None and before.conversation == sample.conversation
    return same and len(before.history) + 1 == len(sample.history)
