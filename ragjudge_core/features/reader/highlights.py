"""Which stretches of a sample's text the judge found fault with, or leaned on."""

from collections.abc import Iterable

from ragjudge_core.records import Span, Verdict

Mark = tuple[Span, str]
Piece = tuple[str, str]  # Some text, and its kind of mark or "".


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


def pieces(text: str, marks: list[Mark], field: str, passage: int = 0) -> list[Piece]:
    here = [(s.start, s.end, kind) for s, kind in marks if (s.field, s.passage) == (field, passage)]
    parts, done = [], 0
    for start, end, kind in sorted(here):
        if end > done:
            start = max(start, done)
            parts += [(text[done:start], ""), (text[start:end], kind)]
            done = end
    return [piece for piece in (*parts, (text[done:], "")) if piece[0]]
