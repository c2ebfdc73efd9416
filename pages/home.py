import streamlit as st

from pages._shared import actions, layout, links, run_controls, sign_in, text
from ragjudge_core.reports import wording

workspace = sign_in.workspace()

st.title("How good are your application's answers?", anchor=False)
st.markdown(
    "ragjudge scores the answers of a RAG or LLM application, and shows the reason for each score."
)

sample, own = st.columns(2)
with sample.container(border=True, height="stretch"):
    st.subheader("See it work", anchor=False)
    st.markdown(
        "Score a support bot's answers about an invented product. Some are good, some make things "
        "up, and some miss the right help page. No API key is needed."
    )
    with layout.row():
        if actions.button(workspace, "Evaluate the sample", type="primary"):
            links.go("results", run=workspace.demo.evaluate().id)
        if actions.button(workspace, "Compare two versions"):
            a, b = workspace.demo.both_versions()
            links.go("compare", baseline=a.id, run=b.id)
    st.caption("The sample is model-written. The first run downloads about 400 MB of models.")

with own.container(border=True, height="stretch"):
    st.subheader("Use your own data", anchor=False)
    links.to("datasets", "Upload your questions, answers and passages", ":material/counter_1:")
    links.to("metrics", "Pick metrics, or build your own", ":material/counter_2:")
    links.to("new_run", "Start a run, and read the results", ":material/counter_3:")
    st.caption(run_controls.EMBEDDED_NOTE)

if latest := workspace.runs.newest(3):
    st.subheader("Latest runs", anchor=False)
for run in latest:
    with layout.row():
        links.to("results", text.plain(run.name), run=run.id)
        run_controls.badge(run)
        text.facts(text.when(run.created), *wording.headlines(workspace.results.summaries(run)))
