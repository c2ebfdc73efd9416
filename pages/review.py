from functools import partial

import streamlit as st

from pages._parts import review as parts
from pages._shared import choices, layout, links, pickers, sign_in, text
from ragjudge_core.features.review.notes import Opinions
from ragjudge_core.features.review.reviews import Reviews, reviewable

workspace = sign_in.workspace()
heading = layout.heading("Can the judge be trusted?")

runs = workspace.runs.recent_with(st.query_params.get_all("run") + st.query_params.get_all("with"))
for linked in (run for run in runs if run.id == st.query_params.get("run")):
    if linked.status != "completed" or not reviewable(linked):
        why = "is not finished" if reviewable(linked) else "has no score that a model judged"
        st.info(text.plain(f"“{linked.name}” {why}, so its rows cannot be labelled."))
        links.to("results", "Open the run", run=linked.id)
        links.to("review", "Review another run")
        st.stop()
runs = [run for run in runs if run.status == "completed" and reviewable(run)]
if not runs:
    links.dead_end(
        "People label a few rows of a completed run here, to check its judge. There is none yet.",
        "home",
        "Evaluate the sample, or your own data",
    )

left, middle, right = st.columns(3)
with left:
    run = pickers.run("Run", runs, "review-run", runs[0].id, param="run")
if not run:
    st.stop()
checks = {check.metric.name: check for check in reviewable(run)}
with middle:
    titles = {name: check.metric.title for name, check in checks.items()}
    name = choices.one(
        "Metric", titles, f"review-metric-{run.id}", next(iter(checks)), param="metric"
    )
check = checks[name] if name else st.stop()
with right:
    others = [each for each in runs if each != run and check in each.checks]
    other = pickers.run("Mix in another version", others, "review-with", None, param="with")
found = Reviews(workspace).agreement(run, check.metric)
if not found.obstacle:
    heading.markdown(text.plain(found.sentence))
if match := Opinions(workspace).on_metric(run, check.metric):
    st.info(f"From the answers that people called good or bad: {match.sentence}")

labelled = [run, other] if other else [run]
sections = {
    "Label rows": partial(parts.labelling, workspace, labelled, check.metric),
    "Agreement": partial(parts.agreement, workspace, run, found),
    "Improve the rubric": partial(parts.teaching, workspace, run, check, found),
    "Check-up": partial(parts.checkup, workspace, run, check),
}
layout.tabs(sections, "review-tab")
