from math import ceil

import streamlit as st

from pages._shared import links, run_controls, sign_in, text
from ragjudge_core.reports import wording

PAGE = 10
workspace = sign_in.workspace()
count = workspace.runs.count()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Runs", anchor=False)
    if st.button("New run", type="primary", icon=":material/add:"):
        links.go("new_run")

if not count:
    st.info("No runs yet. Start one with New run, or evaluate the sample on the Home page.")

listing = st.container()
page = st.pagination(ceil(count / PAGE)) if count > PAGE else 1
for run in workspace.runs.newest(PAGE, (page - 1) * PAGE):
    with listing.container(border=True, gap="xsmall", key=f"run-{run.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            links.to("results", f"**{text.plain(run.name)}**", run=run.id)
            run_controls.badge(run)
            st.space("stretch")
            run_controls.buttons(workspace, run)
        run_controls.facts(workspace, run)
        run_controls.live_progress(workspace, run)
        if run.done and not run.active:
            st.text("  ·  ".join(wording.headlines(workspace.results.summaries(run))))


@st.fragment(run_every=5)
def watch_for_runs_by_others() -> None:
    if workspace.runs.count() != count:
        st.rerun()


watch_for_runs_by_others()
