from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import dialogs, links, sign_in, text
from ragjudge_core.records import FIELD_TITLES, Metric
from ragjudge_core.reports import wording

JUDGES = {"code": "no judge needed", "embedded": "the embedded judge", "llm": "an LLM judge"}
workspace = sign_in.workspace()


def card(metric: Metric) -> None:
    with st.expander(f"**{text.plain(metric.title)}** &nbsp; {text.plain(metric.description)}"):
        reads = [FIELD_TITLES.get(field, field) for field in metric.needs]
        reads += [f"{FIELD_TITLES[field]} (if there)" for field in metric.optional]
        lines = {
            "Reads": ", ".join(reads),
            "Computed": metric.computation or "An LLM judge follows the instructions below.",
            "Direction": wording.direction(metric),
            "Scored by": " or ".join(JUDGES[kind] for kind in workspace.metrics.judges_of(metric)),
            "Name in commands": ", ".join([metric.name, *metric.aliases]),
        }
        st.markdown("\n".join(f"- **{key}:** {text.plain(line)}" for key, line in lines.items()))
        if metric.instructions:
            st.code(metric.instructions.strip(), language=None, wrap_lines=True)
        if metric.levels:
            levels = [(level.value, level.label, level.definition) for level in metric.levels]
            frame = pd.DataFrame(levels, columns=["Number", "Label", "Definition"])
            st.dataframe(frame.dropna(axis="columns", how="all"), hide_index=True, placeholder="")
        if not metric.built_in:
            actions(metric)


def actions(metric: Metric) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Use in a run", key=f"use-{metric.name}"):
            links.go("new_run", metric=metric.name)
        if st.button("Edit", key=f"edit-{metric.name}"):
            links.go("studio", edit=metric.name)
        if st.button("Delete", key=f"delete-{metric.name}"):
            dialogs.confirm(
                "Delete this metric?",
                f"“{metric.title}” will be gone. Runs that used it keep their scores.",
                "Delete metric",
                partial(workspace.metrics.delete, metric.name),
            )
        st.caption(f"Version {metric.version}")


with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Metrics", anchor=False)
    if st.button("Build a metric", type="primary", icon=":material/add:"):
        links.go("studio")

metrics = workspace.metrics.all()
st.subheader("Your metrics", anchor=False)
if not (own := [metric for metric in metrics if not metric.built_in]):
    st.caption("None yet. Build one to check something of your own, such as your brand's voice.")
for metric in own:
    card(metric)
st.subheader("Built in", anchor=False)
for metric in metrics:
    if metric.built_in:
        card(metric)
