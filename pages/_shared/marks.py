"""Text with the judge's findings marked in it."""

import html
from collections.abc import Iterable

import streamlit as st

from ragjudge_core.records import Span, Verdict

Mark = tuple[Span, str]


def of(verdicts: Iterable[Verdict]) -> list[Mark]:
    marks = []
    for verdict in verdicts:
        if verdict.label in ("unsupported", "contradicted"):
            marks.append((verdict.span, str(verdict.label)))
        elif verdict.label == "relevant":
            marks.append((verdict.span, "evidence"))
        if verdict.label != "unsupported":
            marks += [(span, "evidence") for span in verdict.evidence]
    return marks


def show(text: str, marks: list[Mark], field: str, passage: int = 0) -> None:
    here = [(s.start, s.end, kind) for s, kind in marks if (s.field, s.passage) == (field, passage)]
    parts, done = [], 0
    for start, end, kind in sorted(here):
        if end > done:
            start = max(start, done)
            parts += [html.escape(text[done:start]), _mark(text[start:end], kind)]
            done = end
    st.html(f'<div class="marked">{"".join(parts)}{html.escape(text[done:])}</div>')


def legend(marks: list[Mark]) -> None:
    kinds = sorted({kind for _, kind in marks}, reverse=True)
    st.html(f'<div class="marked legend">{"   ".join(_mark(kind, kind) for kind in kinds)}</div>')


def _mark(text: str, kind: str) -> str:
    return f'<mark class="{kind}" title="{kind}">{html.escape(text)}</mark>'
