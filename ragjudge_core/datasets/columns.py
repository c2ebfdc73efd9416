"""The functions here decide which column holds which field."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ragjudge_core.datasets import column_names as names
from ragjudge_core.datasets import paths
from ragjudge_core.datasets.column_names import FIELD_OF, is_deepeval, lookup_name, normalize
from ragjudge_core.errors import UserError

FIELDS = {
    "query": "Question",
    "answer": "Answer",
    "contexts": "Passages",
    "reference": "Reference answer",
    "reference_contexts": "Reference passages",
    "context_ids": "Passage ids",
    "reference_context_ids": "Reference passage ids",
    "history": "Earlier turns",
    "next_message": "Next message",
    "tool_calls": "Tool calls",
    "expected_tool_calls": "Expected tool calls",
    "conversation": "Conversation",
    "time": "Time",
    "link": "Trace link",
    "feedback": "Feedback",
    "should_decline": "Should decline",
    "category": "Category",
    "id": "ID",
    "model": "Model",
    "knowledge_base": "Knowledge base",
}
_RANK = {name: rank for rank, name in enumerate(FIELD_OF)}


class FieldGuess(NamedTuple):
    field: str
    reason: str
    rival: str  # The field that the column may hold instead.


class _Neighbours(NamedTuple):
    titles: set[str]
    fields: set[str]  # The other columns, or the user, have taken these fields.


def quoted_list(items: Sequence[str], limit: int = 20) -> str:
    shown = ", ".join(f'"{x[:40]}…"' if len(x) > 40 else f'"{x}"' for x in items[:limit])
    return f"{shown} and {len(items) - limit:,} more" if len(items) > limit else shown


def find(name: str, among: Iterable[str]) -> str | None:
    """Find the name that the user means, ignoring case and punctuation if none is exact."""
    wanted = normalize(name)
    alike = [x for x in among if x == name or (wanted and normalize(x) == wanted)]
    return name if name in alike else next(iter(alike), None)


def by_field(mapping: dict[str, str]) -> dict[str, str]:
    """Give the user's mapping with each field under its own name."""
    known = FIELD_OF | {normalize(x): field for field in FIELDS for x in (field, FIELDS[field])}
    for name in mapping:
        if normalize(name) not in known.keys() - names.ANSWERABLE:
            raise UserError(f'"{name}" is not a field. Map one of {quoted_list(list(FIELDS))}.')
    return {known[normalize(name)]: column for name, column in mapping.items()}


def match(
    columns: Sequence[str], chosen: dict[str, str], choices: dict[str, FieldGuess] | None = None
) -> dict[str, str]:
    """Map fields to columns by the user's choices, then known names, then numbered columns."""
    choices = guess_ambiguous([columns], chosen) if choices is None else choices
    found = {field: _column_or_path(x, list(columns)) for field, x in chosen.items() if x}
    free = {lookup_name(x): x for x in reversed(columns) if x not in found.values()}
    offers: dict[str, list[str]] = {field: [] for field in FIELDS}
    for name in sorted(free.keys() & FIELD_OF.keys(), key=_RANK.__getitem__):
        offers[choices[name].field if name in choices else FIELD_OF[name]].append(free[name])
    for (name, _), column in sorted((at, x) for x in free.values() if (at := names.numbered(x))):
        offers[FIELD_OF[name]].append(column)
    found |= {field: x[0] for field, x in offers.items() if x and field not in chosen}
    return {field: x for field in FIELDS if (x := found.get(field)) is not None}


def _column_or_path(chosen: str, columns: list[str]) -> str | None:
    if (column := find(chosen, columns)) is not None:
        return column
    return "".join(parts) if (parts := paths.column_of(chosen, columns)) else None


def notes(
    columns: Sequence[str], mapping: dict[str, str], choices: dict[str, FieldGuess]
) -> list[str]:
    """Write a sentence for each choice that the user might have made otherwise."""
    said = []
    for field, column in mapping.items():
        title = FIELDS[field].lower()
        if (choice := choices.get(lookup_name(column))) and choice.field == field:
            said.append(
                f'"{column}" was read as the {title}, because {choice.reason}. If it holds the'
                f" {FIELDS[choice.rival].lower()}, map it to that field."
            )
        if field == "should_decline" and lookup_name(column) in names.ANSWERABLE:
            said.append(f'"{column}" says which questions the system should answer or decline.')
        if len(series := names.numbered_series(column, tuple(columns))) > 1:
            said.append(f"{quoted_list(series)} were read together as the {title}.")
    if twice := mapped_twice(mapping):
        said.append(twice)
    if mapping.keys() & {"contexts", "reference_contexts"} and is_deepeval(columns):
        said.append(
            'These are DeepEval\'s columns, so "|" divides passages, except in a Markdown table.'
            " If something else divides them, give it as the separator."
        )
    return said


def mapped_twice(mapping: dict[str, str]) -> str | None:
    """Say so if the answer would be the question itself."""
    if "query" in mapping and mapping["query"] == mapping.get("answer"):
        return f'"{mapping["query"]}" is both the question and the answer. Map one elsewhere.'
    return None


def guess_ambiguous(
    headers: Sequence[Sequence[str]], chosen: dict[str, str], *, is_traffic: bool = False
) -> dict[str, FieldGuess]:
    """Decide the names that differ in meaning between tools, by the columns beside them."""
    # A JSONL file has many headers, and only those with the name have a say.
    groups = [{lookup_name(x) for x in header if x not in chosen.values()} for header in headers]
    choices: dict[str, FieldGuess] = {}
    for name, rule in _RULES.items():
        if together := [group for group in groups if name in group]:
            # Traffic is read as a log is, even if it has no column of times.
            titles = set[str]().union(*together, ["time"] * is_traffic) - {name}
            fields = {choices[x].field if x in choices else FIELD_OF.get(x, "") for x in titles}
            choice = rule(_Neighbours(titles, fields | {x for x in chosen if chosen[x]}))
            if choice and choice.field not in chosen:
                choices[name] = choice
    return choices


def _guess_contexts(beside: _Neighbours) -> FieldGuess | None:
    generated = beside.titles & {"evolutiontype", "episodedone"}
    retrieved = "answer" in beside.fields and "contexts" not in beside.fields
    if generated and not retrieved:
        reason = "in a Ragas test set it is the text that the question was written from"
        return FieldGuess("reference_contexts", reason, "contexts")
    if generated:
        reason = "this Ragas test set has answers, so it has probably been run"
        return FieldGuess("contexts", reason, "reference_contexts")
    return None


def _guess_context(beside: _Neighbours) -> FieldGuess:
    if is_deepeval(beside.titles):
        reason = "the other columns are DeepEval's, where it is the ideal context"
        return FieldGuess("reference_contexts", reason, "contexts")
    return FieldGuess("contexts", "no other column holds them", "reference_contexts")


def _guess_reference(beside: _Neighbours) -> FieldGuess | None:
    if "contexts" in beside.fields or "userinput" in beside.titles:
        return None
    if "reference" in beside.fields:
        return FieldGuess("contexts", "another column holds the reference answer", "reference")
    if beside.titles >= {"input", "output"}:
        reason = "the other columns look like Phoenix's, where it is the retrieved text"
        return FieldGuess("contexts", reason, "reference")
    if beside.titles >= {"query", "answer"}:  # ragjudge's own names.
        return None
    return FieldGuess("reference", "that is its usual meaning", "contexts")


def _guess_answer(beside: _Neighbours) -> FieldGuess | None:
    if "reference" in beside.fields:
        return None
    if "answer" in beside.fields:
        return FieldGuess("reference", "another column holds the answer to judge", "answer")
    if "query" in beside.titles:  # ragjudge's own names.
        return None
    if beside.titles - {"id", "category"} == {"question"} and "contexts" not in beside.fields:
        reason = "a file of only questions and answers is most often an answer key"
        return FieldGuess("reference", reason, "answer")
    return FieldGuess("answer", "no other column holds one to judge", "reference")


# The order matters, since each rule sees what those before it decided.
_RULES: dict[str, Callable[[_Neighbours], FieldGuess | None]] = {
    "contexts": _guess_contexts,
    "context": _guess_context,
    "reference": _guess_reference,
    "answer": _guess_answer,
}
