"""Labelling rows, one by one or in a spreadsheet, with the judge's verdict hidden."""

import time
from collections import Counter
from functools import partial

import streamlit as st

from pages._shared import choices, forms, layout, links, row_detail, sign_in, text
from ragjudge_core.features.review.label_sheets import LabelSheets
from ragjudge_core.features.review.notes import MAX_NOTE_LENGTH
from ragjudge_core.features.review.records import CANNOT_SAY, Label, review_scale
from ragjudge_core.features.review.reviews import Item, Reviews
from ragjudge_core.records import Level, Metric, Run
from ragjudge_core.results import wording
from ragjudge_core.workspace import Workspace

USEFUL = 50
DOUBLE_CLICK_SECONDS = 0.5
# The number keys rate only while no box has the cursor, so Enter takes it out of the note.
LEAVE_NOTE_ON_ENTER = """<script>
window.leaveNote ??= document.addEventListener("keydown", ({key, target, isComposing}) => {
  if (key === "Enter" && !isComposing && target.closest(".st-key-rating input")) target.blur()
}) ?? true
</script><style>
.st-key-rating:has(input:focus) kbd { visibility: hidden }
</style>"""


def show(workspace: Workspace, runs: list[Run], metric: Metric) -> None:
    if not workspace.person.may("editor"):
        st.info("Editors label rows here. The other tabs show how the judge compares with them.")
        return
    if not (name := sign_in.reviewer(workspace, "queue")):
        return
    form = forms.Form("-".join(["labels", metric.name, *(run.id for run in runs)]))
    item = Reviews(workspace).next_item(runs, metric, name)
    labels = Reviews(workspace).labels(runs, metric)
    own = sum(label.is_by(name) for label in labels)
    with layout.row():
        st.markdown(
            f"**{wording.counted(len(labels), 'label')}** so far, {own:,} of them yours. "
            + (f"About {USEFUL} make the corrected scores useful." if len(labels) < USEFUL else ""),
            width="stretch",
        )
        if len(labels) >= USEFUL and runs[1:]:
            links.to("compare", "See the corrected difference", run=runs[0].id, baseline=runs[1].id)
        elif len(labels) >= USEFUL:
            links.to("results", "See the corrected score", run=runs[0].id)
        if (last := st.session_state.get(form.key("last"))) and last in labels:
            undo = partial(_undo, form, runs, metric)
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
        hint = "Optional. Write it, press Enter, and then rate"
        st.text_input(
            "Note", placeholder=hint, max_chars=MAX_NOTE_LENGTH, **form.kept(f"note-{item.code}")
        )
        for number, level in [*enumerate(review_scale(metric), 1), (0, CANNOT_SAY)]:
            st.button(
                text.plain(level.label),
                key=form.key(f"level-{item.code}-{number}"),
                shortcut=str(number) if number < 10 else None,
                on_click=partial(_rate, form, item, metric, name, level),
                type="secondary" if number else "tertiary",
                width="stretch",
            )
            if level.definition:
                text.facts(level.definition)
        if metric.instructions and not metric.built_in:
            with st.expander("The rubric"):
                st.text(metric.instructions)
        st.html(LEAVE_NOTE_ON_ENTER, unsafe_allow_javascript=True)


def _rate(form: forms.Form, item: Item, metric: Metric, name: str, level: Level) -> None:
    """Store a rating. The second half of a double click must not rate the next row, unread."""
    if time.monotonic() < st.session_state.get("rated-at", 0) + DOUBLE_CLICK_SECONDS:
        return
    st.session_state["rated-at"] = time.monotonic()
    note = st.session_state.get(form.key(f"note-{item.code}"), "")
    with text.errors_shown():
        label = Reviews(sign_in.workspace()).label(item, metric, name, level, note)
        st.session_state[form.key("last")] = label


def _undo(form: forms.Form, runs: list[Run], metric: Metric) -> None:
    if last := st.session_state.pop(form.key("last"), None):
        with text.errors_shown():
            Reviews(sign_in.workspace()).undo_label(last, runs, metric)


SHEET_ROWS = 100


def _sheet(
    workspace: Workspace, runs: list[Run], metric: Metric, name: str, *, rows_left: bool
) -> None:
    label_sheets = LabelSheets(workspace)
    if rows_left:
        st.download_button(
            f"Download the next {SHEET_ROWS} rows",
            partial(label_sheets.write, runs, metric, name, SHEET_ROWS),
            f"label-{metric.name}-{runs[0].id}.xlsx",
            on_click="ignore",
        )
    form = forms.Form(f"sheet-{metric.name}-{runs[0].id}")
    prompt = "Upload them with the “label” column filled in"
    if file := st.file_uploader(prompt, key=form.key("file")):
        with text.errors_shown():
            filled = label_sheets.read(runs, metric, name, file, file.name)
            st.text(_tally([labels[0] for labels in filled.values()]))
            count = wording.counted(len(filled), "label")
            store, then = partial(label_sheets.store, filled), forms.done(f"Stored {count}.")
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
        form.submit(f"Remove {count}", remove, forms.done(f"Removed {count}."), type="primary")


def _tally(labels: list[Label]) -> str:
    counts = Counter(label.level for label in labels).most_common()
    return ", ".join(f"{count:,} “{level}”" for level, count in counts) + "."
