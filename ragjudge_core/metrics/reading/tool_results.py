"""The records in a passage: JSON, JSON lines or Python's printed form, whole or cut off."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from ragjudge_core.metrics.reading import fields, markdown
from ragjudge_core.metrics.reading.parts import MAX_LEAD, Part, plain
from ragjudge_core.metrics.text import PADDING, decoded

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


@dataclass
class _Record:
    number: int
    parent: "_Record | None"
    key: str  # The name of the field that holds it.
    is_listed: bool
    cells: list[Part] = field(default_factory=list)
    title: str = ""
    prefix: str = ""  # What leads the names of its fields.


def read(text: str, offset: int = 0) -> Iterator[Part]:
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
            key = fields.in_words(token["value"])[:MAX_LEAD]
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
        lead = "" if fields.MAIN.fullmatch(key) else key
        yield from (fields.led(part, lead) for part in read(string, start))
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
    if parent.title and not fields.MAIN.fullmatch(record.key):
        record.prefix = record.key
    if naming and (record.is_listed or not record.prefix):  # Or it is a detail of its parent.
        record.title = _title(naming[0], record.key)
    elif parent.title:
        record.title = parent.title
        record.prefix = f"{parent.prefix} {record.prefix}".strip()[-MAX_LEAD:]
        record.number = record.number if record.is_listed else parent.number
    elif record.cells and not fields.MAIN.fullmatch(record.key):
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
