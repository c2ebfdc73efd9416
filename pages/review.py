from functools import partial

import streamlit as st

from pages._parts import review as parts
from pages._parts import tuning
from pages._shared import choices, layout, links, pickers, sign_in, text
from ragjudge_core.features.review.records import GOOD_OR_BAD
from ragjudge_core.features.review.reviews import Reviews, reviewable
from ragjudge_core.features.review.tuning import is_tunable

MARKS = "good-or-bad"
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

left, middle, right = st.columns(3, vertical_alignment="bottom")
with left:
    run = pickers.run("Run", runs, "review-run", runs[0].id, param="run")
if not run:
    st.stop()
checks = {check.metric.name: check for check in reviewable(run)}
with middle:
    titles = {MARKS: GOOD_OR_BAD.title} | {name: x.metric.title for name, x in checks.items()}
    name = choices.one("What to check", titles, f"review-metric-{run.id}", MARKS, param="metric")
check = checks.get(name or st.stop())
metric = check.metric if check else GOOD_OR_BAD
others = [each for each in runs if each != run and (not check or check in each.checks)]
other, is_mixed = None, "with" in st.query_params
if sign_in.may("editor") and (others or is_mixed):
    with right if is_mixed else right.popover("More"):
        other = pickers.run("Mix in another version", others, "review-with", None, param="with")
found = Reviews(workspace).agreement(run, metric)
if not found.obstacle:
    heading.markdown(text.plain(found.sentence))
if not check and (match := Reviews(workspace).chosen(run)):
    st.caption(f"{match.sentence} Those rows were not drawn at random, so this is no fair measure.")

can_teach = check and check.metric.method == "rubric" and check.judge.connection
labelling = partial(parts.labelling, workspace, [run, other] if other else [run], metric)
sections = {"Label rows": labelling} if sign_in.may("editor") else {}
sections["Agreement"] = partial(parts.agreement, workspace, run, found)
if check and can_teach and run.origin != "import":
    sections["Improve the rubric"] = partial(parts.teaching, workspace, run, check, found)
if check:
    sections["Check-up"] = partial(parts.checkup, workspace, run, check)
elif is_tunable(run):
    sections["Tune the judge"] = partial(tuning.offer, workspace, run)
layout.tabs(sections, "review-tab")
