"""What an assistant did in a conversation, and how the customer took it. No judge is needed."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from ragjudge_core.metrics import kinds
from ragjudge_core.metrics.text import is_english
from ragjudge_core.metrics.verdicts import quote
from ragjudge_core.providers.embedded import Models, catalog
from ragjudge_core.records import MULTILINGUAL, Metric, Sample, Score, ToolCall

MAX_NAMED = 5
# A tool whose name opens with one of these changes nothing, so a call too many does no harm.
LOOKING = {"get", "list", "find", "look", "read", "fetch", "query", "show", "calculate", "think"}
ANYWHERE = {"search", "lookup", "retrieve", "retriever", "human", "handoff", "escalate"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def objection(sample: Sample, models: Models) -> Score:
    message = sample.next_message or ""
    english = is_english(message)
    said = kinds.objection(message, models if english else models.using(catalog.MULTILINGUAL))
    return Score(
        status="scored",
        value=float(said is not None),
        label="Objected" if said else "No objection",
        rationale=f"The customer {'objected' if said else 'went on'}: {quote(message, 400)}",
        method="" if english else MULTILINGUAL,
    )


def tool_correctness(_metric: Metric, sample: Sample) -> Score:
    turns = sample.lead_up if sample.expects_of_all_turns else None
    if turns is None and sample.tool_calls is None:
        return Score.not_applicable("This row does not say which tools were called.")
    left = [call for turn in turns or () for call in turn.tool_calls or ()]
    left += sample.tool_calls or ()
    expected = sample.expected_tool_calls or []

    unmet = []
    # The most exacting choose first, or a bare name could take the call that they need.
    for wanted in sorted(expected, key=lambda call: -len(_spelt(call.arguments or ""))):
        if not _take(left, wanted):
            unmet.append(wanted)
    faults = [_fault(wanted, _take(left, ToolCall(name=wanted.name))) for wanted in unmet]
    extra = [call for call in left if not call.error and not _is_harmless(call.name)]
    faults += [f"{call.name} was called, but not expected." for call in extra]

    right, total = len(expected) - len(unmet), len(expected) + len(extra)
    lines = [f"Expected calls that were made: {right} of {len(expected)}.", *faults[:MAX_NAMED]]
    lines += [f"And {len(faults) - MAX_NAMED} more."] if faults[MAX_NAMED:] else []
    return Score(status="scored", value=right / total if total else 1, rationale="\n".join(lines))


def _take(calls: list[ToolCall], wanted: ToolCall) -> ToolCall | None:
    """Remove and give a call that is the wanted one. One that worked comes before a failed try."""
    same = (x for x in calls if x.name.casefold() == wanted.name.casefold())
    if wanted.arguments is not None:
        same = (x for x in same if not any(_differences(wanted.arguments, x.arguments)))
    if found := min(same, key=lambda call: bool(call.error), default=None):
        calls.remove(found)
    return found


def _differences(wanted: object, given: object, path: str = "") -> Iterator[str]:
    """Arguments that are not asked for may be there, and 2, 2.0 and "2" are one value."""
    if isinstance(wanted, dict) and isinstance(named := given or {}, dict):
        for name, value in wanted.items():
            yield from _differences(value, named.get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        for at, value in enumerate(wanted):
            yield from _differences(value, given[at], f"{path}[{at}]")
    elif _plain(wanted) != _plain(given):
        yield f"{path or 'the arguments'} {quote(_spelt(given))}, not {quote(_spelt(wanted))}"


def _plain(value: object) -> str:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return _spelt(whole).strip().casefold()


def _fault(wanted: ToolCall, made: ToolCall | None) -> str:
    if not made:
        return f"{wanted.name} was not called."
    differences = islice(_differences(wanted.arguments, made.arguments), MAX_NAMED)
    return f"{wanted.name} had {'; '.join(differences)}."


def _spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_harmless(name: str) -> bool:
    verb, *_ = words = [word.lower() for word in _WORD.findall(re.split(r"__|\.", name)[-1])] or [
        ""
    ]
    return verb in LOOKING or not ANYWHERE.isdisjoint(words)
