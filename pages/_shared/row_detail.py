"""One row: what was asked, answered and retrieved, and what each metric made of it."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import layout, marks, text
from ragjudge_core.metrics.verdicts import in_context, passages_of, text_of
from ragjudge_core.records import Metric, Passage, Row, Sample, Score, Turn, Verdict
from ragjudge_core.results import wording
from ragjudge_core.results.causes import Finding, is_about_retrieval


def show(
    row: Row, metrics: list[Metric], focus: Metric | None, columns: Sequence[DeltaGenerator]
) -> None:
    """Draw a row, with the marks of the metric in focus, or else of the first that has any."""
    sample = row.sample
    metrics = sorted(metrics, key=lambda metric: (metric != focus, is_about_retrieval(metric)))
    marked = {x.name: x.title for x in metrics if (its := row.scores.get(x.name)) and its.verdicts}
    left, right = columns
    with left:
        body, key = st.container(), f"marks-{focus and focus.name}-{'-'.join(marked)}"
        source = st.session_state.get(key) or next(iter(marked), None)
        found = marks.of(row.scores[source].verdicts) if source else []
        with layout.row():
            if len(marked) > 1:
                st.selectbox(
                    "Underlining",
                    marked,
                    format_func=lambda name: f"Underlining for {marked[name]}",
                    label_visibility="collapsed",
                    key=key,
                    width=260,
                )
            marks.legend(found)
    with body:
        if row.output and row.output.status == "failed":
            st.warning(f"The system failed on this row. {text.plain(row.output.reason)}")
            if row.output.reply:
                st.code(row.output.reply[:5000], language=None, wrap_lines=True)
        for fact in Finding(metrics, row).wrong_facts[:1]:
            _wrong_fact(sample, fact)
        texts(sample, found)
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
        marks.show_whole(in_context(sample, fact.span), fact.label)
        text.facts(fact.note)
    with source.container(gap="xxsmall"):
        passages = " and ".join(sorted({str(span.passage + 1) for span in fact.evidence}))
        if fact.label == "contradicted" and passages:
            st.markdown(f"**Passage {passages} says**")
        else:
            st.markdown("**No passage says this.**" + (" The closest is:" if passages else ""))
        if passages:
            quoted = " ".join(in_context(sample, span) for span in fact.evidence)
            marks.show_whole(quoted, "evidence")


def texts(sample: Sample, found: list[marks.Mark]) -> None:
    if sample.history:
        _earlier_turns(sample.history)
    for title, field, value in (
        ("Question", "query", sample.query),
        ("Answer", "answer", sample.answer),
        ("Reference answer", "reference", sample.reference),
    ):
        if value is not None:
            with st.container(gap="xxsmall", key=f"field-{field}"):
                st.markdown(f"**{title}**" + ("" if value.strip() else " (empty)"))
                marks.show(value, found, field)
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


def _earlier_turns(turns: list[Turn]) -> None:
    """Show what was asked just before, with the whole conversation a click away."""
    before = wording.counted(len(turns), "earlier turn")
    with st.expander(f"{before}. Asked just before: {text.plain(turns[-1].query[:150])}"):
        st.text("\n\n".join(f"User: {x.query}\nAssistant: {x.answer or ''}" for x in turns))


def _passages(title: str, passages: list[Passage], found: list[marks.Mark], field: str) -> None:
    for index, passage in enumerate(passages):
        with st.container(gap="xxsmall"):
            st.markdown(f"**{title} {index + 1}** &nbsp; {text.plain(passage.name or '')}")
            marks.show(passage.text, found, field, index)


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
                lines += [f"Evidence: {text_of(sample, s)}" for s in each.evidence]
                st.text("\n".join([*lines, each.note]).strip())
    if score.prompt is not None:
        with st.expander("Prompt and raw reply", type="compact"):
            text.facts(f"Judge: {score.judge}", f"Method: {score.method}", score.settings)
            st.code(score.prompt, language=None, wrap_lines=True)
            st.code(score.reply or "(no reply)", language=None, wrap_lines=True)
