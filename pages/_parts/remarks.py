"""The reader's panel, in which people mark the open row and say why."""

from collections.abc import Callable

import streamlit as st

from pages._shared import forms, layout, sign_in, text
from ragjudge_core.errors import UserError
from ragjudge_core.features.review import marks
from ragjudge_core.features.review.notes import MAX_NOTE_LENGTH, Notes
from ragjudge_core.features.review.records import Note, Remarks, review_scale
from ragjudge_core.features.review.reviews import reviewable
from ragjudge_core.records import Metric, Opinion, Row, Run
from ragjudge_core.workspace import Workspace


def panel(workspace: Workspace, run: Run, row: Row) -> None:
    remarks = Notes(workspace).of(run, [row.position]).get(row.position, Remarks())
    may_edit, mark = workspace.person.may("editor"), row.verdict and row.verdict.mark
    if not (remarks.text or mark or may_edit):
        return
    with st.container(border=True, gap="xsmall", key="remarks"):
        author = sign_in.reviewer(workspace, "author") if may_edit else ""
        if author:
            _controls(workspace, run, row.position, author, remarks)
            _labels(run, row, author, remarks)
        text.facts(
            *(f"{name}: {mark}" for name, mark in remarks.marks.items()),
            *(f"“{name}” from {by}" for name, by in remarks.modes.items() if by != author),
        )
        text.facts(marks.origin(workspace.store, run, row))
        for note in remarks.notes:
            _note(run, note, author)


def _labels(run: Run, row: Row, author: str, remarks: Remarks) -> None:
    """Offer a label on each metric's own scale, for those who want to say more than the mark."""
    own = {x.metric: x.level for x in remarks.labels if x.is_by(author) and not x.random}

    def label(metric: Metric, box: str) -> None:
        _save(lambda notes: notes.label(run, row.position, author, metric, st.session_state[box]))

    if not (metrics := [check.metric for check in reviewable(run)]):
        return
    with st.expander("Label one metric", type="compact"):
        for metric in metrics:
            box = f"label-{run.id}-{row.position}-{metric.name}"
            st.session_state[box] = own.get(metric.name)
            st.selectbox(
                text.plain(metric.title),
                [level.label for level in review_scale(metric)],
                None,
                placeholder="What it should be",
                key=box,
                on_change=label,
                args=(metric, box),
            )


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
        if any(x.is_by(author) and not (x.random or x.metric) for x in remarks.labels):
            st.button("Clear", key=f"clear-{key}", on_click=mark, args=(None,), type="tertiary")
    box = f"modes-{key}-{hash(tuple(remarks.modes))}"
    st.session_state[box] = list(remarks.modes)
    st.multiselect(
        "Failure modes",
        dict.fromkeys([*remarks.modes, *(mode.name for mode in Notes(workspace).modes())]),
        placeholder="Failure mode, in your own words (F)",
        accept_new_options=True,
        select_all=False,  # Enter would take every match.
        label_visibility="collapsed",
        key=box,
        on_change=set_modes,
        args=(box,),
    )
    form = forms.Form("note")
    st.text_input(
        "Note",
        placeholder="Write a note (N), then press Enter",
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
