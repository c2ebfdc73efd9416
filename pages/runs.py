from collections import Counter
from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from pages._shared import charts, choices, forms, layout, links, run_controls, sign_in, text
from ragjudge_core.features.projects.scoring import TRAFFIC
from ragjudge_core.records import Run, RunFilter, RunStatus
from ragjudge_core.results import wording

MAX_METRICS = 6
ROWS_IN_VIEW = 12
MAX_COMPARED = 10
LISTED = 30  # More are listed on request, so that a year of daily runs costs what a month does.
KINDS = {"traffic": "Traffic", "experiments": "Experiments"}
workspace = sign_in.workspace()
run_count = workspace.runs.count()


def table(runs: list[Run]) -> list[Run]:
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
    frame = pd.DataFrame([cells_of(run, titles) for run in runs])
    figures = {
        f"mean {title}": st.column_config.NumberColumn(title, format="%.2f") for title in titles
    }
    started = st.column_config.DatetimeColumn(format="D MMM YYYY, HH:mm")
    share = st.column_config.ProgressColumn(
        format="%s%%", min_value=0, max_value=100, color=charts.ORANGE, width=150
    )
    st.dataframe(
        frame.dropna(axis="columns", how="all"),
        hide_index=True,
        placeholder="",
        height=35 * min(len(runs), ROWS_IN_VIEW) + 38,
        column_config=figures | {"Started": started, "With a problem": share},
        key=key,
        on_select=tick,
        selection_mode=["multi-row", "single-cell"],
        selection_default={"selection": {"rows": [n for n, id in enumerate(ids) if id in ticked]}},
    )
    return [run for run in runs if run.id in ticked]


def cells_of(run: Run, titles: list[str]) -> dict[str, object]:
    summaries, share = [], None
    if run.done and not run.active:
        summaries, diagnosis = workspace.results.summaries(run), workspace.results.diagnosis(run)
        if diagnosis.judged:
            share = float(wording.share(diagnosis.problems / diagnosis.judged).rstrip("%"))
    means = {
        each.metric.title: each.pass_rate if each.mean is None else each.mean for each in summaries
    }
    return {
        "Name": run.name,
        "With a problem": share,
        "Started": text.local(run.created).replace(tzinfo=None),
        "Rows": run.size,
        **{
            f"mean {title}": (mean := means.get(title)) and float(wording.figure(mean))
            for title in titles
        },
        "Status": ", ".join(run_controls.badges(run)),
        "Tags": ", ".join(run.tags) or None,
        "Description": run.description or None,
        "By": run.creator or None,
    }


def ticked_buttons(runs: list[Run]) -> None:
    hint = "Click a run to open it, or tick several."
    st.caption(f"{wording.counted(len(runs), 'run')} ticked" if runs else hint, width="stretch")
    asks = {"Rename": rename_runs, "Tag": tag_runs, "Delete": delete_runs}
    rare = {label: partial(ask, runs) for label, ask in asks.items() if sign_in.may("editor")}
    with st.container(horizontal=True, width="content"):
        if st.button("Compare", disabled=not 2 <= len(runs) <= MAX_COMPARED):
            links.compare([runs[-1], *runs[:-1]])
        forms.more("ticked", rare, disabled=not runs)


def form_for(purpose: str, runs: list[Run]) -> forms.Form:
    return forms.Form(f"{purpose}-{hash(tuple((run.id, run.name, *run.tags) for run in runs))}")


@forms.dialog("Rename")
def rename_runs(runs: list[Run]) -> None:
    form = form_for("rename", runs)
    names = [form.text(f"Name {number}", run.name) for number, run in enumerate(runs, 1)]

    def save() -> None:
        for run, name in zip(runs, names, strict=True):
            workspace.runs.describe(run, name, run.description, run.tags)

    form.submit("Save names", save, "The names are saved.", type="primary")


@forms.dialog("Tag")
def tag_runs(runs: list[Run]) -> None:
    form = form_for("tag", runs)
    added = form.text("Tags to add, separated by commas").split(",")
    held = sorted({tag for run in runs for tag in run.tags})
    titles = {tag: tag for tag in held}
    removed = choices.several("Tags to remove", titles, form.key("removed")) if held else []

    def save() -> None:
        for run in runs:
            tags = [*(tag for tag in run.tags if tag not in removed), *added]
            workspace.runs.describe(run, run.name, run.description, tags)

    form.submit("Save tags", save, "The tags are saved.", type="primary")


def delete_runs(runs: list[Run]) -> None:
    count, names = wording.counted(len(runs), "run"), "\n".join(run.name for run in runs)
    forms.confirm(
        f"Delete {count}?",
        f"{names}\n\nTheir scores, labels and notes go to the trash with them.",
        f"Delete {count}",
        partial(workspace.runs.delete, *(run.id for run in runs)),
        f"{count} went to the trash. Restore from there, under Setup.",
    )


@st.fragment(run_every=5)
def watch_for_runs_by_others() -> None:
    if workspace.runs.count() != run_count:
        forms.refresh()


with layout.heading("Runs"):
    if forms.button("New run", type="primary", icon=":material/add:"):
        links.go("new_run")

if not run_count:
    st.info("No runs yet. Start one with New run.")
    links.to("home", "Or evaluate the sample")
    watch_for_runs_by_others()
    st.stop()

tags, creators = workspace.runs.tags_and_creators()
with layout.row():
    wanted = RunFilter().replace(
        search=layout.search_box(),
        tag=layout.filter_box("Tag", tags),
        creator=layout.filter_box("Owner", creators),
        status=layout.filter_box("Status", get_args(RunStatus)),
    )
    if workspace.runs.count(TRAFFIC) and (
        kind := choices.in_line("Kind", KINDS, "kind", "Any kind", 165)
    ):
        wanted = wanted.replace(is_traffic=kind == "traffic")
listed = st.session_state.get("runs-listed", LISTED)
runs = workspace.runs.newest(listed, 0, wanted)
with st.container():
    for run in run_controls.unfinished(runs):
        with st.container(border=True, gap="xsmall", key=f"run-{run.id}"):
            run_controls.status(workspace, run)
if runs:
    bar = layout.row()
    ticked = table(runs)
    with bar:
        ticked_buttons(ticked)
else:
    st.info("No run matches. Clear the search or a filter.")
if older := workspace.runs.count(wanted) - len(runs):
    more = partial(st.session_state.update, {"runs-listed": listed + 3 * LISTED})
    st.button(f"List older runs ({older:,})", on_click=more, type="tertiary")
watch_for_runs_by_others()
