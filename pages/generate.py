from functools import partial

import streamlit as st

from pages._parts import generate as parts
from pages._shared import forms, layout, links, pickers, run_controls, sign_in, starting, text
from ragjudge_core.features.generate.generation import DRAFTS_A_QUESTION, MAX_QUESTIONS, Generation

workspace = sign_in.workspace()
workspace.person.require("editor")
if job_id := st.query_params.get("job"):
    links.to("generate", "Generate questions", icon=":material/arrow_back:")
    parts.show(workspace, Generation(workspace).get(job_id))
    st.stop()

layout.heading("Generate questions")
st.markdown(
    "An LLM writes questions from your documents, each with a reference answer and its source "
    "passages. It checks each one, and you review them before they become a dataset."
)
form = forms.Form("generate")
setup, summary = st.columns([7, 3], gap="large")
with setup:
    library = pickers.library(workspace, "generate-library")
    left, right = st.columns(2)
    with left:
        count = form.whole_number("Number of questions", 30, most=MAX_QUESTIONS)
    with right:
        llms = [judge for judge in workspace.connections.judges() if judge.connection]
        judge = pickers.judge(
            "Written and checked by", llms, "writer", placeholder="No LLM is connected yet"
        )
        if not llms:
            pickers.offer_connection(workspace)

with summary, st.container(border=True), text.errors_shown():
    if library and count and judge:
        starting.estimate(Generation(workspace).estimate(library, count, judge))
        st.caption(
            f"Dropped questions are replaced, which can take up to {DRAFTS_A_QUESTION} times the "
            "calls. The cost and time allow for that."
        )
        usual = f"Questions on {library.name}"[:100]
        name = st.text_input("Name", placeholder=usual, **form.kept("name")).strip() or usual
        budget = starting.budget(form)
        form.submit(
            "Write questions",
            partial(Generation(workspace).start, name, library, count, judge, budget=budget),
            lambda job: links.go("generate", job=job.id),
            type="primary",
            width="stretch",
        )
        st.caption("The job goes on in the background, even if you close this tab.")
    else:
        st.caption("Choose documents, a number of questions and an LLM to see the cost.")

if jobs := Generation(workspace).newest():
    st.header("Earlier jobs", anchor=False)
for job in jobs:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        links.to("generate", f"**{text.plain(job.name)}**", job=job.id)
        run_controls.badge(job)
        parts.facts(workspace, job)
