import streamlit as st

from pages._shared import forms, layout, links, run_controls, run_view, sign_in, text, traffic
from ragjudge_core.features import demo
from ragjudge_core.features.demo import Demo
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.store import FIRST
from ragjudge_core.features.reader import Reader
from ragjudge_core.features.regressions.checks import Checks, tally
from ragjudge_core.features.regressions.editing import is_regression_set
from ragjudge_core.records import FIRST_PROJECT, Run
from ragjudge_core.results import wording

SHOWN = 3
UNREAD = {"problem": "any", "people": "unread"}
RECENT = 20
workspace = sign_in.workspace()


def welcome() -> None:
    layout.heading("How good are your application's answers?")
    st.markdown(
        "ragjudge scores the answers of a RAG or LLM application, and gives the reason for each "
        "score. It tells you what changed since last week, and which help pages to write."
    )
    sample, own = st.columns(2)
    with sample.container(border=True, height="stretch"):
        offer_sample()
    with own.container(border=True, height="stretch"):
        st.header("Use your own data", anchor=False)
        st.markdown(
            "Drop in your application's logs, an export of traces or a spreadsheet, as it is. "
            "Then tick the metrics, see the cost, and start."
        )
        with layout.row():
            if forms.button("Upload a file", icon=":material/upload:"):
                links.go("datasets")
            links.to("project", "Or connect a source")
        st.caption(run_controls.EMBEDDED_NOTE)


def offer_sample() -> None:
    st.header("See it work", anchor=False)
    st.markdown(
        "Score eight weeks of a support bot's logs, and find out what went wrong in the last. "
        "No API key is needed."
    )
    with layout.row():
        forms.once("Evaluate the sample", Demo(workspace).weeks, open_sample, type="primary")
        other_samples()
    st.caption(
        "The sample is model-written, about an invented product. The first run downloads about "
        "400 MB of models."
    )


def open_sample(_runs: list[Run]) -> None:
    links.go("home", project=demo.PROJECT.id)


def other_samples() -> None:
    forms.once(
        "Compare two versions",
        Demo(workspace).both_versions,
        links.compare,
        help="Two versions of the bot answer the same 40 test questions.",
    )
    forms.once(
        "Judge an agent",
        Demo(workspace).agent,
        links.open_run,
        help="Seven conversations in which the bot calls tools.",
    )


def show_traffic() -> None:
    with layout.heading(title):
        if project.id == demo.PROJECT.id:
            other_samples()
            if forms.button("Use your own data", type="primary"):
                links.go("datasets", project=FIRST_PROJECT)
    traffic.show(workspace)


def show_latest(runs: list[Run]) -> None:
    with layout.heading(title):
        links.to("project", "Connect a source, to follow each day")
        if forms.button("Upload a file", icon=":material/upload:", type="primary"):
            links.go("datasets")
    traffic.troubles(workspace)
    for run in run_controls.unfinished(runs)[:SHOWN]:
        with st.container(border=True, gap="xsmall"):
            run_controls.status(workspace, run)
    if not (completed := [run for run in runs if run.status == "completed"]):
        links.to("runs", "No run has completed yet. See the runs")
        return
    latest_result(completed[0])
    changed, waiting = st.columns(2)
    with changed.container(border=True, height="stretch", gap="xsmall"):
        st.header("What changed", anchor=False)
        if not run_view.since_previous(workspace, completed[0]):
            st.markdown("There is no earlier run to compare with yet.")
    with waiting.container(border=True, height="stretch", gap="xsmall"):
        st.header("Waiting to be read", anchor=False)
        waiting_rows(completed[:SHOWN])


def latest_result(run: Run) -> None:
    with st.container(border=True, gap="xsmall"):
        with layout.row():
            links.to("results", f"**Latest result: {text.plain(run.name)}**", run=run.id)
            text.facts(text.when(run.created), run.description)
        st.markdown(text.plain(workspace.results.diagnosis(run).headline))
        with st.container(horizontal=True):
            for summary in workspace.results.summaries(run):
                st.metric(text.plain(summary.metric.title), text.plain(wording.headline(summary)))


def waiting_rows(runs: list[Run]) -> None:
    lines = 0
    for run in runs:
        if unread := Reader(workspace).unread(run):
            label = f"{text.plain(run.name)}: {wording.counted(unread, 'row')} with a problem"
            links.to("rows", label, run=run.id, **UNREAD)
            lines += 1
    if not lines:
        st.markdown("No row with a problem is waiting in the latest runs.")
    for cases in [each for each in workspace.datasets.all() if is_regression_set(each)][:SHOWN]:
        counts = tally(Checks(workspace).standings(cases)).items()
        standing = ", ".join(f"{count:,} {title.lower()}" for title, count in counts)
        links.to("dataset", f"{text.plain(cases.name)}: {standing}", id=cases.series)


project = Projects(workspace).current()
title = "Where things stand" if project.name == FIRST.name else text.plain(project.name)
if Projects(workspace).has_traffic():
    show_traffic()
elif project.id != demo.PROJECT.id and (runs := workspace.runs.newest(RECENT)):
    show_latest(runs)
else:
    welcome()
