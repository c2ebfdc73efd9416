"""What people do with the open row: mark it, write on it, dispute a score, or keep it as a test."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import choices, forms, layout, samples, sign_in, text
from ragjudge_core.errors import UserError
from ragjudge_core.features.regressions.editing import Editing, with_typed
from ragjudge_core.features.regressions.keeping import Keeping, is_regression_set
from ragjudge_core.features.review.notes import MAX_NOTE_LENGTH, Notes
from ragjudge_core.features.review.records import Note, Opinion, Remarks, review_scale
from ragjudge_core.features.review.reviews import Reviews, reviewable
from ragjudge_core.records import Dataset, Metric, Row, Run, Sample
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace


def show(workspace: Workspace, run: Run, row: Row) -> None:
    remarks = Notes(workspace).of(run, [row.position]).get(row.position)
    may_edit = workspace.person.may("editor")
    if not (remarks or may_edit):
        return
    remarks = remarks or Remarks()
    with st.container(border=True, gap="xsmall", key="remarks"):
        author = sign_in.reviewer(workspace, "author") if may_edit else ""
        if author:
            _controls(workspace, run, row.position, author, remarks)
        text.facts(
            *(f"{name}: {mark}" for name, mark in remarks.marks.items()),
            *(f"“{name}” from {by}" for name, by in remarks.modes.items() if by != author),
        )
        for note in remarks.notes:
            _note(run, note, author)


def _controls(workspace: Workspace, run: Run, at: int, author: str, remarks: Remarks) -> None:
    # Every key names the row, so that a late key press cannot land on the next one.
    key = f"{run.id}-{at}"

    def mark(opinion: Opinion) -> None:
        _save(lambda notes: notes.mark(run, at, author, opinion))

    def set_modes(box: str) -> None:
        names = st.session_state[box]
        _save(lambda notes: notes.set_modes(run, at, author, remarks.modes, names))

    def write(box: str) -> None:
        if _save(lambda notes: notes.write(run, at, author, st.session_state[box])):
            form.discard()

    with layout.row():
        for opinion in ("good", "bad"):
            st.button(
                opinion.capitalize(),
                key=f"{opinion}-{key}",
                shortcut=opinion[0].upper(),
                type="primary" if remarks.marks.get(author) == opinion else "secondary",
                on_click=mark,
                args=(opinion,),
                width="stretch",
            )
        if author in remarks.marks:
            st.button("Clear", key=f"clear-{key}", on_click=mark, args=(None,), type="tertiary")
    box = f"modes-{key}-{hash(tuple(remarks.modes))}"
    st.session_state[box] = list(remarks.modes)
    st.multiselect(
        "Failure modes",
        dict.fromkeys([*remarks.modes, *(mode.name for mode in Notes(workspace).modes())]),
        placeholder="Failure mode, in your own words",
        accept_new_options=True,
        label_visibility="collapsed",
        key=box,
        on_change=set_modes,
        args=(box,),
    )
    form = forms.Form("note")
    st.text_input(
        "Note",
        placeholder="Write a note, then press Enter",
        max_chars=MAX_NOTE_LENGTH,
        label_visibility="collapsed",
        key=form.key(key),
        on_change=write,
        args=(form.key(key),),
    )


def _note(run: Run, note: Note, author: str) -> None:
    def delete() -> None:
        _save(lambda notes: notes.delete(run, note, author))

    with st.container(gap=None):
        st.text(note.text)
        with layout.row():
            text.facts(note.author, text.when(note.created), note.about)
            if note.id and note.author == author:
                st.button(":small[Delete]", note.id, on_click=delete, type="tertiary")


def _save(change: Callable[[Notes], None]) -> bool:
    try:
        change(Notes(sign_in.workspace()))
    except UserError as error:
        forms.say(f"That was not saved. {error}")
        return False
    return True


def offer_dispute(workspace: Workspace, run: Run, row: Row) -> None:
    if reviewable(run) and forms.button(
        workspace, "Disagree with a score", type="tertiary", icon=":material/flag:"
    ):
        _dispute(workspace, run, row)


@forms.dialog("Disagree with a score")
def _dispute(workspace: Workspace, run: Run, row: Row) -> None:
    metrics = [check.metric for check in reviewable(run)]
    name = sign_in.reviewer(workspace, "dispute")
    metric = st.selectbox("Metric", metrics, format_func=lambda each: each.title, key="disputed")
    level = st.selectbox("It should be", review_scale(metric), format_func=lambda each: each.label)
    note = st.text_input("Why", max_chars=MAX_NOTE_LENGTH)
    st.caption(
        "The judge's score stays. Your label is listed on the Review page, but counts in no figure."
    )
    save = partial(Reviews(workspace).dispute, run, row.position, metric, name, level, note)
    form = forms.Form(f"dispute-{run.id}-{row.position}")
    form.submit("Save my label", save, forms.done("Your label is saved."), type="primary")


NEW = "new"
MAX_EDITED = 200  # With more rows than this, references are written later, on the dataset's page.


def offer_keeping(
    workspace: Workspace, run: Run, metrics: list[Metric], row: Row, listed: list[int]
) -> None:
    if forms.button(workspace, "Keep as a test", icon=":material/bookmark_add:"):
        _keep(workspace, run, metrics, row, listed)


@forms.dialog("Keep as a test", width="medium")
def _keep(
    workspace: Workspace, run: Run, metrics: list[Metric], row: Row, listed: list[int]
) -> None:
    form, keeping = forms.Form(f"keep-{run.id}-{row.position}"), Keeping(workspace)
    which = [f"Row {row.sample.row}", f"All {len(listed):,} rows in the list"]
    chosen = st.radio(
        "Keep", which[: 1 + (len(listed) > 1)], horizontal=True, key=form.key("which")
    )
    cases = keeping.cases(run, metrics, [row.position] if chosen == which[0] else listed)
    if (into := _destination(workspace, form)) is None:
        return
    new = Editing(workspace).lacking(into if isinstance(into, Dataset) else None, cases)
    if repeats := len(cases) - len(new):
        st.info(f"{counted(repeats, 'question')} would be there twice, and will not be added.")
    if not new:
        return
    if len(new) == 1:
        st.text(new[0].query)
        new = [samples.expectation(form, new[0])]
    elif len(new) <= MAX_EDITED:
        new = _in_a_grid(form, new)

    def kept(dataset: Dataset) -> None:
        choices.choose("keep-in", dataset.series)
        forms.say(f"“{dataset.name}” now has {counted(dataset.size, 'row')}. It is under Datasets.")
        st.rerun()

    label = f"Keep {counted(len(new), 'row')}"
    form.submit(label, lambda: keeping.keep(new, into), kept, type="primary")


def _destination(workspace: Workspace, form: forms.Form) -> Dataset | str | None:
    """Give the chosen dataset, or the name of a new one."""
    saved = sorted(workspace.datasets.all(), key=lambda each: not is_regression_set(each))
    by_id = {each.series: each for each in saved}
    titles = {NEW: "A new dataset"} | {id: each.name for id, each in by_id.items()}
    first = saved[0].series if saved and is_regression_set(saved[0]) else NEW
    with st.container(horizontal=True):
        if (chosen := choices.one("In", titles, "keep-in", first)) == NEW:
            return st.text_input("Its name", "Regression set", **form.kept("name")) or ""
    return by_id.get(chosen or "")


def _in_a_grid(form: forms.Form, cases: list[Sample]) -> list[Sample]:
    cells = [(x.query, x.reference or "", samples.DECLINING[x.should_decline]) for x in cases]
    header = ["Question", "Reference answer", "The system should"]
    should = st.column_config.SelectboxColumn(options=samples.DECLINING.values(), required=True)
    edited = st.data_editor(
        pd.DataFrame(cells, columns=header),
        hide_index=True,
        height=min(len(cases), 6) * 35 + 38,
        disabled=header[:1],
        column_config={x: st.column_config.Column(width=260) for x in header[:2]}
        | {header[2]: should},
        key=form.key(f"grid-{hash(tuple(cells))}"),
    )
    meanings = {title: value for value, title in samples.DECLINING.items()}
    return [
        with_typed(case, reference=reference or "").replace(should_decline=meanings[decline])
        for case, (_, reference, decline) in zip(cases, edited.fillna("").to_numpy(), strict=True)
    ]
