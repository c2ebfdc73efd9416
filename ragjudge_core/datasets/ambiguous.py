"""Names that mean different things in different tools, decided by the columns beside them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ragjudge_core.datasets.names import FIELD_OF, is_deepeval, known


class Choice(NamedTuple):
    field: str
    reason: str
    rival: str  # The field that it may be instead.


class _Beside(NamedTuple):
    names: set[str]
    fields: set[str]  # Those that the other columns, or the user, have taken.


def decide(headers: Sequence[Sequence[str]], chosen: dict[str, str]) -> dict[str, Choice]:
    """By known name. A JSONL file has many headers, and only those with the name have a say."""
    groups = [{known(x) for x in header if x not in chosen.values()} for header in headers]
    choices: dict[str, Choice] = {}
    for name, rule in _RULES.items():
        if together := [group for group in groups if name in group]:
            names = set[str]().union(*together) - {name}
            fields = {choices[x].field if x in choices else FIELD_OF.get(x, "") for x in names}
            choice = rule(_Beside(names, fields | {x for x in chosen if chosen[x]}))
            if choice and choice.field not in chosen:
                choices[name] = choice
    return choices


def _contexts(beside: _Beside) -> Choice | None:
    generated = beside.names & {"evolutiontype", "episodedone"}
    retrieved = "answer" in beside.fields and "contexts" not in beside.fields
    if generated and not retrieved:
        reason = "in a Ragas test set it is the text that the question was written from"
        return Choice("reference_contexts", reason, "contexts")
    if generated:
        reason = "this Ragas test set has answers, so it has probably been run"
        return Choice("contexts", reason, "reference_contexts")
    return None


def _context(beside: _Beside) -> Choice:
    if is_deepeval(beside.names):
        reason = "the other columns are DeepEval's, where it is the ideal context"
        return Choice("reference_contexts", reason, "contexts")
    return Choice("contexts", "no other column holds them", "reference_contexts")


def _reference(beside: _Beside) -> Choice | None:
    if "contexts" in beside.fields or "userinput" in beside.names:
        return None
    if "reference" in beside.fields:
        return Choice("contexts", "another column holds the reference answer", "reference")
    if beside.names >= {"input", "output"}:
        reason = "the other columns look like Phoenix's, where it is the retrieved text"
        return Choice("contexts", reason, "reference")
    if beside.names >= {"query", "answer"}:  # ragjudge's own names.
        return None
    return Choice("reference", "that is its usual meaning", "contexts")


def _answer(beside: _Beside) -> Choice | None:
    if "reference" in beside.fields:
        return None
    if "answer" in beside.fields:
        return Choice("reference", "another column holds the answer to judge", "answer")
    if "query" in beside.names:  # ragjudge's own names.
        return None
    if beside.names - {"id", "category"} == {"question"} and "contexts" not in beside.fields:
        reason = "a file of only questions and answers is most often an answer key"
        return Choice("reference", reason, "answer")
    return Choice("answer", "no other column holds one to judge", "reference")


# In this order, since each rule sees what those before it decided.
_RULES: dict[str, Callable[[_Beside], Choice | None]] = {
    "contexts": _contexts,
    "context": _context,
    "reference": _reference,
    "answer": _answer,
}
