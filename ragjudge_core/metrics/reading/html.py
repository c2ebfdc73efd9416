"""HTML, read in place: `html.parser` gives no offsets, and is quadratic on broken markup."""

from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

import regex

_BLOCKS = (
    "p|div|br|hr|[oud]l|li|d[dt]|h[1-6]|table|caption|t(?:head|body|foot|[rdh])|col(?:group)?|pre"
    "|blockquote|section|article|header|footer|main|nav|aside|figure|figcaption|details|summary"
    "|html|head|body|center|(?:final_)?answer|response"
)
_INLINE = "[abiqsu]|em|strong|span|font|mark|small|big|code|kbd|abbr|cite|time|ins|del|sub|img|wbr"
# Only known names and real attributes make a tag, as "List<String>" and "a<b and c>d" are text.
_ATTRIBUTES = r"""(?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)
    |open|nowrap|border|hidden|download))*+\s*+/?"""
_CODE = r"(?:```.*?(?:```|\Z)|`[^`\n]{1,200}`)(*SKIP)(*FAIL)"
_CELL = rf"""<t(?P<kind>[dh])(?P<attributes>{_ATTRIBUTES})>
    \s*+(?P<content>(?:(?!</?t(?:[dhr]|able|body)\b).)*+)(?:</t[dh]>\s*+)?"""
_ROW = rf"(?:<t(?:r|head){_ATTRIBUTES}>|\A)\s*+(?:{_CELL})++(?:</tr>)?"
_FLAGS = regex.IGNORECASE | regex.DOTALL | regex.VERBOSE

TAG = regex.compile(rf"{_CODE}|</?(?:(?P<block>{_BLOCKS})|{_INLINE}){_ATTRIBUTES}>", _FLAGS)
_LAYOUT = regex.compile(
    rf"""{_CODE}
    | (?<![^\n])\ *+\|[^\n]*+ (*SKIP)(*FAIL)  # A row of a Markdown table must stay on its line.
    | <!--.*?(?:-->|\Z) | <!doctype[^<>]*+>
    | <(?P<unseen>script|style){_ATTRIBUTES}> [^<]*+ </(?P=unseen)>
    | <(?P<name>li){_ATTRIBUTES}>\s*+(?:<p>)? | <(?P<name>/?(?:{_BLOCKS})){_ATTRIBUTES}>""",
    _FLAGS,
)
_MARKDOWN = {"li": "\n- ", "/li": "", "br": "\n", "caption": "\n# ", "summary": "\n# ", "": ""}
_MARKDOWN |= {f"h{level}": "\n# " for level in range(1, 7)}
TABLE = regex.compile(
    rf"{_CODE}|(?:(?P<row>{_ROW})(?:\s|</?t(?:head|body|foot){_ATTRIBUTES}>)*+)++", _FLAGS
)
_CELLS = regex.compile(_CELL, _FLAGS)
ENTITY = regex.compile(r"&#?\w{1,8};")  # Without its semicolon, "&copy" is part of an address.
_MAX_SPAN = 20  # A cell is repeated wherever it reaches, so a huge one would cost too much.


class Cell(NamedTuple):
    start: int
    end: int
    is_title: bool


def without_tags(text: str) -> str:
    bare = TAG.sub(lambda tag: " " if tag["block"] else "", text)
    return ENTITY.sub(lambda entity: unescape(entity[0]), bare)


def as_markdown(text: str) -> str:
    """Turn paragraphs, lists and headings into Markdown of the same length."""

    def markdown(tag: "regex.Match[str]") -> str:
        return _MARKDOWN.get((tag["name"] or "").lower(), "\n\n").rjust(len(tag[0]))

    return _LAYOUT.sub(markdown, text)


def rows(table: "regex.Match[str]") -> Iterator[list[Cell]]:
    """List the cells of each row. One that spans columns or rows stands in each of them."""
    grid: list[dict[int, Cell]] = [{} for _ in table.spans("row")]
    for at, (start, end) in enumerate(table.spans("row")):
        column = 0
        for found in _CELLS.finditer(table.string, start, end):
            first = found.start("content")
            cell = Cell(first, first + len(found["content"].rstrip()), found["kind"] in "hH")
            while column in grid[at]:
                column += 1
            width = _span("colspan", found["attributes"]) if column < _MAX_SPAN else 1
            for row in grid[at : at + _span("rowspan", found["attributes"])]:
                row |= dict.fromkeys(range(column, column + width), cell)
        yield [cell for _, cell in sorted(grid[at].items())]


def _span(name: str, attributes: str) -> int:
    given = regex.search(rf"(?i){name}\W{{1,4}}([1-9]\d?)", attributes)
    return min(int(given[1]), _MAX_SPAN) if given else 1
