from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import choices, conflicts, forms, layout, links, sign_in, text
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.metrics import rules
from ragjudge_core.records import Metric, title_of
from ragjudge_core.results import wording

JUDGES = {"code": "plain code, with no judge", "embedded": "the embedded judge", "llm": "an LLM"}
NAME_KEYS = {"For Bedrock's console": "metricName", "For Bedrock's API": "name"}
workspace = sign_in.workspace()


def describe(metric: Metric) -> None:
    reads = [*map(title_of, metric.needs), *(f"{title_of(f)} (if there)" for f in metric.optional)]
    computed = rules.describe(metric.rule) if metric.rule else metric.computation
    lines = {
        "Reads": ", ".join(reads),
        "Computed": computed or "An LLM follows the instructions below.",
        "Direction": wording.direction(metric),
        "Scored by": " or ".join(JUDGES[kind] for kind in workspace.metrics.judges_of(metric)),
        "Name in commands": ", ".join([metric.name, *metric.aliases]),
    }
    if metric.scale == "categorical":
        lines["Passing labels"] = ", ".join(metric.passing_labels) or "none, so no row fails"
    if not metric.built_in:
        lines["Version"] = version_of(metric)
    st.markdown("\n".join(f"- **{key}:** {text.plain(line)}" for key, line in lines.items()))
    with st.container(horizontal=True):
        buttons(metric)
    if metric.instructions:
        text.verbatim(metric.instructions.strip())
    if metric.levels:
        levels = [(level.label, level.value, level.definition or None) for level in metric.levels]
        frame = pd.DataFrame(levels, columns=["Label", "Number", "When the judge chooses it"])
        st.dataframe(frame.dropna(axis="columns", how="all"), hide_index=True, placeholder="")
    if not metric.built_in:
        earlier_versions(metric)


def version_of(metric: Metric) -> str:
    return f"{metric.version}, by {metric.creator}".removesuffix(", by ")


def earlier_versions(latest: Metric) -> None:
    earlier = {str(old.version): old for old in workspace.metrics.versions(latest.name)[1:]}
    if not earlier:
        return
    titles = {number: f"Version {version_of(old)}" for number, old in earlier.items()}
    key = f"version-{latest.name}"
    chosen = choices.one(
        "Earlier versions", titles, key, placeholder="Choose one to see", width=320
    )
    if old := earlier.get(chosen or ""):
        columns = (f"in version {old.version}", "now")
        conflicts.differences(columns, *map(conflicts.metric_fields, (old, latest)))
        forms.once(
            f"Restore version {old.version}",
            partial(workspace.metrics.restore, old, latest),
            f"Version {old.version} is restored, as the latest version.",
            key=f"restore-{latest.name}-{latest.version}",
        )


def buttons(metric: Metric) -> None:
    name = metric.name
    if forms.button("Use in a run", key=f"use-{name}"):
        links.go("new_run", metric=name)
    if not metric.built_in and forms.button("Edit", key=f"edit-{name}"):
        links.go("studio", edit=name)
    if workspace.metrics.can_copy(metric) and forms.button("Duplicate", key=f"copy-{name}"):
        links.open_in_studio(workspace.metrics.copy(metric))
    if metric.method == "rubric":
        with st.popover("Export JSON"):
            for warning in metric_files.export_warnings(metric):
                st.warning(text.plain(warning))
            for label, key in NAME_KEYS.items():
                data = partial(metric_files.to_json, metric, key)
                layout.download(label, data, f"{name}.json", key=f"{key}-{name}")
    if not metric.built_in:
        forms.delete("metric", name, metric.title, workspace.metrics.delete)


with layout.heading("Metrics"):
    if forms.button("Build a metric", type="primary", icon=":material/add:"):
        links.go("studio")
st.markdown("Open a metric to see how it works, or build one for something of your own.")

matching = layout.matching(workspace.metrics.all())
for group, grouped in workspace.metrics.grouped().items():
    if not (metrics := [metric for metric in grouped if metric in matching]):
        continue
    st.header(group, anchor=False)
    with st.container(gap="xsmall"):
        for metric in metrics:
            card = st.expander(
                f"**{text.plain(metric.title)}** &nbsp; {text.plain(metric.description)}",
                expanded=metric.name == st.query_params.get("open"),
                key=f"card-{metric.name}",
                on_change="rerun",
            )
            if card.open:
                with card:
                    describe(metric)
