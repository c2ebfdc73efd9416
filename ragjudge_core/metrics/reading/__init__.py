"""The reading of an answer or a passage as a person does it, for every judge alike.

An answer in JSON is read by its fields. A passage may hold a tool's result, which is read record by
record: JSON, JSON lines or Python's printed form, whole or cut off. The rest is Markdown.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from ragjudge_core.metrics.reading import markdown
from ragjudge_core.metrics.reading.markup import MAX_LEAD, Part, plain, without_thinking
from ragjudge_core.metrics.text import PADDING, decoded

_REMEMBERED = 32  # Texts. Each metric of a row reads the same ones.
ABOUT_THE_ANSWER = "It is a field about the answer."
_DOCUMENT = regex.compile(r"\s*+(?:```(?:json)?\s*+)?([{\[].*[}\]])\s*+(?:```\s*+)?", regex.DOTALL)
_JSON_TOKEN = regex.compile(
    r'"(?P<string>(?:[^"\\]++|\\.)*+)"(?P<key>\s*+:)?|[{}\[\]]|[^\s,{}\[\]"]++'
)
_WORD_BREAK = regex.compile(r"[_-]+|(?<=\p{Ll})(?=\p{Lu})")
_MAIN = regex.compile(
    r"(?:final |short )?(?:answer|response|reply|result|output|text|content|message|summary"
    r"|explanation|details?|data|value|items|claims?|statements?)(?: text)?"
)
_ASIDE = regex.compile(
    r"(?:\w+ )?(?:sources?|citations?|references?|documents?|docs?|passages?|contexts?|chunks?"
    r"|confidence|reasoning|thoughts?|thinking|metadata|question|query|answerable|ids?|urls?)"
    r"(?: \w+)?|score|role|model|usage|language|intent|success|found|follow ?ups?.*"
)
_GAP = rf"[\s{PADDING}]*+"
_KEY = rf"""(?:"[^"\n]{{1,200}}"|'[^'\n]{{1,200}}'|\d++){_GAP}"""
_OPENING = regex.compile(
    rf"""```(?<=\S\s*```).*?```(*SKIP)(*FAIL)  # Amid prose, a block of code is an example.
    | (?=[\[{{]) (?<=(?:\A|[\n:}}]),?\ *)
      (?:(?:\[{_GAP}){{0,5}} \{{{_GAP}{_KEY}: | (?<=\A\s*)\[{_GAP}(?=["']){_KEY}[,\]])""",
    regex.DOTALL | regex.VERBOSE,
)
_TOKEN = regex.compile(
    rf"""[{{}}\[\]]
    | (?: (?P<quote>["']) (?P<value>(?:\\{PADDING}*+.|(?!(?P=quote)).)*+) (?P=quote)?
        | (?P<value>\d++(?=:\ )|(?![\s{PADDING}])(?:\([^()]*+\)|[^\n,{{}}\[\]])++)
      ) (?P<colon>{_GAP}:)?""",
    regex.DOTALL | regex.VERBOSE,
)
_WORDS = {"true": "yes", "false": "no", "null": "none", "none": "none", "": "none"}
_PROSE = regex.compile(r"[\n。]|\A(?:.{100}|(?:\S++\ ++){3}.*[.!?]\Z)")
_NAME = regex.compile(r"(?:full |display |product |item )?name|title|名前|名称|氏名|商品名")
_IDENTIFIER = regex.compile(
    r"(?:.* )?(?:id|name|number|sku)|item|product|order|ticket|city|plan|.*(?:[^a-z]id|番号|名)"
)
_ABOUT_THE_CALL = regex.compile(r"status|success|ok|code|error|message|type|count|total|page")


@lru_cache(maxsize=_REMEMBERED)
def parts(text: str) -> tuple[Part, ...]:
    """List the sentences, list items and table cells of an answer, in order."""
    text = without_thinking(text)
    found = _fields(text)
    first_at: dict[int, Part] = {}  # A cell that spans several rows is one claim.
    for part in markdown.read(text) if found is None else found:
        first_at.setdefault(part.start, part)
    return tuple(first_at.values())


@lru_cache(maxsize=_REMEMBERED)
def pieces(text: str, longest: int = 700) -> tuple[Part, ...]:
    """List the parts of a passage, none of them very long."""
    return tuple(cut(_records(without_thinking(text)), text, longest))


def cut(found: Iterable[Part], text: str, longest: int) -> Iterator[Part]:
    """Cut any part of a text that runs on and on, between words."""
    for part in found:
        if len(part.text) <= longest:
            yield part
            continue
        run = rf"(?s)\S.{{0,{longest}}}(?<=\S)(?!\S)|\S{{1,{longest}}}"
        for piece in regex.finditer(run, text, pos=part.start, endpos=part.end):
            yield part._replace(start=piece.start(), end=piece.end(), text=plain(piece[0]))


def _fields(text: str) -> list[Part] | None:
    """Give the parts of each value, _led by its field's name, or None if the text is not JSON."""
    document = _DOCUMENT.fullmatch(text)
    if not document or not _is_json(document[1]):
        return None
    found = list(_json_values(text, *document.span(1)))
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


def _json_values(text: str, start: int, end: int) -> Iterator[Part]:
    outer = [("", "")]  # Each open object or array has a lead and an excuse, which it hands down.
    lead, excuse = outer[-1]
    for token in _JSON_TOKEN.finditer(text, start, end):
        if token["key"]:
            name = _in_words(token["string"])
            lead, excuse = outer[-1]
            if _ASIDE.fullmatch(name):
                excuse = ABOUT_THE_ANSWER
            elif not _MAIN.fullmatch(name):
                lead = f"{lead} {name}".strip()[-MAX_LEAD:]
        elif token[0] in "{[":
            outer.append((lead, excuse))
        elif token[0] in "}]":
            outer.pop()
            lead, excuse = outer[-1]
        elif token[0] != "null":
            group = 0 if token["string"] is None else "string"
            for part in markdown.read(decoded(token[group]), token.start(group)):
                yield _led(part, lead)._replace(excuse=excuse or part.excuse)


def _led(part: Part, lead: str) -> Part:
    """Put a field's name before a part of its value."""
    return (
        part._replace(kind="item", lead=lead) if lead and not (part.lead or part.record) else part
    )


def _in_words(key: str) -> str:
    return " ".join(_WORD_BREAK.sub(" ", decoded(key).replace(PADDING, "")).lower().split())


@dataclass
class _Record:
    number: int
    parent: "_Record | None"
    key: str  # The name of the field that holds it.
    is_listed: bool
    cells: list[Part] = field(default_factory=list)
    title: str = ""
    prefix: str = ""  # What leads the names of its fields.


def _records(text: str, offset: int = 0) -> Iterator[Part]:
    """List each field of a record as a cell, and the text around records as prose."""
    done = 0
    while opening := _OPENING.search(text, done):
        if text[done : opening.start()].strip(" \r\n,"):
            yield from markdown.read(text[done : opening.start()], offset + done)
        records, found, done = _parse(text, opening.start(), offset)
        found += [cell for record in records for cell in _titled(record)]
        yield from sorted(found)
    yield from markdown.read(text[done:], offset + done)


def _parse(text: str, start: int, offset: int) -> tuple[list[_Record], list[Part], int]:
    """Give the records of one object or list, the parts of its long strings, and its end."""
    records = [_Record(offset + start + 1, None, "", is_listed=True)]
    prose: list[Part] = []
    outer: list[tuple[_Record, str, bool]] = []
    record, key, in_list = records[0], "", True
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("{", "["):
            outer.append((record, key, in_list))
            if token[0] == "{":
                record, key = _Record(offset + token.end(), record, key, in_list), ""
                records.append(record)
            elif key and text.startswith("]", token.end()):
                at = offset + token.start()
                record.cells.append(Part(at, at + 2, "none", "cell", key))
            in_list = token[0] == "["
        elif token[0] in ("}", "]"):
            record, key, in_list = outer.pop()
            if not outer:
                return records, prose, token.end()
        elif token["colon"]:
            key = _in_words(token["value"])[:MAX_LEAD]
        else:
            for part in _value(token, key, offset):
                is_field = part.kind == "cell" and not part.record
                (record.cells if is_field else prose).append(part)
    return records, prose, len(text)


def _value(token: "regex.Match[str]", key: str, offset: int) -> Iterator[Part]:
    string = decoded(token["value"]).rstrip()
    text = string.replace(PADDING, "")
    start = offset + token.start("value" if text else 0)
    if token["quote"] and (_PROSE.search(text) or _OPENING.match(string)):
        lead = "" if _MAIN.fullmatch(key) else key
        yield from (_led(part, lead) for part in _records(string, start))
    else:
        shown = _WORDS.get(text.lower()) or plain(text) or text
        yield Part(start, start + len(string or token[0]), shown, "cell", key)


def _titled(record: _Record) -> Iterator[Part]:
    """Give a record's cells their row title. Its parent must have had its turn."""
    parent = record.parent or record
    usable = [x for x in record.cells if x.lead and x.text not in _WORDS.values()]
    naming = [x for pattern in (_NAME, _IDENTIFIER) for x in usable if pattern.fullmatch(x.lead)]
    if record.is_listed:
        naming += [x for x in usable if not _ABOUT_THE_CALL.fullmatch(x.lead)]
    if parent.title and not _MAIN.fullmatch(record.key):
        record.prefix = record.key
    if naming and (record.is_listed or not record.prefix):  # Or it is a detail of its parent.
        record.title = _title(naming[0], record.key)
    elif parent.title:
        record.title = parent.title
        record.prefix = f"{parent.prefix} {record.prefix}".strip()[-MAX_LEAD:]
        record.number = record.number if record.is_listed else parent.number
    elif record.cells and not _MAIN.fullmatch(record.key):
        record.title = record.key  # As in {"Oslo": {...}, "Bergen": {...}}.
    for cell in record.cells:
        lead = f"{record.prefix} {cell.lead}".strip()
        yield cell._replace(lead=lead, row=record.title, record=record.number)


def _title(cell: Part, key: str) -> str:
    """Give a name as it is, and a number or code with what it is the number of."""
    is_code = cell.lead.split()[-1] == "id" or any(map(str.isdigit, cell.text))
    if _NAME.fullmatch(cell.lead) or not is_code:
        return cell.text
    return f"{key if cell.lead == 'id' else ''} {cell.lead} {cell.text}".strip()
