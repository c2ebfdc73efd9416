"""What is in a text but says nothing: styles, HTML, citation marks and a model's reasoning.

HTML is read in place, since verdicts point into the text as it stands. Parsers and converters give
no offsets, and take "a<b and c>d" for a tag.
"""

from collections.abc import Iterator
from html import unescape
from typing import Literal, NamedTuple
from unicodedata import normalize

import regex

from ragjudge_core.metrics.text import PADDING

MAX_LEAD = 200  # Characters. Every item repeats its lead, so a huge one would cost too much.

_LINK = regex.compile(r"!?\[([^\[\]\n]{0,200})\]\((?:[^\s()]|\([^\s()]{0,80}\)){1,500}+\)")
_POWER = regex.compile(r"(?<=\d)<sup>(?=-?\d)")
_STYLE = regex.compile(
    r"""\*\*|__|~~|`|</?sup\b[^<>]{0,80}>|\\(?=[|*_$\[\]])
    | (?<![\w*])[*_](?=[\w$][^*_]{0,200}(?<=\S)[*_](?!\w))
    | (?<=(?<![\w*])[*_][\w$][^*_]{0,200})(?<=\S)[*_](?!\w)""",
    regex.VERBOSE,
)
_BLOCKS = (
    "p|div|br|hr|[oud]l|li|d[dt]|h[1-6]|table|caption|t(?:head|body|foot|[rdh])|col(?:group)?|pre"
    "|blockquote|section|article|header|footer|main|nav|aside|figure|figcaption|details|summary"
    "|html|head|body|center|(?:final_)?answer|response"
)
_INLINE = "[abiqsu]|em|strong|span|font|mark|small|big|code|kbd|abbr|cite|time|ins|del|sub|img|wbr"
# Only known names and real attributes make a tag, as "List<String>" and "a<b and c>d" are text.
_ATTRIBUTES = r"""(?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)
    |open|nowrap|border|hidden|download))*+\s*+/?"""
_IN_CODE = r"(?:```.*?(?:```|\Z)|`[^`\n]{1,200}`)(*SKIP)(*FAIL)"
_HTML_CELL = rf"""<t(?P<kind>[dh])(?P<attributes>{_ATTRIBUTES})>
    \s*+(?P<content>(?:(?!</?t(?:[dhr]|able|body)\b).)*+)(?:</t[dh]>\s*+)?"""
_ROW = rf"(?:<t(?:r|head){_ATTRIBUTES}>|\A)\s*+(?:{_HTML_CELL})++(?:</tr>)?"
_FLAGS = regex.IGNORECASE | regex.DOTALL | regex.VERBOSE
TAG = regex.compile(rf"{_IN_CODE}|</?(?:(?P<block>{_BLOCKS})|{_INLINE}){_ATTRIBUTES}>", _FLAGS)
_LAYOUT = regex.compile(
    rf"""{_IN_CODE}
    | (?<![^\n])\ *+\|[^\n]*+ (*SKIP)(*FAIL)  # A row of a Markdown table must stay on its line.
    | <!--.*?(?:-->|\Z) | <!doctype[^<>]*+>
    | <(?P<unseen>script|style){_ATTRIBUTES}> [^<]*+ </(?P=unseen)>
    | <(?P<name>li){_ATTRIBUTES}>\s*+(?:<p>)? | <(?P<name>/?(?:{_BLOCKS})){_ATTRIBUTES}>""",
    _FLAGS,
)
_MARKDOWN = {"li": "\n- ", "/li": "", "br": "\n", "caption": "\n# ", "summary": "\n# ", "": ""}
TABLE = regex.compile(
    rf"{_IN_CODE}|(?:(?P<row>{_ROW})(?:\s|</?t(?:head|body|foot){_ATTRIBUTES}>)*+)++", _FLAGS
)
_CELLS = regex.compile(_HTML_CELL, _FLAGS)
ENTITY = regex.compile(r"&#?\w{1,8};")  # Without its semicolon, "&copy" is part of an address.
_MAX_SPAN = 20  # A cell is repeated wherever it reaches, so a huge one would cost too much.
_ASIAN_KIND = r"""(?:
    (?:参考|参照|引用|出典|根拠|參考)(?:に?した)?
    (?:資料|资料|文[献獻書档]|[元先]|情報|[来來]源|URL|リンク|ドキュメント|ファイル|サイト|ページ|箇所|链接)?
  | 情報源|出所|ソース|関連(?:資料|文書|リンク)|(?:资料|資料|信息|数据)?[来來]源|出处
  | 출처|(?:참고|참조)\ ?(?:자료|문헌|문서)?)"""
_KIND = rf"""(?:sources?|src|doc(?:ument)?s?|passages?|contexts?|chunks?|ref(?:erence)?s?
    |cit(?:e|ation)|{_ASIAN_KIND}|資料|资料|文[献書档]|ドキュメント|문서|자료)"""
# "参考" also means "for your information", so a full sentence after it is no source.
STATEMENT = regex.compile(r"(?:[でま]す|ません|[でま]した|니다)[。.]?$")
_FILE = r"[\w-]\.(?:pdf|docx?|md|txt|html?|csv|xlsx?|pptx?|json)\b"
_NUMBERS = r"\^?\#?\d{1,3}\^?(?:\ ?(?:[,;、–-]|and)\ ?\^?\d{1,3}){0,20}"
_TARGET = r"(?:\([^\s()]{1,500}\))?"
_RAGFLOW = r"ID[:\ ]{0,3}\d{1,2}(?:,\ ?(?:ID[:\ ]{0,3})?\d{1,2}){0,20}"
_CHATGPT = r"turn\d{1,3}[a-z]{1,12}\d{1,3}"
_MARK = regex.compile(
    rf"""`[^`\n]{{1,200}}` (*SKIP)(*FAIL)
    | \ ?(?:
        %?\[\[? (?P<label>{_NUMBERS}) \]\]?%? {_TARGET}
      | [\[(【]\ ? (?P<label>{_RAGFLOW}) \ ?[\])】] | (?P<label>\#\#\d{{1,3}})\$\$
      | \ue200? (?:file)?cite (?:[\ue202\ ]?(?P<label>{_CHATGPT}))++ (?:\ue202?L\d++-L\d++)? \ue201?
      | &?(?:\#8203;)?:contentReference\[oaicite:\d++\](?:\{{index=\d++\}})? | [\ue203-\ue206]
      | [\[【] (?P<label>{_KIND}(?:[\ _\#-]?\d|\ ?:|(?=\])(?<!^.\w+))[^\[\]【】\n]{{0,120}})
        [\]】] {_TARGET}
      | [\[【] (?P<label>[^\[\]【】\n]{{0,120}}{_FILE}[^\[\]【】\n]{{0,40}}
               | [a-z]{{1,12}}[_-]?\d{{1,9}}(?=\])) [\]】] (?!\()
      | \( (?:see\ )? (?P<label>{_KIND}(?:[\ _\#-]?\d|\ ?:)
        (?:[^()\n]|\([^()\n]{{0,40}}\)){{0,120}}+) (?<![でま]す。?) \)
      | \( (?:see\ )? (?P<label>[^()\s]{{0,120}}{_FILE}[^()\n]{{0,40}}) \)
      | 【 (?P<label>{_NUMBERS}|\d[\d:]{{0,9}}†[^【】\n]{{0,120}}|\d++:\d++) 】
      | \(※(?P<label>\d\d?)\)
      | ※(?P<label>\d\d?+) (?![\p{{Han}}\p{{Katakana}}a-zかつ%~]|[,.:/]\d|\d)  # Not as in "※3日".
      | <sup[^<>]{{0,80}}>\[? (?P<label>{_NUMBERS}) \]?</sup>
        (?<!\bk?c?m<sup>\d</sup>|\d<sup>\d+</sup>)
      | (?<=[.,;]|\p{{L}}{{4}}) (?P<label>[¹²³⁴-⁹][⁰¹²³⁴-⁹]?)
      # Any other brackets that close a statement hold the name of its source.
      | (?<=\w\W{{0,3}}\ ?) (?<!(?:\bis|\bare|[:=])\ ?) (?<=[\ .。\]]|[でま]す|(?=\ ))
        \[ (?P<label>\p{{L}}[^\[\]\n]{{0,120}}) \]
        (?=[.。]?\s*+$|\.\s|\ ?\[|(?<=\.\ ?\[[^\[\]]+\])\ )
    )""",
    regex.IGNORECASE | regex.VERBOSE | regex.MULTILINE,
)
SOURCES = regex.compile(
    rf"""[^\w\n]{{0,12}}(?:sources?|references?|citations?|bibliography|works\ cited|fuentes?
    |quellen?|fontes?|font[ei]|bronn?e?n?|références?|{_ASIAN_KIND}(?:[・/]{_ASIAN_KIND})?)
    (?:\ (?:used|cited|consulted)|一覧|リスト)?
    [*_\ ]{{0,4}}(?:[】〉》＞］][:：]?|[>\])）]?(?:[:：]|\r?$))""",
    regex.IGNORECASE | regex.VERBOSE | regex.MULTILINE,
)
# Mentions cite too, but are part of their sentence or stand in a list of sources.
_MENTION = regex.compile(
    rf"""\b(?P<label>(?:source|doc(?:ument)?|passage)s?[\ _]?{_NUMBERS})\b
    | "{_KIND}"\s*+:\s*+\[(?:\s*+(?:"(?P<label>[^"\n]{{1,120}})"|(?P<label>\d{{1,3}}))\s*+,?)++""",
    regex.IGNORECASE | regex.VERBOSE,
)
_NUMBERED_LABEL = regex.compile(
    rf"""(?:^|[,;、]\ ?(?={_KIND}|id))(?:{_KIND}:?\ ?){{0,2}}(?:id|[sdc\#])?[\ _:-]{{0,3}}
    ({_NUMBERS})(?![\d:]|\.\w)""",
    regex.IGNORECASE | regex.VERBOSE,
)
_FROM_ZERO = regex.compile(rf"{_RAGFLOW}|##\d+", regex.IGNORECASE)
_RANGE = regex.compile(r"(\d+)(?:\ ?[–-]\ ?(\d+))?")
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_THOUGHT = r"(?:(?:seed:)?think(?:ing)?|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPEN = rf"[<◁]\|?(?:begin_of_|start_)?(?P<name>{_THOUGHT})(?:\s++[\w-]++=[^<>]*+)?\|?[>▷]"
_CLOSE = r"[<◁]\|?(?:/|end_of_|end_){name}\|?[>▷]"
THINKING = regex.compile(
    rf"""{_OPEN} .*? (?:{_CLOSE.format(name="(?P=name)")}|\Z)
    | \[(?P<name>think(?:ing)?)\] .*? (?:\[/(?P=name)\]|\Z)
    | <details\b (?:[^<>]*?\btype=\W{{0,2}}(?:reasoning|tool_calls|code_interpreter)
                  | [^<>]*+>\s*+<summary>\W*+(?:thinking|thought\b|思考))
      .*? (?:</details>|\Z)
    # OpenAI's harmony format, with its control tokens and without them.
    | <\|channel\|?>(?:analysis|commentary|thought)
      .*? (?:<\|(?:end|call)\|>|<channel\|>|(?=<\|channel\|>)|\Z)
    | \Aanalysis .*? assistantfinal
    | <\|start\|>\w*+ | <\|channel\|>final | <\|\w++\|>
    # Some chat templates open the block themselves, so the answer holds only its end.
    | \A (?:(?!{_OPEN}).)*? {_CLOSE.format(name=_THOUGHT)}""",
    regex.IGNORECASE | regex.DOTALL | regex.VERBOSE,
)


class Part(NamedTuple):
    """A sentence, a list item, a table cell, a field of a record or a block of code."""

    start: int
    end: int
    text: str  # Without markup and citation marks.
    kind: Literal["sentence", "item", "cell", "code"] = "sentence"
    lead: str = ""  # An item's lead-in, a field's name or a cell's column title.
    row: str = ""  # The title of a cell's row or record.
    excuse: str = ""  # Why the part claims nothing.
    record: int = 0  # Shared by the cells of one row or record of a text, and by no others.

    @property
    def whole(self) -> str:
        """Give the text with what it needs to be understood alone."""
        title = f"{self.row} {self.lead}".strip()
        return f"{title}: {self.text}" if title else self.text


def plain(text: str) -> str:
    """Remove citation marks, emphasis, link targets and line breaks, which distract a judge."""
    text = without_marks(without_tags(text.replace(PADDING, "")).replace("’", "'"))
    return " ".join(_STYLE.sub("", _LINK.sub(r"\1", _POWER.sub("^", text))).split())


_MARKDOWN |= {f"h{level}": "\n# " for level in range(1, 7)}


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


def table_rows(table: "regex.Match[str]") -> Iterator[list[Cell]]:
    """List the cells of each row. One that spans columns or table_rows stands in each of them."""
    grid: list[dict[int, Cell]] = [{} for _ in table.spans("row")]
    for at, (start, end) in enumerate(table.spans("row")):
        column = 0
        for found in _CELLS.finditer(table.string, start, end):
            first = found.start("content")
            cell = Cell(first, first + len(found["content"].rstrip()), found["kind"] in "hH")
            while column in grid[at]:
                column += 1
            width = _reach("colspan", found["attributes"]) if column < _MAX_SPAN else 1
            for row in grid[at : at + _reach("rowspan", found["attributes"])]:
                row |= dict.fromkeys(range(column, column + width), cell)
        yield [cell for _, cell in sorted(grid[at].items())]


def _reach(name: str, attributes: str) -> int:
    given = regex.search(rf"(?i){name}\W{{1,4}}([1-9]\d?)", attributes)
    return min(int(given[1]), _MAX_SPAN) if given else 1


def without_marks(text: str, filler: str = "") -> str:
    """Remove the marks, or put a filler in place of each of their characters."""
    kept, done = [], 0
    for mark in _MARK.finditer(text.translate(_HALF_WIDTH)):
        kept += [text[done : mark.start()], filler * len(mark[0])]
        done = mark.end()
    return "".join(kept) + text[done:]


def folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


def labels(text: str) -> set[str]:
    """Find what the marks hold. Brackets in a block of code are indexes."""
    prose = "\n".join(text.split("```")[::2]) if "```json" not in text else text
    prose = prose.translate(_HALF_WIDTH)
    found = (*_MARK.finditer(prose), *_MENTION.finditer(prose))
    return {folded(label) for mark in found for label in mark.captures("label")}


def counts_from_zero(label: str) -> bool:
    """Tell whether a mark is RAGFlow's, or cites a passage 0."""
    return bool(_FROM_ZERO.fullmatch(label)) or 0 in numbers(label)


def numbers(label: str) -> set[int]:
    return {
        number
        for listed in _NUMBERED_LABEL.findall(label)
        for first, last in _RANGE.findall(listed)
        for number in range(int(first), int(last or first) + 1)
    }


def without_thinking(text: str) -> str:
    """Blank out a model's reasoning, so that the rest of the text keeps its positions."""
    return THINKING.sub(lambda block: "\n" * len(block[0]), text)
