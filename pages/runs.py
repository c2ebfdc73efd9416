from collections import Counter
from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from pages._shared import forms, layout, links, lists, run_controls, sign_in, text
from ragjudge_core.records import Run, RunFilter, RunStatus
from ragjudge_core.results import wording
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace

MAX_METRICS = 6
ROWS_IN_VIEW = 12


def table(workspace: Workspace, runs: list[Run]) -> list[Run]:
    """Draw the table, and return the ticked runs. Ticks follow ids, since the list can change."""
    ids = [run.id for run in runs]
    key, ticked = f"runs-{hash(tuple(ids))}", st.session_state.setdefault("ticked-runs", [])

    def tick() -> None:
        selection = st.session_state[key].selection
        ticked[:] = [ids[n] for n in selection.rows]
        if selection.cells:
            st.session_state["opened-run"] = ids[selection.cells[0][0]]

    if opened := st.session_state.pop("opened-run", None):
        links.go("results", run=opened)
    used = Counter(check.metric.title for run in runs for check in run.checks)
    titles = [title for title, _ in used.most_common(MAX_METRICS)]
    frame = pd.DataFrame([_cells(workspace, run, titles) for run in runs])
    figures = {f"mean {x}": st.column_config.NumberColumn(x, format="%.2f") for x in titles}
    st.dataframe(
        frame.dropna(axis="columns", how="all"),
        hide_index=True,
        placeholder="",
        height=35 * min(len(runs), ROWS_IN_VIEW) + 38,
        column_config=figures
        | {
            "Started": st.column_config.DatetimeColumn(format="D MMM YYYY, HH:mm"),
        },
        key=key,
        on_select=tick,
        selection_mode=["multi-row", "single-cell"],
        selection_default={"selection": {"rows": [n for n, x in enumerate(ids) if x in ticked]}},
    )
    return [run for run in runs if run.id in ticked]


def _cells(workspace: Workspace, run: Run, titles: list[str]) -> dict[str, object]:
    summaries = workspace.results.summaries(run) if run.done and not run.active else []
    means = {x.metric.title: x.pass_rate if x.mean is None else x.mean for x in summaries}
    return {
        "Name": run.name,
        "Started": text.local(run.created).replace(tzinfo=None),
        "Rows": run.size,
        **{f"mean {x}": (mean := means.get(x)) and float(wording.figure(mean)) for x in titles},
        "Status": ", ".join(run_controls.badges(run)),
        "Tags": ", ".join(run.tags) or None,
        "Description": run.description or None,
        "By": run.creator or None,
    }


MAX_COMPARED = 10


def ticked_buttons(workspace: Workspace, runs: list[Run]) -> None:
    hint = "Click a run to open it, or a heading to sort. Tick runs to work on several."
    st.caption(f"{counted(len(runs), 'run')} ticked" if runs else hint, width="stretch")
    if st.button("Compare", disabled=not 2 <= len(runs) <= MAX_COMPARED):
        *later, first = (run.id for run in runs)
        links.go("compare", baseline=first, run=later)
    for label, ask in (("Rename", _rename), ("Tag", _tag), ("Delete", _delete)):
        if forms.button(workspace, label, key=f"ticked-{label}", disabled=not runs):
            ask(workspace, runs)


def _form(purpose: str, runs: list[Run]) -> forms.Form:
    return forms.Form(f"{purpose}-{hash(tuple((run.id, run.name, *run.tags) for run in runs))}")


@forms.dialog("Rename")
def _rename(workspace: Workspace, runs: list[Run]) -> None:
    form = _form("rename", runs)
    names = [st.text_input(f"Name {n}", x.name, **form.kept(x.id)) for n, x in enumerate(runs, 1)]

    def save() -> None:
        for run, name in zip(runs, names, strict=True):
            workspace.runs.describe(run, name or "", run.description, run.tags)

    form.submit("Save names", save, forms.done("The names are saved."), type="primary")


@forms.dialog("Tag")
def _tag(workspace: Workspace, runs: list[Run]) -> None:
    form = _form("tag", runs)
    added = st.text_input("Tags to add, separated by commas", **form.kept("added")).split(",")
    held = sorted({tag for run in runs for tag in run.tags})
    removed = st.multiselect("Tags to remove", held, **form.kept("removed")) if held else []

    def save() -> None:
        for run in runs:
            tags = [*(tag for tag in run.tags if tag not in removed), *added]
            workspace.runs.describe(run, run.name, run.description, tags)

    form.submit("Save tags", save, forms.done("The tags are saved."), type="primary")


def _delete(workspace: Workspace, runs: list[Run]) -> None:
    count, names = counted(len(runs), "run"), "\n".join(run.name for run in runs)
    forms.confirm(
        f"Delete {count}?",
        f"{names}\n\nTheir scores, labels and notes go to the trash with them.",
        f"Delete {count}",
        partial(workspace.runs.delete, *(run.id for run in runs)),
        forms.done(f"{count} went to the trash, under Setup, where they can be restored."),
    )


MAX_LISTED = 200
workspace = sign_in.workspace()
count = workspace.runs.count()


@st.fragment(run_every=5)
def watch_for_runs_by_others() -> None:
    if workspace.runs.count() != count:
        forms.refresh()


with layout.heading("Runs"):
    if forms.button(workspace, "New run", type="primary", icon=":material/add:"):
        links.go("new_run")

if not count:
    st.info("No runs yet. Start one with New run.")
    links.to("home", "Or evaluate the sample")
    watch_for_runs_by_others()
    st.stop()

tags, creators = workspace.runs.tags_and_creators()
with layout.row():
    wanted = RunFilter().replace(
        search=lists.search(),
        tag=lists.choice("Tag", tags),
        creator=lists.choice("Owner", creators),
        status=lists.choice("Status", get_args(RunStatus)),
    )
runs = workspace.runs.newest(MAX_LISTED, 0, wanted)
with st.container():
    for run in (each for each in runs if each.active or each.status == "paused"):
        with st.container(border=True, gap="xsmall", key=f"run-{run.id}"):
            with layout.row():
                links.to("results", f"**{text.plain(run.name)}**", run=run.id)
                run_controls.badge(run)
                st.space("stretch")
                run_controls.buttons(workspace, run)
            run_controls.live_progress(workspace, run)
if runs:
    bar = layout.row()
    ticked = table(workspace, runs)
    with bar:
        ticked_buttons(workspace, ticked)
else:
    st.info("No run matches. Clear the search or a filter.")
if len(runs) == MAX_LISTED:
    st.caption(f"These are the newest {MAX_LISTED}. Search or filter to reach older runs.")
watch_for_runs_by_others()
