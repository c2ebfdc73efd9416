"""A rubric's {{variables}}, which are filled in one pass so that data is never expanded."""

import re
from difflib import get_close_matches

from ragjudge_core.metrics.questions import fence, numbered
from ragjudge_core.records import COLUMN, FIELD_TITLES, Metric, Sample, ToolCall, Turn
from ragjudge_core.records.long_histories import transcript

VARIABLE = re.compile(r"\{\{\s*([^{}\s](?:[^{}\n]{0,200}[^{}\s])?)\s*\}\}")
WHOLE = "whole_conversation"  # A rubric that reads it is scored once for each conversation.
FIELDS = {
    "prompt": "query",
    "prediction": "answer",
    "context": "contexts",
    "ground_truth": "reference",
    "reference_contexts": "reference_contexts",
    "chat_history": "history",
    "tool_calls": "tool_calls",
    "expected_tool_calls": "expected_tool_calls",
    "next_message": "next_message",
    WHOLE: WHOLE,
}
# People who know a dataset's columns better than Bedrock's variables often write these.
COMMON_MISTAKES = {
    "prompt": ("question", "query", "input"),
    "prediction": ("answer", "llm_answer", "response", "output"),
    "context": ("passages", "contexts"),
    "ground_truth": ("reference", "expected_output"),
    "chat_history": ("history",),
}
TITLES = FIELD_TITLES | {"history": "earlier turns", WHOLE: "whole conversation"}


def used_in(instructions: str) -> list[str]:
    return list(dict.fromkeys(VARIABLE.findall(instructions)))


def nearest(name: str, known: list[str]) -> str:
    meant = {slip: variable for variable, slips in COMMON_MISTAKES.items() for slip in slips}
    meant |= {each.casefold(): each for each in known}
    return meant[get_close_matches(name.casefold(), meant, n=1, cutoff=0)[0]]


def field_of(variable: str) -> str:
    return FIELDS.get(variable, COLUMN + variable)


def fields_needed_by(instructions: str) -> list[str]:
    """List the fields that a row must have. Any row will do for its conversation."""
    return [field_of(x) for x in used_in(instructions) if x not in ("chat_history", WHOLE)]


def basis_of(metric: Metric, sample: Sample) -> str | None:
    return next((field for field in metric.basis if field in sample.supplied), None)


def fill(metric: Metric, sample: Sample) -> str:
    passed_over = set(metric.basis) - {basis_of(metric, sample), *metric.needs}
    instructions = metric.instructions
    # A follow-up makes sense only after the earlier turns, so they go in even if not asked for.
    if sample.history and not {"chat_history", "history", WHOLE} & {*used_in(instructions)}:
        instructions = "Earlier in the conversation: {{chat_history}}\n\n" + instructions

    def value(match: re.Match[str]) -> str:
        field = field_of(match[1])
        text = None if field in passed_over else text_of(sample, field)
        tag = TITLES.get(field, "value").replace(" ", "-")
        return "(not given)" if text is None else fence(tag, text)

    return VARIABLE.sub(value, instructions)


def text_of(sample: Sample, field: str) -> str | None:
    if field == "history" or (field == COLUMN + "history" and sample.history):
        return transcript(sample.history)
    if field.startswith(COLUMN):
        return sample.columns.get(field.removeprefix(COLUMN))
    if field == "reference" and sample.other_references:
        return "Any one of these is right:\n" + "\n".join(f"- {r}" for r in sample.references)
    if field == WHOLE:
        return _whole_conversation(sample)
    if (value := getattr(sample, field)) is None:
        return sample.extra.get(field)  # An earlier release kept some fields as columns.
    if field.endswith("tool_calls"):
        return "\n".join(f"[{n}] {_call(x)}" for n, x in enumerate(value, 1)) or "(none)"
    return numbered(value) if isinstance(value, list) else value


def _whole_conversation(sample: Sample) -> str:
    own = Turn(query=sample.query, answer=sample.answer, tool_calls=sample.tool_calls)
    lines = []
    for turn in [*(sample.lead_up or sample.history), own]:
        lines.append(f"User: {turn.query}")
        lines += [f"Tool call: {_call(x.replace(result=None))}" for x in turn.tool_calls or ()]
        lines += [] if turn.answer is None else [f"Assistant: {turn.answer}"]
    return "\n".join(lines + [f"User: {sample.next_message}"] * bool(sample.next_message))


def _call(call: ToolCall) -> str:
    return call.model_dump_json(exclude_none=True)
