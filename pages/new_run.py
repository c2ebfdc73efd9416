import streamlit as st

from pages._shared import links, run_controls, sign_in, text
from ragjudge_core.records import Check, Judge
from ragjudge_core.reports import wording
from ragjudge_core.workspace.datasets import what_it_lacks
from ragjudge_core.workspace.runs import DEFAULT_METRICS, check, data_obstacle, judge_obstacle

workspace = sign_in.workspace()
st.title("New run", anchor=False)

datasets = {dataset.id: dataset for dataset in workspace.datasets.all()}
if not datasets:
    st.info("A run needs a dataset, and there is none yet.")
    links.to("datasets", "Upload a dataset")
    st.stop()


def judge_title(judge: Judge) -> str:
    if judge.connection:
        return f"{judge.connection.name} ({judge.connection.model})"
    return "Embedded judge (no key needed)"


left, right = st.columns(2)
linked = st.query_params.get("dataset", "")
dataset = datasets[
    left.selectbox(
        "Dataset",
        datasets,
        index=list(datasets).index(linked) if linked in datasets else 0,
        format_func=lambda key: (
            f"{datasets[key].name} ({wording.counted(datasets[key].size, 'row')}, "
            f"{text.when(datasets[key].created)})"
        ),
    )
]
if advice := what_it_lacks(dataset.supplied):
    left.caption(advice)
judge = right.selectbox("Judge", workspace.connections.judges(), format_func=judge_title)
if judge.kind == "embedded":
    with right:
        st.caption(run_controls.EMBEDDED_NOTE)
        links.to("connections", "Connect an LLM")

st.subheader("Metrics", anchor=False)
ticked = st.query_params.get_all("metric") or DEFAULT_METRICS
checks: list[Check] = []
metrics = workspace.metrics.all()
for first in range(0, len(metrics), 3):
    for column, metric in zip(st.columns(3), metrics[first:], strict=False):
        each = check(metric, judge)
        obstacle = data_obstacle(each, dataset) or judge_obstacle(each)
        with column.container(gap=None):
            if st.checkbox(
                text.plain(metric.title),
                value=metric.name in ticked and not obstacle,
                disabled=bool(obstacle),
                key=f"metric-{metric.name}-{bool(obstacle)}",
            ):
                checks.append(each)
            st.caption(text.plain(obstacle or metric.description))

st.subheader("Details", anchor=False)
left, middle, right = st.columns(3)
name = left.text_input("Name", dataset.name)
description = middle.text_input("Description", placeholder="What changed since the last run?")
tags = right.text_input("Tags", placeholder="Separated by commas")

if st.button("Start run", type="primary"):
    run = workspace.runs.start(name, dataset, checks, description=description, tags=tags.split(","))
    links.go("results", run=run.id)
st.caption("The run goes on in the background, even if you close this tab.")
