"""One row: what was asked, answered and retrieved, with the judge's findings marked in it."""

import html
from collections.abc import Sequence

import streamlit as st
from markdown_it import MarkdownIt
from streamlit.delta_generator import DeltaGenerator

from pages._shared import chat, layout, text
from ragjudge_core.features.reader import highlights
from ragjudge_core.features.reader.conversations import Around
from ragjudge_core.features.reader.highlights import Mark, pieces
from ragjudge_core.metrics.verdicts import in_context, passages_of, text_of
from ragjudge_core.records import Metric, Passage, Row, Run, Sample, Score, Verdict
from ragjudge_core.results import wording
from ragjudge_core.results.causes import CONDUCT, Finding

KEY = {
    "contradicted": "what is contradicted",
    "unsupported": "what is unsupported",
    "evidence": "the evidence",
}
BLOCKS = ["blockquote", "fence", "heading", "hr", "list", "table"]
MARKDOWN = MarkdownIt("zero").enable([*BLOCKS, "backticks", "emphasis", "newline"])


def show(
    run: Run, row: Row, around: Around, focus: Metric | None, columns: Sequence[DeltaGenerator]
) -> None:
    """Draw a row, with the marks of the metric in focus, or else of the first that has any."""
    sample, cause = row.sample, row.verdict and row.verdict.judged

    def place(metric: Metric) -> tuple[bool, ...]:
        score = row.scores.get(metric.name)
        is_idle = not score or score.status == "not_applicable"
        return (
            metric != focus,
            CONDUCT.get(metric.role) != cause,
            is_idle,
            metric.is_about_retrieval,
        )

    metrics = sorted(run.metrics, key=place)
    underlined = {name for name, score in row.scores.items() if score.verdicts}
    titles = {each.name: each.title for each in metrics if each.name in underlined}
    left, right = columns
    with left:
        body, key = st.container(), f"marks-{focus and focus.name}-{'-'.join(titles)}"
        source = st.session_state.get(key) or next(iter(titles), None)
        found = highlights.of(row.scores[source].verdicts) if source else []
        with layout.row():
            if len(titles) > 1:
                st.selectbox(
                    "Underlining",
                    titles,
                    format_func=lambda name: f"Underlining for {titles[name]}",
                    label_visibility="collapsed",
                    key=key,
                    width=260,
                )
            used = {kind for _, kind in found}
            if legend := ", ".join(_mark(KEY[kind], kind) for kind in KEY if kind in used):
                st.html(f'<div class="marked legend">The underlining shows {legend}.</div>')
    with body:
        if row.output and row.output.status == "failed":
            st.warning(f"The system failed on this row. {text.plain(row.output.reason)}")
            if row.output.reply:
                text.verbatim(row.output.reply[:5000])
        for fact in [] if cause in CONDUCT.values() else Finding(run.checks, row).wrong_facts[:1]:
            _wrong_fact(sample, fact)
        texts(sample, found, around, objected=cause == "objected")
        if row.output and row.output.note:
            st.info(text.plain(row.output.note))
        if row.output and row.output.seconds is not None:
            tokens = row.output.input_tokens + row.output.output_tokens
            took = f"The system took {row.output.seconds:.2f} s"
            text.facts(took, f"{tokens:,} tokens" if tokens else "")
    with right:
        for metric in metrics:
            with st.container(border=True, gap="xsmall"):
                verdict(metric, sample, row.scores.get(metric.name))


def _wrong_fact(sample: Sample, fact: Verdict) -> None:
    """Set the sentence that spoils the answer beside what the passages say."""
    said, source = st.container(key="wrong-fact").columns(2, border=True, gap="xsmall")
    with said.container(gap="xxsmall"):
        st.markdown("**The answer says**")
        _marked_whole(in_context(sample, fact.span), fact.label)
        text.facts(fact.note)
    with source.container(gap="xxsmall"):
        passages = " and ".join(sorted({str(span.passage + 1) for span in fact.evidence}))
        if fact.label == "contradicted" and passages:
            st.markdown(f"**Passage {passages} says**")
        else:
            st.markdown("**No passage says this.**" + (" The closest is:" if passages else ""))
        if passages:
            quoted = " ".join(in_context(sample, span) for span in fact.evidence)
            _marked_whole(quoted, "evidence")


def texts(
    sample: Sample, found: list[Mark], around: Around | None = None, *, objected: bool = False
) -> None:
    before, after = around or Around.of(sample)
    chat.before(before)
    with st.container(gap="xsmall", key="open-turn" if before or after else None):
        _field("Question", sample.query, found, "query")
        chat.calls(sample.tool_calls or [])
        _field("Answer", sample.answer, found, "answer")
    chat.after(after, objected=objected)
    _field("Reference answer", sample.reference, found, "reference")
    if sample.expected_tool_calls:
        whole = " of the whole conversation" * sample.expects_of_all_turns
        st.markdown(f"**Expected calls{whole}**")
        chat.calls(sample.expected_tool_calls)
    _origin(sample)
    if sample.should_decline:
        st.caption("The right answer here is to decline, or to ask back.")
    if sample.contexts == []:
        st.markdown("**Passages** (nothing was retrieved)")
    _passages("Passage", sample.contexts or [], found, "contexts")
    if cited := passages_of(sample, "citations"):
        in_focus = any(span.field == "citations" for span, _ in found)
        with st.expander(wording.counted(len(cited), "cited passage"), in_focus):
            _passages("Cited passage", cited, found, "citations")
    if sample.reference_contexts:
        with st.expander(wording.counted(len(sample.reference_contexts), "reference passage")):
            _passages("Reference passage", sample.reference_contexts, [], "reference_contexts")
    if sample.extra:
        with st.expander("Other columns"):
            st.text("\n".join(f"{name}: {value}" for name, value in sample.extra.items()))


def _field(title: str, value: str | None, found: list[Mark], field: str) -> None:
    if value is not None:
        with st.container(gap="xxsmall", key=f"field-{field}"):
            st.markdown(f"**{title}**" + ("" if value.strip() else " (empty)"))
            marked(value, found, field)


def _origin(sample: Sample) -> None:
    """Say when the question was asked and what was thought of the answer, as the log has it."""
    facts = [
        f"id {sample.id}" if sample.id else "",
        sample.category or "",
        text.when(sample.time) if sample.time else "",
        f"conversation {sample.conversation}" if sample.conversation and sample.time else "",
        f"feedback: {sample.feedback}" if sample.feedback else "",
        f"retrieved ids: {', '.join(sample.context_ids)}" if sample.context_ids else "",
        f"reference ids: {', '.join(ids)}" if (ids := sample.reference_context_ids) else "",
    ]
    if any(facts) or sample.link:
        with layout.row():
            text.facts(*facts)
            if sample.link:
                st.link_button("Open the trace", sample.link, type="tertiary")


def _passages(title: str, passages: list[Passage], found: list[Mark], field: str) -> None:
    for index, passage in enumerate(passages):
        with st.container(gap="xxsmall"):
            st.markdown(f"**{title} {index + 1}** &nbsp; {text.plain(passage.name or '')}")
            marked(passage.text, found, field, index)


def verdict(metric: Metric, sample: Sample, score: Score | None) -> None:
    outcome = wording.outcome(score)
    if score and score.level is not None and metric.bounds != (0, 1):
        outcome += f" · {wording.own_scale(metric, score.level)}"
    st.markdown(f"**{text.plain(metric.title)}: {text.plain(outcome)}**")
    if score is None:
        return
    st.text(score.rationale)
    if score.verdicts:
        with st.expander("Each verdict", type="compact"):
            for each in score.verdicts:
                label = each.label.replace("_", " ").capitalize()
                value = "" if each.value in (None, 0, 1) else f" ({each.value:.2f})"
                lines = [f"{label}{value}: {text_of(sample, each.span)}"]
                lines += [f"Evidence: {text_of(sample, span)}" for span in each.evidence]
                st.text("\n".join([*lines, each.note]).strip())
    if score.prompt is not None:
        with st.expander("Prompt and raw reply", type="compact"):
            text.facts(f"Judge: {score.judge}", f"Method: {score.method}", score.settings)
            text.verbatim(score.prompt)
            text.verbatim(score.reply or "(no reply)")


def marked(text: str, marks: list[Mark], field: str, passage: int = 0) -> None:
    if field == "answer" and (laid_out := answer_html(text, marks)):
        st.html(f'<div class="marked answer">{laid_out}</div>')
    else:
        st.html(f'<div class="marked">{_marked_html(text, 0, marks, field, passage)}</div>')


def _marked_whole(text: str, kind: str) -> None:
    st.html(f'<div class="marked">{_mark(text, kind)}</div>')


def answer_html(answer: str, marks: list[Mark]) -> str | None:
    """Lay out an answer's lists and tables, unless that would hide any of its words.

    Its HTML, links and images are never parsed, so they stay text.
    """
    parts, done, hidden = [], 0, ""
    for block in MARKDOWN.parse(answer):
        for token in block.children or [block]:
            if token.type in ("text", "code_inline", "fence"):
                if (start := answer.find(token.content, done)) < 0:
                    return None
                hidden += answer[done:start].replace(token.info, "", 1)
                done = start + len(token.content)
                shown = _marked_html(token.content, start, marks, "answer")
                tag = {"code_inline": "code", "fence": "pre"}.get(token.type)
                parts.append(f"<{tag}>{shown}</{tag}>" if tag else shown)
            elif token.tag in ("em", "strong") and token.markup != "**":
                parts.append(token.markup)  # More often a product or a name in code.
            elif token.type.endswith("break"):
                parts.append("<br>")
            elif token.tag and not token.hidden:
                number = f' value="{int(token.info)}"' if token.info.isdecimal() else ""
                tag = "h6" if token.type.startswith("heading") else token.tag
                parts.append(f"</{tag}>" if token.nesting < 0 else f"<{tag}{number}>")
    return None if any(map(str.isalpha, hidden + answer[done:])) else "".join(parts)


def _marked_html(text: str, start: int, marks: list[Mark], field: str, passage: int = 0) -> str:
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
