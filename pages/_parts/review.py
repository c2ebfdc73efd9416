"""The parts of the Review page: labelling, agreement, teaching the judge, and its check-up."""

import time
from collections import Counter
from functools import partial

import streamlit as st

from pages._shared import (
    charts,
    choices,
    forms,
    layout,
    links,
    pickers,
    row_detail,
    run_controls,
    run_view,
    sign_in,
    text,
)
from ragjudge_core.features.review.agreement import MIN_LABELS, Agreement, Rated
from ragjudge_core.features.review.checkups import METHOD, Checkups
from ragjudge_core.features.review.label_sheets import LabelSheets
from ragjudge_core.features.review.notes import MAX_NOTE_LENGTH
from ragjudge_core.features.review.records import CANNOT_SAY, GOOD_OR_BAD, Label, review_scale
from ragjudge_core.features.review.reviews import Item, Reviews
from ragjudge_core.features.review.rubrics import MAX_EXAMPLES, Rubrics
from ragjudge_core.records import Check, Level, Metric, Run
from ragjudge_core.results import costs, wording
from ragjudge_core.workspace import Workspace

USEFUL = 50
DOUBLE_CLICK_SECONDS = 0.5
SHEET_ROWS = 100
SHOWN = 20
KAPPA_HELP = (
    "Cohen's kappa, weighted on an ordered scale: 0 is what chance would give, and 1 is full "
    "agreement. Above 0.6 is usually called good."
)
USUAL_ROWS, MAX_ROWS = 20, 200


def labelling(workspace: Workspace, runs: list[Run], metric: Metric) -> None:
    if not (name := sign_in.reviewer(workspace, "queue")):
        return
    form = forms.Form("-".join(["labels", metric.name, *(run.id for run in runs)]))
    item = Reviews(workspace).next_item(runs, metric, name)
    labels = Reviews(workspace).labels(runs, metric)
    own = sum(label.is_by(name) for label in labels)
    with layout.row():
        st.markdown(
            f"**{wording.counted(len(labels), 'label')}** of random rows so far, {own:,} of them "
            "yours. "
            + (f"About {USEFUL} make the corrected scores useful." if len(labels) < USEFUL else ""),
            width="stretch",
        )
        if len(labels) >= USEFUL and runs[1:]:
            links.to("compare", "See the corrected difference", run=runs[0].id, baseline=runs[1].id)
        elif len(labels) >= USEFUL:
            links.to("results", "See the corrected score", run=runs[0].id)
        if (last := st.session_state.get(form.key("last"))) and last in labels:
            undo = partial(_undo, form)
            st.button(f"Undo “{text.plain(last.level)}”", "undo", on_click=undo, shortcut="U")
        with st.popover("Spreadsheet"):
            _sheet(workspace, runs, metric, name, rows_left=item is not None)
        _offer_removal(workspace, runs, metric, name)
    if item is None:
        st.success("There is no row left for you to label.")
        return
    case, rating = st.columns([3, 2], gap="large")
    with case, st.container(border=True, key="case"):
        row_detail.texts(Reviews(workspace).sample(item), [])
    with rating, st.container(gap="xsmall", key="rating"):
        st.markdown(f"**{text.plain(metric.description or metric.title)}**")
        hint = "Optional. Write it (N), press Enter, and then rate"
        st.text_input(
            "Note", placeholder=hint, max_chars=MAX_NOTE_LENGTH, **form.kept(f"note-{item.code}")
        )
        for number, level in [*enumerate(review_scale(metric), 1), (0, CANNOT_SAY)]:
            label, shortcut = level.label, str(number) if number < 10 else None
            if metric is GOOD_OR_BAD and number:  # As in the reader.
                label, shortcut = label.capitalize(), label[0].upper()
            st.button(
                text.plain(label),
                key=form.key(f"level-{item.code}-{number}"),
                shortcut=shortcut,
                on_click=partial(_rate, form, item, metric, name, level),
                type="secondary" if number else "tertiary",
                width="stretch",
            )
            if level.definition:
                text.facts(level.definition)
        if metric.instructions and not metric.built_in:
            with st.expander("The rubric"):
                st.text(metric.instructions)


def _rate(form: forms.Form, item: Item, metric: Metric, name: str, level: Level) -> None:
    """Store a rating. The second half of a double click must not rate the next row, unread."""
    if time.monotonic() < st.session_state.get("rated-at", 0) + DOUBLE_CLICK_SECONDS:
        return
    st.session_state["rated-at"] = time.monotonic()
    note = st.session_state.get(form.key(f"note-{item.code}"), "")
    with text.errors_shown():
        label = Reviews(sign_in.workspace()).label(item, metric, name, level, note)
        st.session_state[form.key("last")] = label


def _undo(form: forms.Form) -> None:
    if last := st.session_state.pop(form.key("last"), None):
        with text.errors_shown():
            Reviews(sign_in.workspace()).remove([last], last.reviewer)


def _sheet(
    workspace: Workspace, runs: list[Run], metric: Metric, name: str, *, rows_left: bool
) -> None:
    label_sheets = LabelSheets(workspace)
    if rows_left:
        layout.download(
            f"Download the next {SHEET_ROWS} rows",
            partial(label_sheets.write, runs, metric, name, SHEET_ROWS),
            f"label-{metric.name or 'good-or-bad'}-{runs[0].id}.xlsx",
        )
    form = forms.Form(f"sheet-{metric.name}-{runs[0].id}")
    prompt = "Upload them with the “label” column filled in"
    if file := st.file_uploader(prompt, key=form.key("file")):
        with text.errors_shown():
            filled = label_sheets.read(runs, metric, name, file, file.name)
            st.text(_tally([labels[0] for labels in filled.values()]))
            count = wording.counted(len(filled), "label")
            store, then = partial(label_sheets.store, filled), f"Stored {count}."
            form.submit(f"Store {count}", store, then, type="primary")


def _offer_removal(workspace: Workspace, runs: list[Run], metric: Metric, name: str) -> None:
    groups = Reviews(workspace).removable(runs, metric, name)
    if groups and st.button("Remove labels", type="tertiary"):
        _remove(workspace, {"\n".join(key): labels for key, labels in groups.items()}, name)


@forms.dialog("Remove labels")
def _remove(workspace: Workspace, groups: dict[str, list[Label]], name: str) -> None:
    titles = {
        key: f"{first.reviewer}: {first.upload or 'labels given one by one, or in older uploads'}"
        for key, (first, *_) in groups.items()
    }
    form = forms.Form(f"remove-labels-{hash(frozenset(groups))}")
    if chosen := choices.one("Which labels", titles, form.key("group")):
        labels = groups[chosen]
        count = wording.counted(len(labels), "label")
        st.text(f"{_tally(labels)}\nThis cannot be undone. Their rows can then be labelled again.")
        remove = partial(Reviews(workspace).remove, labels, name)
        form.submit(f"Remove {count}", remove, f"Removed {count}.", type="primary")


def _tally(labels: list[Label]) -> str:
    counts = Counter(label.level for label in labels).most_common()
    return ", ".join(f"{count:,} “{level}”" for level, count in counts) + "."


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
    chosen = Reviews(workspace).labels([run], found.metric, random=False)[-SHOWN:]
    if chosen:
        st.header("The latest rows that people chose", anchor=False)
        st.caption("They were not drawn at random, so they count in none of the figures above.")
    for label in chosen:
        [row] = workspace.results.at(run, [label.position])
        links.to_row(run, row, text.plain(f"{label.reviewer} says “{label.level}”. {label.note}"))


def _disagreement(run: Run, each: Rated) -> None:
    sample = each.row.sample
    title = f"Row {sample.row}: people say “{each.people.label}”, the judge “{each.judge.label}”"
    links.to_row(run, each.row, f"**{text.plain(title)}**")
    st.text(f"Question: {sample.query[:500]}\nAnswer: {(sample.answer or '')[:1000]}")
    text.facts(f"The judge: {each.score.rationale[:500]}")
    text.facts(*(f"{label.reviewer}: {label.level}. {label.note}" for label in each.labels))


def _figures(found: Agreement) -> None:
    with st.container(horizontal=True):
        if found.metric.can_pass:
            st.metric(
                "Same pass or fail as people", wording.share(found.same_verdict / len(found.rated))
            )
        if found.scale[2:] or not found.metric.can_pass:
            st.metric("Same level as people", wording.share(found.exact))
        st.metric("Agreement beyond chance", f"{found.kappa or 0:z.2f}", help=KAPPA_HELP)
    lines = found.mistakes
    shared, between = found.between_reviewers
    if between is None:
        lines.append(
            f"Agreement between reviewers needs {MIN_LABELS} varied rows that two have labelled."
        )
    else:
        lines.append(
            f"Reviewers agree with each other at {between:z.2f}, over {shared} pairs of labels."
        )
    st.markdown("\n".join(f"- {line}" for line in lines))


def teaching(workspace: Workspace, run: Run, check: Check, found: Agreement) -> None:
    for job in Rubrics(workspace).tests(run, check.metric):
        with st.container(border=True):
            run_controls.status(workspace, job, f"Test of {text.when(job.created)}")
            if not job.active:
                run_view.failures(workspace, job)
                _before_and_after(*Rubrics(workspace).before_and_after(job, found))
                _offer_rubric(Rubrics(workspace), job)
    st.markdown(
        "Ticked rows become examples in a draft of the rubric, which is tested on the half of the "
        "labelled questions that is never offered here. You then choose whether to save it."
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
        run_controls.offer_job(workspace, planned, "Test the draft")


def _offer_rubric(rubrics: Rubrics, job: Run) -> None:
    if saved := rubrics.saved(job):
        label = text.plain(f"Saved as {saved.title}, version {saved.version}")
        links.to("metrics", label, open=saved.name)
        return
    latest = rubrics.replaced(job)
    label = f"Save as version {latest.version + 1}" if latest else "Save as a new metric"
    forms.once(label, partial(rubrics.save, job), "The rubric is saved.", f"rubric-{job.id}")


def _before_and_after(before: Agreement, after: Agreement) -> None:
    if before.obstacle:
        st.info(f"Among the rows kept aside: {text.plain(before.obstacle)}")
        return
    was, now = wording.share(before.exact), wording.share(after.exact)
    st.markdown(
        f"On {len(before.rated)} labelled rows that were not examples, the judge gave people's "
        f"level **{was} of the time before, and {now} after**. Agreement beyond chance was "
        f"{before.kappa or 0:z.2f}, and is {after.kappa or 0:z.2f}."
    )
    st.caption("On so few rows, a change of one or two can be chance.")


def checkup(workspace: Workspace, run: Run, check: Check) -> None:
    earlier = Checkups(workspace).of(run, check.metric)
    for card, job in layout.cards(earlier):
        with card:
            run_controls.status(workspace, job, f"Judge: {job.checks[0].judge.name}")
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
        rows = form.whole_number("Rows", min(USUAL_ROWS, most), most=most)
    if not rows:
        st.info(f"Give a number of rows from 1 to {most}, to see the estimate and start.")
        return
    with text.errors_shown():
        planned = Checkups(workspace).plan(run, check.metric, judge, rows)
        run_controls.offer_job(workspace, planned, "Start the check-up")


def _checkup_card(workspace: Workspace, job: Run) -> None:
    card = Checkups(workspace).card(job)
    run_view.failures(workspace, job)
    for count in card.counts.values() if job.done > job.failed else []:
        st.progress(count.good / (count.tried or 1), f"{count.title}: **{count.text}**")
    text.facts(f"{card.note} {costs.total(job, workspace.results.usage(job))}")
