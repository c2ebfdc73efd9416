from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import cards, charts, links, row_detail, row_table, run_controls, sign_in, text
from ragjudge_core.records import Metric
from ragjudge_core.reports import wording
from ragjudge_core.reports.exports import FORMATS

MOST_CHARTED = 25
workspace = sign_in.workspace()

if "run" not in st.query_params:
    if not (newest := workspace.runs.newest(1)):
        st.title("Results", anchor=False)
        st.info("There are no results yet.")
        links.to("home", "Evaluate the sample, or your own data")
        st.stop()
    st.query_params["run"] = newest[0].id
run = workspace.runs.get(st.query_params["run"])


def with_pass_mark(metric: Metric) -> Metric:
    if metric.scale != "numeric":
        return metric
    key = f"pass-mark-{run.id}-{metric.name}"
    mark = st.slider(text.plain(metric.title), 0.0, 1.0, float(metric.threshold), 0.05, key=key)
    return metric.replace(threshold=mark)


with st.container(horizontal=True, vertical_alignment="center"):
    st.title(text.plain(run.name), anchor=False, width="content")
    run_controls.badge(run)
    st.space("stretch")
    with st.popover("Download", icon=":material/download:"):
        for extension in FORMATS:
            st.download_button(
                extension.upper(),
                partial(workspace.results.export, run, extension),
                f"ragjudge-{run.id}.{extension}",
                on_click="ignore",
                width="stretch",
            )
    with st.popover("Pass marks", disabled=all(c.metric.scale != "numeric" for c in run.checks)):
        metrics = [with_pass_mark(check.metric) for check in run.checks]
    run_controls.buttons(workspace, run)
run_controls.facts(workspace, run)
if run.description:
    st.text(run.description)


@st.fragment(run_every=1 if run.active else None)
def overview() -> None:
    now = run_controls.refreshed(workspace, run)
    run_controls.progress(now)
    summaries = [workspace.results.summary(now, metric) for metric in metrics]
    cards.show(workspace, now, summaries, with_charts=not run.active)


overview()
if any(check.judge.kind == "embedded" for check in run.checks):
    st.caption(run_controls.EMBEDDED_NOTE)
if run.active:
    st.button("Show the rows scored so far", icon=":material/refresh:")
if not run.done:
    st.stop()

categories = workspace.results.categories(run)
rows_tab, categories_tab = st.tabs(["Rows", "By category"], on_change="rerun")

with rows_tab:
    wanted = row_table.filters(metrics, categories)
    if row := row_table.show(workspace, run, metrics, wanted):
        with st.container(border=True, key="detail"):
            heading = st.container(horizontal=True, vertical_alignment="center")
            heading.subheader(f"Row {row.sample.row}", anchor=False, width="content")
            with heading:
                text.facts(row.sample.id or "", row.sample.category or "")
                number = str(row.position + 1)
                links.to("results", "Link to this row", ":material/link:", run=run.id, row=number)
            row_detail.show(row, metrics, wanted.metric)

if categories_tab.open:
    with categories_tab:
        if not categories:
            st.info("Add a category column to the dataset to see which topics score worst.")
            st.stop()
        for metric in metrics:
            groups = workspace.results.by_category(run, metric)
            st.subheader(text.plain(metric.title), anchor=False)
            table, chart = st.columns(2)
            cells = [
                (name, wording.headline(each), wording.likely_range(each), each.scored)
                for name, each in groups.items()
            ]
            columns = ["Category", "Result", "Likely range", "Rows scored"]
            table.dataframe(pd.DataFrame(cells, columns=columns), hide_index=True)
            with_means = [(name, each) for name, each in groups.items() if each.mean is not None]
            if with_means:
                with chart:
                    charts.means(f"categories-{metric.name}", dict(with_means[:MOST_CHARTED]))
