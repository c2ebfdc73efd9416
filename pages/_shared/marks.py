"""Text with the judge's findings marked in it."""

import html
from functools import cache
from typing import TYPE_CHECKING

import streamlit as st

from ragjudge_core.results.highlights import Mark, of, pieces

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

__all__ = ["Mark", "legend", "of", "show", "show_whole"]


def show(text: str, marks: list[Mark], field: str, passage: int = 0) -> None:
    if field == "answer" and (laid_out := answer_html(text, marks)):
        st.html(f'<div class="marked answer">{laid_out}</div>')
    else:
        st.html(f'<div class="marked">{_marked(text, 0, marks, field, passage)}</div>')


def show_whole(text: str, kind: str) -> None:
    st.html(f'<div class="marked">{_mark(text, kind)}</div>')


def legend(marks: list[Mark]) -> None:
    kinds = sorted({kind for _, kind in marks}, reverse=True)
    st.html(f'<div class="marked legend">{"   ".join(_mark(kind, kind) for kind in kinds)}</div>')


def answer_html(answer: str, marks: list[Mark]) -> str | None:
    """Lay out an answer's lists and tables, unless that would hide any of its words.

    Its HTML, links and images are never parsed, so they stay text.
    """
    parts, done, hidden = [], 0, ""
    for block in _parser().parse(answer):
        for token in block.children or [block]:
            if token.type in ("text", "code_inline", "fence"):
                if (start := answer.find(token.content, done)) < 0:
                    return None
                hidden += answer[done:start].replace(token.info, "", 1)
                done = start + len(token.content)
                shown = _marked(token.content, start, marks, "answer")
                tag = {"code_inline": "code", "fence": "pre"}.get(token.type)
                parts.append(f"<{tag}>{shown}</{tag}>" if tag else shown)
            elif token.tag in ("em", "strong") and token.markup != "**":
                parts.append(token.markup)  # These are more often a product or a name in code.
            elif token.type.endswith("break"):
                parts.append("<br>")
            elif token.tag and not token.hidden:
                number = f' value="{int(token.info)}"' if token.info.isdecimal() else ""
                tag = "h6" if token.type.startswith("heading") else token.tag
                parts.append(f"</{tag}>" if token.nesting < 0 else f"<{tag}{number}>")
    return None if any(map(str.isalpha, hidden + answer[done:])) else "".join(parts)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    blocks = ["blockquote", "fence", "heading", "hr", "list", "table"]
    return MarkdownIt("zero").enable([*blocks, "backticks", "emphasis", "newline"])


def _marked(text: str, start: int, marks: list[Mark], field: str, passage: int = 0) -> str:
    """Mark a piece of a field that begins at `start`."""
    within = [
        (span.replace(start=max(span.start - start, 0), end=span.end - start), kind)
        for span, kind in marks
        if span.end > start and span.start < start + len(text)
    ]
    parts = pieces(text, within, field, passage)
    return "".join(_mark(part, kind) if kind else html.escape(part) for part, kind in parts)


def _mark(text: str, kind: str) -> str:
    return f'<mark class="{kind}" title="{kind}">{html.escape(text)}</mark>'
