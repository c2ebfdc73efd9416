from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import choices, conflicts, forms, layout, links, sign_in, text
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.metrics import rules
from ragjudge_core.records import DEFAULT_METRICS, Metric, title_of
from ragjudge_core.results import wording

JUDGES = {"code": "plain code, with no judge", "embedded": "the embedded judge", "llm": "an LLM"}
USUAL = {*DEFAULT_METRICS, "context_coverage", "correctness", "objection", "tool_use"}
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
    name, metrics, may_edit = metric.name, workspace.metrics, sign_in.may("editor")
    if forms.button("Use in a run", key=f"use-{name}"):
        links.go("new_run", metric=name)
    is_own, can_copy = may_edit and not metric.built_in, may_edit and metrics.can_copy(metric)
    delete = partial(forms.ask_to_delete, "metric", name, metric.title, metrics.delete)
    rare: forms.Actions = {
        "Edit": is_own and partial(links.go, "studio", edit=name),
        "Duplicate": can_copy and (lambda: links.open_in_studio(metrics.copy(metric))),
        "Export JSON": metric.method == "rubric" and partial(export, metric),
        "Delete": is_own and delete,
    }
    forms.more(name, rare)


@forms.dialog("Export JSON")
def export(metric: Metric) -> None:
    for warning in metric_files.export_warnings(metric):
        st.warning(text.plain(warning))
    for label, key in NAME_KEYS.items():
        layout.download(label, partial(metric_files.to_json, metric, key), f"{metric.name}.json")


def listing(title: str, metrics: list[Metric]) -> None:
    if not metrics:
        return
    with st.container(gap="xsmall"):
        st.header(title, anchor=False)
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


with layout.heading("Metrics"):
    if forms.button("Build a metric", type="primary", icon=":material/add:"):
        links.go("studio")
st.markdown("Open a metric to see how it works, or build one for something of your own.")

every = workspace.metrics.all()
matching = layout.matching(every)
rare = [metric for metric in matching if metric.built_in and metric.name not in USUAL]
listing("Your metrics", [metric for metric in matching if not metric.built_in])
listing("The usual metrics", [x for x in matching if x.built_in and x not in rare])
is_wanted = matching != every or any(x.name == st.query_params.get("open") for x in rare)
if rare:
    with st.expander("More", is_wanted):
        for group in dict.fromkeys(metric.group for metric in rare):
            listing(group, [metric for metric in rare if metric.group == group])
