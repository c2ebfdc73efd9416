"""The passages in a cell. Each cell is decided alone, since columns mix the forms."""

import re
from typing import Any

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.records import Passage

_TEXT_KEYS = (
    *("text", "content", "page_content", "passage", "chunk", "document", "body"),
    *("pagecontent", "document.content", "chunk_text", "snippet"),
)
_NAME_KEYS = (
    *("name", "title", "document_name", "source", "doc_uri"),
    *("id", "document.id", "doc_id", "chunk_id"),
)

# Prose has a space after its semicolons, and a Markdown table has spaces or a rule.
_DIVIDING_MARK = re.compile(r"[|;](?<=[^\s|;].)(?=[^\s|;])")
# A table's rule, or a line with a bar at each end.
_TABLE = re.compile(r"\|[ :]*+--|--[ :]*+\||^ *+\|.*\| *$", re.MULTILINE)
# People choose these by name, since a line break is hard to type into a box or a command.
SEPARATORS = {
    "lines": re.compile(r"[\r\n]+"),
    "blank lines": re.compile(r"\n\s*\n"),
    "numbers": re.compile(r"(?:^|(?<=\s))[\[(]?(\d{1,3})(?:[.):]\s|[\])])"),
}
_SPELLINGS = {
    **dict.fromkeys(("\n", r"\n", r"\r\n", "line", "newline", "line breaks"), "lines"),
    **dict.fromkeys((r"\n\n", "blank line", "paragraphs"), "blank lines"),
    "numbering": "numbers",
}


def parse(
    cell: Any, separator: str | None = None, *, piped: bool = False
) -> tuple[list[Passage], str | None]:
    """Give the passages, and a warning to follow "Row 3 of tickets.csv" if they are in doubt.

    `piped` says that the file's tool joins passages with "|".
    """
    if not isinstance(cell, str):
        return from_json(cell), None
    text = cell.strip()
    if not text:
        return [], None
    if not isinstance(items := paths.decoded(text), str):
        try:
            return from_json(items), None
        except BadRow:
            if isinstance(items, list):
                return [Passage(text=cell)], _kept_whole("a list with no text in some items")
    if piped and not separator and "|" in text:
        if _TABLE.search(text):
            return [Passage(text=cell)], _kept_whole('divided by "|" like a Markdown table')
        separator = "|"
    if separator:
        return [Passage(text=part) for part in split(text, separator)], None
    return [Passage(text=cell)], _warning(text)


def from_json(value: Any) -> list[Passage]:
    if not isinstance(value, list):
        return [_passage(value)]
    passages = []
    for item in value:
        if isinstance(item, str):
            if item.strip():
                passages.append(Passage(text=item))
        elif isinstance(item, list):
            passages += from_json(item)
        elif item is not None:
            passages.append(_passage(item))
    return passages


def ids(cell: Any) -> list[str]:
    """Read passage ids from a list, lists inside one, or text with commas between them."""
    if isinstance(cell := paths.decoded(cell), str):
        return list(filter(None, map(str.strip, re.split(r"[,;|\n]", cell.strip().strip("[]")))))
    if not isinstance(cell, list):
        return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)]
    nested = ([item] if isinstance(item, str) else ids(item) for item in cell if item is not None)
    return [name for names in nested for name in names]


def content_text(value: Any) -> str | None:
    """Give the text in Bedrock's {"content": [{"text": ...}]}, with or without each wrapper."""
    if isinstance(value, dict):
        return content_text(value.get("content", value.get("text")))
    if isinstance(value, list):
        parts = [text for item in value if (text := content_text(item)) is not None]
        return "\n".join(parts) if parts else None
    return None if value is None else str(value)


def _passage(item: Any) -> Passage:
    if not isinstance(item, dict):
        return Passage(text=str(item))
    # LangChain, LlamaIndex and Qdrant wrap a document in another object.
    for wrapper in ("kwargs", "node", "payload"):
        if isinstance(inner := item.get(wrapper), dict) and item.keys().isdisjoint(_TEXT_KEYS):
            item = inner | ({"score": item["score"]} if "score" in item else {})
    rest = dict(item)
    keys = {key.casefold(): key for key in item}
    texts = (key for key in map(keys.get, _TEXT_KEYS) if content_text(item.get(key)) is not None)
    if (text_key := next(texts, None)) is None:
        raise BadRow('has a passage with no text. Give each passage a "text", or skip the row.')
    text = content_text(rest.pop(text_key))
    name_key = next(
        (key for key in map(keys.get, _NAME_KEYS) if isinstance(item.get(key), str)), None
    )
    name = None if name_key is None else rest.pop(name_key)
    metadata = rest.pop("metadata") if isinstance(rest.get("metadata"), dict) else {}
    others = {key: value for key, value in rest.items() if value is not None}
    return Passage(text=text or "", name=name, metadata=others | metadata)


def _warning(text: str) -> str | None:
    if paths.OPENS_A_LIST.match(text):
        return _kept_whole("like a list, but its quotes or brackets do not match")
    if ("|" in text or ";" in text) and (mark := _DIVIDING_MARK.search(text)) and "---" not in text:
        return (
            f'has "{mark[0]}" in its passages cell, which was kept as one passage.'
            " If that divides passages, give it as the separator."
        )
    return None


def _kept_whole(what: str) -> str:
    return (
        f"has a passages cell that is {what}, so it was kept as one passage."
        ' Write several passages as ["first", "second"].'
    )


def split(text: str, separator: str) -> list[str]:
    spelt = separator.casefold().replace("-", " ").replace("_", " ")
    if (name := _SPELLINGS.get(spelt, spelt)) == "numbers":
        parts = _numbered(text)
    elif name in SEPARATORS:
        parts = SEPARATORS[name].split(text)
    else:
        parts = text.split(separator.replace(r"\n", "\n").replace(r"\t", "\t"))
    return [part.strip() for part in parts if part.strip()]


def suspected_separator(text: str) -> str | None:
    """Name the separator that seems to divide the text, if there is one."""
    if text[:2] in ("1.", "1)", "1:", "[1", "(1") and len(split(text, "numbers")) > 1:
        return "numbers"
    return next((name for name in ("blank lines", "lines") if SEPARATORS[name].search(text)), None)


def _numbered(text: str) -> list[str]:
    """Split at 1, 2, 3 in turn, so that another number before a full stop divides nothing."""
    marks = list(SEPARATORS["numbers"].finditer(text))
    opening_lines = [
        mark for mark in marks if text[max(0, mark.start() - 1)] == "\n" or not mark.start()
    ]
    alike = [mark for mark in marks if mark[0].strip()[-1] == marks[0][0].strip()[-1]]
    parts: list[str] = []
    start = 0
    for mark in opening_lines if opening_lines[1:] else alike:
        if int(mark[1]) == len(parts) + 1:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [*parts, text[start:]]
