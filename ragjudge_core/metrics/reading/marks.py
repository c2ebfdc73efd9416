"""Citation marks, such as [1] or (Source: policy.pdf), and the titles of lists of sources."""

from unicodedata import normalize

import regex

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
# These cite too, but are part of their sentence or stand in a list of sources.
_MENTION = regex.compile(
    rf"""\b(?P<label>(?:source|doc(?:ument)?|passage)s?[\ _]?{_NUMBERS})\b
    | "{_KIND}"\s*+:\s*+\[(?:\s*+(?:"(?P<label>[^"\n]{{1,120}})"|(?P<label>\d{{1,3}}))\s*+,?)++""",
    regex.IGNORECASE | regex.VERBOSE,
)
SOURCES = regex.compile(
    rf"""[^\w\n]{{0,12}}(?:sources?|references?|citations?|bibliography|works\ cited|fuentes?
    |quellen?|fontes?|font[ei]|bronn?e?n?|références?|{_ASIAN_KIND}(?:[・/]{_ASIAN_KIND})?)
    (?:\ (?:used|cited|consulted)|一覧|リスト)?
    [*_\ ]{{0,4}}(?:[】〉》＞］][:：]?|[>\])）]?(?:[:：]|\r?$))""",
    regex.IGNORECASE | regex.VERBOSE | regex.MULTILINE,
)
_NUMBERED = regex.compile(
    rf"""(?:^|[,;、]\ ?(?={_KIND}|id))(?:{_KIND}:?\ ?){{0,2}}(?:id|[sdc\#])?[\ _:-]{{0,3}}
    ({_NUMBERS})(?![\d:]|\.\w)""",
    regex.IGNORECASE | regex.VERBOSE,
)
_FROM_ZERO = regex.compile(rf"{_RAGFLOW}|##\d+", regex.IGNORECASE)
_RANGE = regex.compile(r"(\d+)(?:\ ?[–-]\ ?(\d+))?")
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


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
    return {folded(x) for mark in found for x in mark.captures("label")}


def counts_from_zero(label: str) -> bool:
    """Tell whether a mark is RAGFlow's, or cites a passage 0."""
    return bool(_FROM_ZERO.fullmatch(label)) or 0 in numbers(label)


def numbers(label: str) -> set[int]:
    return {
        number
        for listed in _NUMBERED.findall(label)
        for first, last in _RANGE.findall(listed)
        for number in range(int(first), int(last or first) + 1)
    }
