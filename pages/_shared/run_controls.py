"""A run's status, progress and buttons, as the list and the results page both show them."""

from functools import partial
from typing import Literal

import streamlit as st

from pages._shared import forms, layout, starting, text
from ragjudge_core.errors import NotFound
from ragjudge_core.records import Judge, Run
from ragjudge_core.results import wording
from ragjudge_core.results.costs import forecast, total
from ragjudge_core.workspace import Workspace

Colour = Literal["blue", "green", "orange", "gray", "violet"]
COLOURS: dict[str, Colour] = {
    "running": "blue",
    "completed": "green",
    "paused": "orange",
}
LONG_RUN = 5000  # This counts scores, not rows.
EMBEDDED_NOTE = (
    "The embedded judge is a set of small models that run on this machine. It is good for "
    "finding rows worth reading. Languages other than English are slower, and download up to 1 "
    "GB more. Rubrics need an LLM."
)


def badges(run: Run) -> dict[str, Colour]:
    status = {run.status.capitalize(): COLOURS.get(run.status, "gray")}
    if run.status == "completed" and (run.failed or run.failed_outputs):
        nothing = run.failed == run.total or run.failed_outputs == run.size
        status = {"Every row failed" if nothing else "Completed, with failures": "orange"}
    kinds = {"Trial": run.trial_of, "Imported": run.origin == "import"}
    return status | {kind: "violet" for kind, applies in kinds.items() if applies}


def badge(run: Run) -> None:
    for title, colour in badges(run).items():
        st.badge(title, color=colour)


def facts(workspace: Workspace, run: Run) -> None:
    judges = dict.fromkeys(_judge_title(c.judge) for c in run.checks if c.judge.is_a_model)
    dataset = workspace.datasets.get(run.dataset_id)
    text.facts(
        "" if dataset.name == run.name else dataset.name,
        wording.size(run, dataset),
        f"system: {run.system.title}" if run.system else "",
        f"{len(dataset.pools[1])} systems pooled" if dataset.pools and not run.system else "",
        f"judge: {', '.join(judges)}" if judges else "",
        text.when(run.created),
        run.creator and f"by {run.creator}",
        " ".join(f"#{tag}" for tag in run.tags),
    )


def _judge_title(judge: Judge) -> str:
    model = judge.connection.model if judge.connection else ""
    return judge.name if model in judge.name else f"{judge.name} ({model})"


def progress(run: Run) -> None:
    if run.status != "completed":
        fraction, words = wording.progress(run)
        st.progress(fraction, text.plain(" · ".join(filter(None, [words, *wording.pace(run)]))))
    if run.status == "running" and run.heartbeat.last_error:
        text.facts(f"Last error: {run.heartbeat.last_error}")
    if run.status == "paused":
        st.warning(text.plain(run.reason))
    starting.mended(run)


def buttons(workspace: Workspace, run: Run) -> None:
    """Draw a run's buttons. Keep them out of polling fragments, whose ticks close dialogs."""
    if not workspace.person.may("editor"):
        return
    runs = workspace.runs
    if run.active:
        if st.button("Stop", key=f"stop-{run.id}", disabled=run.status == "stopping"):
            consequence = "Scores so far are kept, and you can resume later."
            forms.confirm(
                "Stop this run?",
                consequence,
                "Stop run",
                partial(runs.stop, run.id),
                forms.done("The run is stopping."),
            )
        return
    if run.repeatable:
        resume_buttons(workspace, run)
        label = "Run all rows" if run.trial_of else "Run again"
        dataset = run.purpose == "evaluation" and runs.dataset_to_repeat(run)
        if dataset and st.button(label, key=f"again-{run.id}"):
            starting.run_again(workspace, run, dataset)

    if run.purpose == "evaluation" and st.button("Rename", key=f"rename-{run.id}"):
        _describe(workspace, run)
    go_to = None if run.about else "runs"
    forms.delete(workspace, "run", run.id, run.name, runs.delete, go_to=go_to)


def resume_buttons(workspace: Workspace, run: Run) -> None:
    resume, then = partial(workspace.runs.resume, run.id), forms.done("The run goes on.")
    key = f"go-on-{run.id}"
    if run.status != "completed":
        if run.budget is None:
            forms.once(workspace, "Resume", resume, then, key, type="primary")
        elif forms.button(workspace, "Resume", key=f"resume-{run.id}", type="primary"):
            _resume_within_budget(workspace, run)
    if failed := run.failed + run.failed_outputs:
        retry = partial(resume, retry_failures=True)
        forms.once(workspace, f"Retry {failed:,} failed", retry, then, key)


@forms.dialog("Resume")
def _resume_within_budget(workspace: Workspace, run: Run) -> None:
    usage = workspace.results.usage(run)
    st.text(f"{total(run, usage)} {forecast(run, usage)}")
    form = forms.Form(f"resume-{run.id}-{run.budget}")
    resume = partial(workspace.runs.resume, run.id, budget=starting.new_budget(form, run))
    form.submit("Resume run", resume, forms.done("The run goes on."), type="primary")


@forms.dialog("Name, description and tags")
def _describe(workspace: Workspace, run: Run) -> None:
    form = forms.Form(f"describe-{run.id}-{hash((run.name, run.description, *run.tags))}")
    name = st.text_input("Name", run.name, **form.kept("name"))
    description = st.text_input("Description", run.description, **form.kept("description"))
    tags = st.text_input("Tags, separated by commas", ", ".join(run.tags), **form.kept("tags"))
    save = partial(workspace.runs.describe, run, name, description, tags.split(","))
    form.submit("Save", save, forms.done("The change is saved."), type="primary")


def redraw_interval(run: Run) -> int | None:
    """Return the seconds between redraws. Each slows the run a little, so long runs get fewer."""
    if not run.active:
        return None
    return 1 if run.total <= LONG_RUN else 3


def live_progress(workspace: Workspace, run: Run) -> None:
    @st.fragment(run_every=redraw_interval(run))
    def draw() -> None:
        progress(refreshed(workspace, run))

    draw()


def refreshed(workspace: Workspace, run: Run) -> Run:
    """Reload the run. A change of status, or its first score, redraws the whole page."""
    if not run.active:
        return run
    try:
        now = workspace.runs.get(run.id)
    except NotFound:
        forms.refresh()
        return run
    if now.status != run.status or (now.done and not run.done):
        forms.refresh()
    return now


def job_heading(workspace: Workspace, job: Run, title: str) -> None:
    with layout.row():
        st.markdown(f"**{text.plain(title)}**")
        badge(job)
        st.space("stretch")
        buttons(workspace, job)
    live_progress(workspace, job)
