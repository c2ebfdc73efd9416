"""The unit that a text is read in, and its text without markup."""

from typing import Literal, NamedTuple

import regex

from ragjudge_core.metrics.reading.html import without_tags
from ragjudge_core.metrics.reading.marks import without_marks
from ragjudge_core.metrics.text import PADDING as PADDING

MAX_LEAD = 200  # Characters. Every item repeats its lead, so a huge one would cost too much.

_LINK = regex.compile(r"!?\[([^\[\]\n]{0,200})\]\((?:[^\s()]|\([^\s()]{0,80}\)){1,500}+\)")
_POWER = regex.compile(r"(?<=\d)<sup>(?=-?\d)")
_STYLE = regex.compile(
    r"""\*\*|__|~~|`|</?sup\b[^<>]{0,80}>|\\(?=[|*_$\[\]])
    | (?<![\w*])[*_](?=[\w$][^*_]{0,200}(?<=\S)[*_](?!\w))
    | (?<=(?<![\w*])[*_][\w$][^*_]{0,200})(?<=\S)[*_](?!\w)""",
    regex.VERBOSE,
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
