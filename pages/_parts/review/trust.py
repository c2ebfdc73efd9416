"""How far the judge can be trusted: its agreement with people, teaching it, and its check-up."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import charts, forms, layout, links, pickers, run_controls, starting, text
from ragjudge_core.features.review.agreement import MIN_LABELS, Agreement, Rated
from ragjudge_core.features.review.checkups import METHOD, Checkups
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.features.review.rubrics import MAX_EXAMPLES, Rubrics
from ragjudge_core.records import Check, Run
from ragjudge_core.results import costs, wording
from ragjudge_core.workspace import Workspace

SHOWN = 20
KAPPA_HELP = (
    "Cohen's kappa, weighted on an ordered scale: 0 is what chance would give, and 1 is full "
    "agreement. Above 0.6 is usually called good."
)


def headline(place: DeltaGenerator, found: Agreement) -> None:
    if not found.obstacle:
        place.markdown(text.plain(found.sentence))


def agreement(workspace: Workspace, run: Run, found: Agreement) -> None:
    if found.obstacle:
        st.info(text.plain(found.obstacle))
    else:
        figures, matrix = st.columns(2, gap="large")
        with figures:
            _figures(found)
        with matrix:
            st.markdown("**Rows, by what people and the judge said**")
            charts.confusion([level.label for level in found.scale], found.matrix)
    if found.disagreements:
        count = wording.counted(len(found.disagreements), "disagreement")
        st.header(f"{count}, the largest first", anchor=False)
    for each in found.disagreements[:SHOWN]:
        with st.container(border=True, gap="xsmall"):
            _disagreement(run, each)
    if disputes := Reviews(workspace).labels([run], found.metric, random=False):
        st.header("Disputed scores", anchor=False)
        st.caption("These rows were not chosen at random, so they count in none of the figures.")
    for label in disputes:
        said = text.plain(f"{label.reviewer} says “{label.level}”. {label.note}")
        links.to("results", said, run=run.id, row=str(label.position + 1))


def _disagreement(run: Run, each: Rated) -> None:
    sample = each.row.sample
    title = f"Row {sample.row}: people say “{each.people.label}”, the judge “{each.judge.label}”"
    links.to("results", f"**{text.plain(title)}**", run=run.id, row=str(each.row.position + 1))
    st.text(f"Question: {sample.query[:500]}\nAnswer: {(sample.answer or '')[:1000]}")
    text.facts(f"The judge: {each.score.rationale[:500]}")
    text.facts(*(f"{x.reviewer}: {x.level}. {x.note}" for x in each.labels))


def _figures(found: Agreement) -> None:
    with st.container(horizontal=True):
        if found.metric.can_pass:
            st.metric(
                "Same pass or fail as people", wording.share(found.same_verdict / len(found.rated))
            )
        if found.scale[2:] or not found.metric.can_pass:
            st.metric("Same level as people", wording.share(found.exact))
        st.metric("Agreement beyond chance", f"{found.kappa or 0:.2f}", help=KAPPA_HELP)
    lines = [*found.mistakes, *filter(None, [found.ties])]
    shared, between = found.between_reviewers
    if between is None:
        lines.append(
            f"Agreement between reviewers needs {MIN_LABELS} varied rows that two have labelled."
        )
    else:
        lines.append(
            f"Reviewers agree with each other at {between:.2f}, over {shared} pairs of labels."
        )
    if suggested := found.suggested_mark:
        mark, better, now = suggested
        lines.append(
            f"A **pass mark of {mark:g}** would match people on {better:.0%} of these rows, "
            f"against {now:.0%} now, with good and bad answers weighed alike. Expect a little less "
            "on others."
            if better > now
            else f"The pass mark of {mark:g} fits these labels as well as any."
        )
    st.markdown("\n".join(f"- {line}" for line in lines))


def teaching(workspace: Workspace, run: Run, check: Check, found: Agreement) -> None:
    if check.metric.method != "rubric" or not check.judge.connection or run.origin == "import":
        st.info("Only a rubric that an LLM judged here can learn from examples.")
        return
    for job in Rubrics(workspace).tests(run, check.metric):
        taught = job.checks[0].metric
        with st.container(border=True):
            run_controls.job_heading(workspace, job, f"{taught.title}, version {taught.version}")
            if not job.active:
                _before_and_after(*Rubrics(workspace).before_and_after(job, found))
                links.to("metrics", "See the new version", open=taught.name)
    st.markdown(
        "Ticked rows become examples in a new version of the rubric. Half of the labelled "
        "questions are never offered here, and the new version is tested on those."
    )
    if not (candidates := Rubrics(workspace).candidates(found)[:MAX_EXAMPLES]):
        st.info("There is no disagreement to learn from yet. Label more rows.")
        return
    examples = []
    for each in candidates:
        sample, people, judge = each.row.sample, each.people.label, each.judge.label
        label = f"Row {sample.row}, “{people}” and not “{judge}”: {sample.query[:120]}"
        key = f"example-{run.id}-{check.metric.name}-{each.row.position}"
        if st.checkbox(text.plain(label), True, key=key, persist_state="session"):
            examples.append(each)
    with text.errors_shown():
        planned = Rubrics(workspace).plan(run, check, found, examples)
        if (name := planned.checks[0].metric.name) != check.metric.name:
            text.facts(
                f"It is saved as a new metric, {name}, since this run's rubric is not the latest "
                "version of one of your own."
            )
        starting.offer_job(
            workspace, planned, "Save and test the new version", Rubrics(workspace).start
        )


def _before_and_after(before: Agreement, after: Agreement) -> None:
    if before.obstacle:
        st.info(f"Among the rows kept aside: {text.plain(before.obstacle)}")
        return
    st.markdown(
        f"On {len(before.rated)} labelled rows that were not examples, the judge gave people's "
        f"level **{before.exact:.0%} of the time before, and {after.exact:.0%} after**. Agreement "
        f"beyond chance went from {before.kappa or 0:.2f} to {after.kappa or 0:.2f}."
    )
    st.caption("On so few rows, a change of one or two can be chance.")


USUAL_ROWS, MAX_ROWS = 20, 200


def checkup(workspace: Workspace, run: Run, check: Check) -> None:
    earlier = Checkups(workspace).of(run, check.metric)
    for card, job in layout.cards(earlier):
        with card:
            run_controls.job_heading(workspace, job, f"Judge: {job.checks[0].judge.name}")
            if not job.active:
                _checkup_card(workspace, job)
    if earlier:
        st.caption(METHOD)
    st.markdown(
        "Choose another judge to set beside it, on the same rows."
        if earlier
        else "Does the judge give the same verdict twice? Does it catch errors that are put in on "
        "purpose, and ignore padding and pleas for a good score? A check-up tries that on "
        "some of this run's rows, and needs no labels."
    )
    if not (judges := Checkups(workspace).judges(run, check)):
        links.to("connections", "Connect an LLM that can score this metric")
        return
    form = forms.Form(f"checkup-rows-{run.id}")
    left, right = st.columns([3, 1])
    with left:
        judge = (
            pickers.judge("Judge", judges, f"checkup-judge-{run.id}-{check.metric.name}")
            or st.stop()
        )
    most = min(MAX_ROWS, run.size)
    with right:
        rows = form.whole_number("Rows", min(USUAL_ROWS, most), 1, most)
    if not rows:
        st.info(f"Give a number of rows from 1 to {most}, to see the estimate and start.")
        return
    with text.errors_shown():
        planned = Checkups(workspace).plan(run, check.metric, judge, rows)
        starting.offer_job(workspace, planned, "Start the check-up")


def _checkup_card(workspace: Workspace, job: Run) -> None:
    card = Checkups(workspace).card(job)
    for count in card.counts.values():
        st.progress(count.good / (count.tried or 1), f"{count.title}: **{count.text}**")
    text.facts(f"{card.note} {costs.total(job, workspace.results.usage(job))}")
