"""Markdown and HTML, in which a list item keeps its lead-in, and a table cell its titles."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import regex

from ragjudge_core.metrics.reading import markup
from ragjudge_core.metrics.reading.markup import (
    MAX_LEAD,
    SOURCES,
    STATEMENT,
    Part,
    plain,
    without_marks,
)
from ragjudge_core.metrics.text import BULLET, NUMBER, sentences

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

HEADING = "It is a heading."
LEAD_IN = "It introduces what follows."
SOURCE = "It names a source."
CODE = "It is code."

_BREAK = regex.compile(r"\r\n?|\n")
_ITEM = regex.compile(rf"^([ \t]{{0,12}})(?:({NUMBER})|{BULLET}) *+", regex.MULTILINE)
_ASIAN_HEADING = regex.compile(
    rf"""^(?=[^\0-\x7f])(?![・･●])(?=
        (?:[【〈《＜][^\d\n。：]{{1,30}}[】〉》＞]|{SOURCES.pattern})\ *+\r?$
      | (?P<sign>[■□◆◇▼])[^\d\n。：:]{{1,30}}+\n\s*+(?!(?P=sign))\S (?<!^(?P=sign).*\n.*\n.))""",
    SOURCES.flags,
)
_CELL = regex.compile(r"(?:\\\||[^|\r\n])++|(?<=\|)(?=\|)")
_BOLD = regex.compile(r"\W{0,3}(\*\*|__)[^*_.!?\d]{1,80}\1:?")
_FOOTNOTE = regex.compile(r"(?:[\[［]\^?\d{1,3}[\]］]|※\d\d?)(?::|\s\S*(?:https?://|\.\w{2,4}\b))")
_CONTENT = regex.compile(r"[\p{L}\p{N}]")
_TICK = regex.compile(r"(?P<yes>[✓✔✅]|[○◯〇◎]$)|[✗✘❌]|[×✕]$")
_FIGURE = regex.compile(r"(?<![\d.])\d\d++(?!\.\d+\.)|[$€£]\d|\d[%％円万日年月時分週歳]")
_VALUE = regex.compile(r"(?!(?:19|20)\d\d\b)\W{0,3}\d")  # A year may be a column's title.
# Japanese ends a lead-in with a full stop: "手順は以下の通りです。"
_LEADS_IN = regex.compile(r"[:：]$|(?<![^\W\p{Hiragana}])(?:以下|下記|次)[のに][^。]{1,40}。$")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[^\s\p{Han}\p{Hiragana}]++")
_POINTS_TO_CODE = regex.compile(r"\b(?:run|command|execute|enter|type|use|call|set)\b", regex.I)
_EXAMPLE = regex.compile(r"\b(?:examples?|e\.g|sample|instance|like)\b", regex.I)
_FEATURES = regex.compile(
    r"(?:feature|spec(?:ification)?|attribute|aspect)s?|criteri\w+|項目|", regex.I
)
_MAX_LEAD_IN_WORDS = 25  # A longer one says something of its own.
_MAX_COMMAND_LINES = 3
_MAX_DEPTH = 20  # The parser drops what is nested deeper.


def read(text: str, offset: int = 0) -> list[Part]:
    """List the parts of a text that stands at `offset` in a longer one."""
    return [
        x._replace(
            start=x.start + offset, end=x.end + offset, record=x.record and x.record + offset
        )
        for x in _Reader(text).read()
    ]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Indented text is seldom code in an answer, and a line of dashes seldom makes a heading.
    blocks = ["blockquote", "fence", "heading", "hr", "list", "table"]
    return MarkdownIt("zero", {"maxNesting": _MAX_DEPTH}).enable(blocks).disable("inline")


def _standard(text: str) -> str:
    """Rewrite Japanese headings and bullets for the parser, of which only line numbers are used."""
    text = _ASIAN_HEADING.sub("# ", text.replace("\u3000", "  "))
    return _ITEM.sub(lambda item: item[1] + ("+ " if item[2] else "- "), text)


class _Reader:
    def __init__(self, text: str) -> None:
        self._original = text
        self._text = markup.as_markdown(text)
        self._parts: list[Part] = []
        self._leads: list[str] = []  # Each open list has one.
        self._titles: list[str] = []
        self._in_sources = False

    def read(self) -> list[Part]:
        done = 0
        for table in markup.TABLE.finditer(self._original):
            self._blocks(done, table.start())
            self._html_table(markup.table_rows(table))
            done = table.end()
        self._blocks(done, len(self._text))
        if all(part.excuse in (HEADING, LEAD_IN, CODE) for part in self._parts):
            # With nothing under it, a heading is the answer.
            return [x if x.kind == "code" else x._replace(excuse="") for x in self._parts]
        return self._parts

    def _blocks(self, first: int, last: int) -> None:
        starts = [first, *(x.end() for x in _BREAK.finditer(self._text, first, last)), last]
        for token in _parser().parse(_standard(self._text[first:last])):
            start, end = (starts[line] for line in token.map or (0, 0))
            match token.type:
                case "bullet_list_open" | "ordered_list_open":
                    self._leads.append(self._lead_of_list())
                case "bullet_list_close" | "ordered_list_close":
                    self._leads.pop()
                    self._in_sources = False
                case "paragraph_open" | "heading_open":
                    self._prose(start, end, is_heading=token.type == "heading_open")
                case "table_open":
                    self._titles = []
                    self._introduce()
                case "tr_open":
                    self._row(list(self._cells(start, end)), end, is_titles=not self._titles)
                case "fence":
                    self._code(start, end, token.content)
                case "list_item_open" | "blockquote_open" if token.level >= _MAX_DEPTH - 1:
                    self._prose(start, end, is_heading=False)

    def _prose(self, start: int, end: int, is_heading: bool) -> None:
        lead = self._leads[-1] if self._leads else ""
        is_item, was_in_sources = bool(self._leads), self._in_sources and not is_heading
        self._in_sources = was_in_sources
        # Like emphasis, a mark or a tag ends no sentence, and stays with the stop before it.
        masked = markup.TAG.sub(lambda tag: "*" * len(tag[0]), self._text[start:end])
        for first, last in sentences(without_marks(masked, "*")):
            first, last = start + first, start + last
            raw = self._text[first:last]
            opens_line = self._text[first - 1 : first] in "\r\n"
            if opens_line:  # It has neither a marker nor an indent, so it follows the list.
                lead, is_item = ("", False) if self._leads or raw[-1] in ".!?" else (lead, is_item)
            if self._parts and self._parts[-1].text.endswith((":", "：")) and not self._leads:
                lead, is_item = self._introduce(), True
            part = Part(first, last, plain(raw), "item" if is_item else "sentence", lead)
            is_statement = STATEMENT.search(part.text)
            if self._parts and not self._leads and SOURCES.match(raw) and not is_statement:
                self._in_sources = True
            is_source = self._in_sources and not is_statement
            if is_source or _FOOTNOTE.match(raw) or not _CONTENT.search(part.text):
                part = part._replace(excuse=SOURCE)
            elif is_heading or (opens_line and _BOLD.fullmatch(raw)):
                part = part._replace(excuse=HEADING, lead="")
            self._parts.append(part)
            if self._leads:
                lead = ""  # An item's later sentences stand by themselves.
        # A title by itself opens a list of sources, and any other paragraph ends one.
        if self._in_sources and not self._leads:
            self._in_sources = bool(SOURCES.fullmatch(self._parts[-1].text))

    def _lead_of_list(self) -> str:
        if not self._parts:
            return ""
        last = self._parts[-1]
        if self._leads and last.text[-1:] not in ".!?。":  # The list is nested in this item.
            self._introduce()
            return last.whole.rstrip(":： ")[-MAX_LEAD:]
        return self._introduce()

    def _introduce(self) -> str:
        """Give the last part as a lead-in if it is one, and excuse it unless it says more."""
        last = self._parts[-1] if self._parts else None
        if not last or not (last.excuse == HEADING or _LEADS_IN.search(last.text)):
            return ""
        is_short = len(_WORD.findall(last.text)) <= _MAX_LEAD_IN_WORDS
        if not last.excuse and is_short and not _FIGURE.search(last.text):
            self._parts[-1] = last._replace(excuse=LEAD_IN)
        return last.text.rstrip(":：。 ")[-MAX_LEAD:]

    def _html_table(self, rows: Iterator[list[markup.Cell]]) -> None:
        self._titles = []
        self._introduce()
        in_head = True
        for row in rows:
            cells = [self._cell(x.start, x.end) for x in row]
            if len(row) > 1 and len(set(row)) == 1:  # A title or a note lies across the table.
                self._prose(row[0].start, row[0].end, is_heading=False)
                continue
            marked = [x.is_title for x, cell in zip(row, cells, strict=True) if cell.text]
            looks_like_titles = not self._titles and not any(_VALUE.match(x.text) for x in cells)
            in_head &= all(marked) if any(marked) else looks_like_titles
            self._row(cells, max(x.end for x in row), is_titles=in_head)

    def _row(self, cells: list[Part], record: int, is_titles: bool) -> None:
        cells = [cell._replace(record=record) for cell in cells]
        titles = self._titles[: len(cells)] + [""] * (len(cells) - len(self._titles))
        if is_titles:
            self._titles = [
                above if above == cell.text else f"{above} {cell.text}".strip()[:MAX_LEAD]
                for above, cell in zip(titles, cells, strict=True)
            ]
            self._parts += [x._replace(excuse=HEADING) for x in dict.fromkeys(cells) if x.text]
            return
        has_title = sum(bool(cell.text) for cell in cells) > 1
        row = cells[0].text[:MAX_LEAD] if has_title else ""
        # In a comparison, the things head the columns and their features the rows.
        is_turned = row and len(self._titles) > 2 and _FEATURES.fullmatch(titles[0])
        for title, cell in zip(titles, cells, strict=True):
            if cell is cells[0] and row:
                self._parts.append(cell._replace(lead=title, excuse=HEADING))
            elif _CONTENT.search(cell.text):
                aspect, thing = (row, title) if is_turned else (title, row)
                self._parts.append(cell._replace(lead=aspect, row=thing))

    def _cells(self, start: int, end: int) -> Iterator[Part]:
        line = self._text[start:end]
        start += len(line) - len(line.lstrip(" \t>"))
        end -= len(line) - len(line.rstrip())
        for cell in _CELL.finditer(self._text, start, end):
            first = cell.end() - len(cell[0].lstrip())
            yield self._cell(first, first + len(cell[0].strip()))

    def _cell(self, start: int, end: int) -> Part:
        text = plain(self._original[start:end])
        if tick := _TICK.match(text):
            text = "yes" if tick["yes"] else "no"
        return Part(start, end, text, "cell")

    def _code(self, start: int, end: int, code: str) -> None:
        """Add a block of code. Only a short command that the text tells one to use is a claim."""
        if not code.strip():
            return
        before = self._parts[-1].text if self._parts else ""
        lead = self._introduce()
        is_told = (lead or _POINTS_TO_CODE.search(before)) and not _EXAMPLE.search(before)
        is_command = is_told and len(code.strip().splitlines()) <= _MAX_COMMAND_LINES
        block = self._text[start:end]
        span = end - len(block.lstrip()), start + len(block.rstrip())
        excuse = "" if is_command else CODE
        self._parts.append(Part(*span, " ".join(code.split()), "code", lead, excuse=excuse))
