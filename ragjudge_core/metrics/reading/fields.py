"""The fields of an answer in JSON."""

import json
from collections.abc import Iterator

import regex

from ragjudge_core.metrics.reading import markdown
from ragjudge_core.metrics.reading.parts import MAX_LEAD, Part
from ragjudge_core.metrics.text import PADDING, decoded

ABOUT_THE_ANSWER = "It is a field about the answer."

_DOCUMENT = regex.compile(r"\s*+(?:```(?:json)?\s*+)?([{\[].*[}\]])\s*+(?:```\s*+)?", regex.DOTALL)
_TOKEN = regex.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)"(?P<key>\s*+:)?|[{}\[\]]|[^\s,{}\[\]"]++')
_WORD_BREAK = regex.compile(r"[_-]+|(?<=\p{Ll})(?=\p{Lu})")
MAIN = regex.compile(
    r"(?:final |short )?(?:answer|response|reply|result|output|text|content|message|summary"
    r"|explanation|details?|data|value|items|claims?|statements?)(?: text)?"
)
_ASIDE = regex.compile(
    r"(?:\w+ )?(?:sources?|citations?|references?|documents?|docs?|passages?|contexts?|chunks?"
    r"|confidence|reasoning|thoughts?|thinking|metadata|question|query|answerable|ids?|urls?)"
    r"(?: \w+)?|score|role|model|usage|language|intent|success|found|follow ?ups?.*"
)


def read(text: str) -> list[Part] | None:
    """Give the parts of each value, led by its field's name, or None if the text is not JSON."""
    document = _DOCUMENT.fullmatch(text)
    if not document or not _is_json(document[1]):
        return None
    found = list(_values(text, *document.span(1)))
    has_main = any(not part.lead and not part.excuse for part in found)
    flag = "It is a flag beside the answer."
    return [part._replace(excuse=flag) if has_main and _is_flag(part) else part for part in found]


def _is_json(text: str) -> bool:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) or any(isinstance(item, str | dict) for item in value)


def _is_flag(part: Part) -> bool:
    return bool(part.lead) and (part.text in ("true", "false") or part.lead in ("status", "type"))


def _values(text: str, start: int, end: int) -> Iterator[Part]:
    outer = [("", "")]  # Each open object or array has a lead and an excuse, which it hands down.
    lead, excuse = outer[-1]
    for token in _TOKEN.finditer(text, start, end):
        if token["key"]:
            name = in_words(token["string"])
            lead, excuse = outer[-1]
            if _ASIDE.fullmatch(name):
                excuse = ABOUT_THE_ANSWER
            elif not MAIN.fullmatch(name):
                lead = f"{lead} {name}".strip()[-MAX_LEAD:]
        elif token[0] in "{[":
            outer.append((lead, excuse))
        elif token[0] in "}]":
            outer.pop()
            lead, excuse = outer[-1]
        elif token[0] != "null":
            group = 0 if token["string"] is None else "string"
            for part in markdown.read(decoded(token[group]), token.start(group)):
                yield led(part, lead)._replace(excuse=excuse or part.excuse)


def led(part: Part, lead: str) -> Part:
    """Put a field's name before a part of its value."""
    return (
        part._replace(kind="item", lead=lead) if lead and not (part.lead or part.record) else part
    )


def in_words(key: str) -> str:
    return " ".join(_WORD_BREAK.sub(" ", decoded(key).replace(PADDING, "")).lower().split())
