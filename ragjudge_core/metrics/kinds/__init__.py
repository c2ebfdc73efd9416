"""What a sentence does: claim something, refuse, ask back, and so on.

It is learned from the files in `examples/`. To mend a miss, add examples of its kind there and
run benchmarks/fit_sentence_kinds.py. With no `models`, a sentence is told by its words alone.
"""

from collections.abc import Iterable
from itertools import pairwise, takewhile

from ragjudge_core.metrics import reading
from ragjudge_core.metrics.kinds import classifier
from ragjudge_core.metrics.kinds.classifier import Clause, Kind, clauses, decide, probabilities
from ragjudge_core.metrics.reading.markup import Part, without_thinking
from ragjudge_core.metrics.text import sentences
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Stance

__all__ = ["Kind", "is_small_talk", "kind_of", "objection", "polarity", "read", "stance"]

_SURE = 0.88  # A clause is dropped, or overrules its sentence, only at this probability.
_MAX_LIST_ITEM = 16  # Characters. A refusal may list what it lacks: "on fees, limits, or rates".
_MAX_SENTENCE = 500  # Characters. Nothing but a claim runs on for longer.
_MAX_TEXT = 20_000  # Characters. Whatever is going to be answered has begun by then.
_MAX_SMALL_TALK = 40  # Characters.
_MAX_PARTS = 20  # No refusal has more sentences.
_MAX_INTERJECTION = 6  # Characters.
_MAX_MESSAGE = 30  # Sentences. Each takes an embedding.
_MIN_OTHER = 0.5  # A sentence objects if it is less likely than this to do anything else.


def kind_of(text: str, models: Models | None) -> Kind:
    """Classify a text as a whole."""
    return "claim" if len(text) > _MAX_SENTENCE else decide(probabilities(text, models))


def read(sentence: str, models: Models | None) -> tuple[Kind, str]:
    """Give a sentence's kind and its text, less any outer clauses of a claim that claim nothing."""
    kind, found = kind_of(sentence, models), clauses(sentence)
    if len(found) == 1 or kind == "question" or len(sentence) > _MAX_SENTENCE:
        return kind, sentence
    first = _count_empty(found, models)
    if kind != "claim" and not _is_a_claim(found[first:], models):
        return kind, sentence
    kept = found[first : len(found) - _count_empty(reversed(found[first + 1 :]), models)]
    if not kept:
        return "claim", sentence
    claim = sentence[kept[0].start : kept[-1].end]
    after_caveat = first and kind_of(found[first - 1].marked, models) in ("refusal", "courtesy")
    return "claim", _without_conjunction(claim, models) if after_caveat else claim


def polarity(text: str, models: Models | None) -> bool | None:
    """Say whether a text opens with a yes or with a no, if it does."""
    said = _said(text)
    kind = kind_of(clauses(said[0].text)[0].marked, models) if said else None
    return kind == "yes" if kind in ("yes", "no") else None


def stance(text: str, models: Models | None) -> Stance:
    """Say what an answer does as a whole. An empty one declines."""
    kinds: set[Kind] = set()
    said = _said(text)
    if len(said) > _MAX_PARTS:
        return "answers"
    for part in said:
        kind = "claim" if part.kind == "code" else read(part.whole, models)[0]
        if kind in ("claim", "yes", "no"):
            return "answers"
        kinds.add(kind)
    if not kinds or "refusal" in kinds:
        return "declines"
    if "question" in kinds:
        return "asks_back"
    # "Ask your bank" may be the answer, but after an apology it stands in for one.
    return "declines" if {"courtesy", "referral"} <= kinds else "answers"


def _said(text: str) -> list[Part]:
    parts = reading.parts(without_thinking(text).lstrip()[:_MAX_TEXT])
    return [part for part in parts if not part.excuse or part.kind == "code"]


def _claim_chance(clause: Clause, models: Models | None) -> float:
    return probabilities(clause.marked, models)["claim"]


def _count_empty(found: Iterable[Clause], models: Models | None) -> int:
    """Count the clauses that surely claim nothing, up to the first that may."""
    return len(list(takewhile(lambda clause: _claim_chance(clause, models) < 1 - _SURE, found)))


def _is_a_claim(rest: list[Clause], models: Models | None) -> bool:
    """Say whether the clauses after a caveat make a claim, which the caveat can outweigh."""
    if not rest or (len(rest) > 1 and len(rest[0].marked) <= _MAX_LIST_ITEM):
        return False
    return _claim_chance(rest[0], models) > _SURE and not _count_empty(rest[-1:], models)


def _without_conjunction(claim: str, models: Models | None) -> str:
    """Drop the "but" that joined a claim to the clause before it."""
    word, _, rest = claim.partition(" ")
    return rest if rest and probabilities(f"{word},", models)["note"] > _SURE else claim


def is_small_talk(query: str) -> bool:
    """Tell by its words whether a message only greets or thanks, as "Hi, how are you?" does."""
    if len(query) > _MAX_SMALL_TALK or kind_of(query, None) != "courtesy":
        return False
    longer = (clause for clause in clauses(query)[1:] if len(clause.marked) > _MAX_LIST_ITEM)
    return all(kind_of(clause.marked, None) == "courtesy" for clause in longer)


def objection(message: str, models: Models) -> str | None:
    """Give the sentence in which a customer objects, corrects the answer or asks for a person."""
    head = classifier.head(models.suite, classifier.CUSTOMER)
    spans = sentences(message[:_MAX_TEXT])[:_MAX_MESSAGE]
    # "No!" says little alone, so it is also read with what follows.
    joined = [
        (start, last)
        for (start, end), (_, last) in pairwise(spans)
        if end - start <= _MAX_INTERJECTION
    ]
    for start, end in sorted(spans + joined):
        said = message[start:end][:_MAX_SENTENCE]
        if head.probabilities(said, classifier.vector_of(said, models))["other"] < _MIN_OTHER:
            return said
    return None
