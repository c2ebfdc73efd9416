"""Samples and their problems in tables, and the fields that say what a right answer is."""

import pandas as pd
import streamlit as st

from pages._shared import text
from pages._shared.forms import Form
from ragjudge_core.features.regressions.editing import with_typed
from ragjudge_core.records import Sample
from ragjudge_core.records.datasets import ToolCall

MAX_PASSAGES = 10
DECLINING = {None: "Not said", False: "Answer", True: "Decline, or ask back"}


def table(samples: list[Sample]) -> None:
    """Draw samples with a column for each passage, which shows how a cell was split."""
    frame = pd.DataFrame([_cells(sample) for sample in samples]).dropna(axis="columns", how="all")
    narrow = {"Row", "Earlier turns", "Passages", "Reference passages", "Should decline"}
    narrow |= {"Category", "Model", "Time", "Conversation", "Feedback", "Passage ids"}
    widths = {str(name): st.column_config.Column(width=230) for name in frame if name not in narrow}
    height = min(len(samples), 7) * 35 + 38
    st.dataframe(frame, hide_index=True, placeholder="", column_config=widths, height=height)


def expectation(form: Form, sample: Sample) -> Sample:
    """Ask for the sample's reference answer, and whether it should be declined."""
    reference = st.text_area(
        "Reference answer",
        sample.reference or "",
        placeholder="What a right answer would say. Without one, correctness cannot be judged.",
        **form.kept(f"reference-{sample.row}"),
    )
    titles = list(DECLINING.values())
    first = titles.index(DECLINING[sample.should_decline])
    options = form.kept(f"should-{sample.row}")
    should = st.radio("The system should", titles, first, horizontal=True, **options)
    sample = sample.replace(should_decline=list(DECLINING)[titles.index(should)])
    return with_typed(sample, reference=reference)


def _cells(sample: Sample) -> dict[str, object]:
    passages = [passage.text for passage in sample.contexts or []]
    return {
        "Row": sample.row,
        "Earlier turns": len(sample.history) or None,
        "Question": sample.query,
        "Answer": sample.answer,
        "Passages": None if sample.contexts is None else len(passages),
        **{
            f"Passage {n + 1}": passages[n] if n < len(passages) else None
            for n in range(MAX_PASSAGES)
        },
        "Tool calls": _names(sample.tool_calls),
        "Expected tool calls": _names(sample.expected_tool_calls),
        "Reference": sample.reference,
        "Reference passages": sample.reference_contexts and len(sample.reference_contexts),
        "Should decline": {True: "yes", False: "no", None: None}[sample.should_decline],
        "Time": sample.time and text.when(sample.time),
        "Conversation": sample.conversation,
        "Feedback": sample.feedback,
        "Passage ids": (sample.context_ids and ", ".join(sample.context_ids)) or None,
        "Category": sample.category,
        "Model": sample.model,
        **{f"{name} (kept)": cell[:200] for name, cell in sample.extra.items()},
    }


def _names(calls: list[ToolCall] | None) -> str | None:
    return None if calls is None else ", ".join(call.name for call in calls)
