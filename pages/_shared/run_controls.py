"""A run's life on the pages: its estimate and budget, status, progress, buttons and repeats."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import forms, layout, links, text, upload
from ragjudge_core.datasets import FIELDS, UnmappedColumns
from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.compare import starting
from ragjudge_core.features.jobs import Job, Jobs
from ragjudge_core.records import Check, Dataset, Estimate, Judge, Run, System
from ragjudge_core.results import costs, wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.runs import NewBudget

Colour = Literal["blue", "green", "orange", "gray", "violet"]
COLOURS: dict[str, Colour] = {"running": "blue", "completed": "green", "paused": "orange"}
MAX_STOPPED = 3
LONG_RUN = 5000  # Scores, not rows.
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


def heading(run: Run) -> DeltaGenerator:
    """Draw a page's title with the run's status, and return a container for buttons."""
    with (line := layout.row()):
        st.title(text.plain(run.name), anchor=False, width="content")
        badge(run)
        st.space("stretch")
    return line.container(horizontal=True, width="content")  # On a phone they stay together.


def facts(workspace: Workspace, run: Run) -> None:
    judges = dict.fromkeys(_judge_name(each.judge) for each in run.checks if each.judge.is_a_model)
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


def _judge_name(judge: Judge) -> str:
    model = judge.connection.model if judge.connection else ""
    return judge.name if model in judge.name else f"{judge.name} ({model})"


def _progress(run: Run) -> None:
    if run.status != "completed":
        fraction, words = wording.progress(run)
        st.progress(fraction, text.plain(" · ".join(filter(None, [words, *wording.pace(run)]))))
    if run.status == "running" and run.heartbeat.last_error:
        text.facts(f"Last error: {run.heartbeat.last_error}")
    if run.status == "paused":
        st.warning(text.plain(run.reason))
    mended(run)


def buttons(workspace: Workspace, run: Run, others: forms.Actions | None = None) -> None:
    """Draw a run's buttons. Keep them out of polling fragments, whose ticks close dialogs."""
    runs, rare = workspace.runs, dict(others or {})
    if workspace.person.may("editor") and run.active:
        stop_button(workspace, run)
    elif workspace.person.may("editor"):
        if run.repeatable:
            resume_buttons(workspace, run)
            label = "Run all rows" if run.trial_of else "Run again"
            dataset = run.purpose == "evaluation" and runs.dataset_to_repeat(run)
            if dataset and st.button(label, key=f"again-{run.id}"):
                run_again(workspace, run, dataset)
        go_to = None if run.about else "runs"
        rare["Rename"] = run.purpose == "evaluation" and partial(_describe, workspace, run)
        rare["Delete"] = partial(forms.ask_to_delete, "run", run.id, run.name, runs.delete, go_to)
    forms.more(run.id, rare)


def stop_button(workspace: Workspace, run: Run, noun: str = "run", kept: str = "Scores") -> None:
    if st.button("Stop", key=f"stop-{run.id}", disabled=run.status == "stopping"):
        consequence = f"{kept} so far are kept, and you can resume later."
        stop, said = partial(workspace.runs.stop, run.id), f"The {noun} is stopping."
        forms.confirm(f"Stop this {noun}?", consequence, f"Stop {noun}", stop, said)


def resume_buttons(workspace: Workspace, run: Run) -> None:
    resume, then = partial(workspace.runs.resume, run.id), "The run goes on."
    key = f"go-on-{run.id}"
    if run.status != "completed":
        if run.budget is None:
            forms.once("Resume", resume, then, key, type="primary")
        elif forms.button("Resume", key=f"resume-{run.id}", type="primary"):
            _resume_within_budget(workspace, run)
    if failed := run.failed + run.failed_outputs:
        retry = partial(resume, retry_failures=True)
        forms.once(f"Retry {failed:,} failed", retry, then, key)


@forms.dialog("Resume")
def _resume_within_budget(workspace: Workspace, run: Run) -> None:
    usage = workspace.results.usage(run)
    st.text(f"{costs.total(run, usage)} {costs.forecast(run, usage)}")
    form = forms.Form(f"resume-{run.id}-{run.budget}")
    resume = partial(workspace.runs.resume, run.id, budget=new_budget(form, run))
    form.submit("Resume run", resume, "The run goes on.", type="primary")


@forms.dialog("Name, description and tags")
def _describe(workspace: Workspace, run: Run) -> None:
    form = forms.Form(f"describe-{run.id}-{hash((run.name, run.description, *run.tags))}")
    name = form.text("Name", run.name)
    description = form.text("Description", run.description)
    tags = form.text("Tags, separated by commas", ", ".join(run.tags))
    save = partial(workspace.runs.describe, run, name, description, tags.split(","))
    form.submit("Save", save, "The change is saved.", type="primary")


def live_progress(
    workspace: Workspace, run: Run, then: Callable[[Run], None] | None = None
) -> None:
    """Draw the run's progress while it lasts, and after it whatever `then` draws of the run."""
    seconds = 1 if run.total <= LONG_RUN else 3  # Each redraw slows the run a little.

    @st.fragment(run_every=seconds if run.active else None)
    def draw() -> None:
        now = _refreshed(workspace, run)
        _progress(now)
        if then:
            then(now)

    draw()


def _refreshed(workspace: Workspace, run: Run) -> Run:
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


def status(workspace: Workspace, run: Run, title: str | None = None) -> None:
    """Draw a run's status, buttons and progress, under a title or else a link to its results."""
    with layout.row():
        if title:
            st.markdown(f"**{text.plain(title)}**")
        else:
            links.to("results", f"**{text.plain(run.name)}**", run=run.id)
        badge(run)
        st.space("stretch")
        buttons(workspace, run)
    live_progress(workspace, run)


def estimate(found: Estimate) -> None:
    with st.container(gap="xxsmall", key="estimate"):
        for title, line in costs.estimate_lines(found).items():
            st.markdown(f"**{title}:** {text.plain(line)}")
    if not found.measured:
        st.caption(
            "This model is new here, so its speed and the length of its replies are guesses."
        )


def budget(form: forms.Form, value: float | None = None) -> float | None:
    hint = "The run pauses before this is crossed. It needs a list price, or your own prices."
    return form.number("Budget, in dollars", value, placeholder="No limit", help=hint)


def calls_llm(checks: list[Check], system: System | None) -> bool:
    return any(check.judge.connection for check in checks) or bool(system and system.connection)


def reuse(form: forms.Form) -> bool:
    return form.tick(
        "Reuse earlier judgments",
        True,
        help="The very same prompt to the same judge is then not paid for twice.",
    )


def offer_job(workspace: Workspace, job: Job, label: str) -> None:
    if not workspace.person.may("editor"):
        st.caption("An editor can start this.")
        return
    estimate(Jobs(workspace).estimate(job))
    form = forms.Form(f"{job.purpose}-{'-'.join(job.about)}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=220):
            limit = budget(form) if job.checks[0].judge.connection else None
        begin = partial(Jobs(workspace).start, job, limit)
        form.submit(label, begin, f"{job.name} has started.", type="primary")


@forms.dialog("Start a new run with these settings", width="medium")
def run_again(workspace: Workspace, run: Run, dataset: Dataset) -> None:
    with text.errors_shown():
        run = workspace.runs.as_repeated(run)
        mended(run)
        if dataset.id not in (run.dataset_id, run.trial_of) and dataset.version > 1:
            text.facts(
                f"The dataset was edited, so its latest version, {dataset.version}, is used."
            )
        form = forms.Form(f"again-{run.id}-{run.budget}")
        files = st.file_uploader(
            f"The new run scores the rows of “{text.plain(dataset.name)}” again, unless you drop "
            "in a new file. A new file is read in the same way, and gets the same metrics and "
            "judge.",
            accept_multiple_files=True,
            key=form.key("files"),
        )
        judged = any(check.judge.connection for check in run.checks)
        run = run.replace(options=run.options.replace(cache=reuse(form) if judged else True))
        if files:
            _on_file(workspace, form, run, dataset, *upload.as_one(files))
            return
        expected = workspace.runs.estimate(dataset, run.checks, run.options, run.system)
        limit = _priced(form, run, expected)
        again = partial(workspace.runs.again, run.id, cache=run.options.cache, budget=limit)
        form.submit("Start run", again, links.open_run, type="primary")


def mended(run: Run) -> None:
    for change in run.changes:
        st.caption(f":material/build: {text.plain(change)}")


def new_budget(form: forms.Form, run: Run) -> NewBudget:
    typed = budget(form, run.budget)
    return "unlimited" if typed is None else typed


def _on_file(
    workspace: Workspace, form: forms.Form, run: Run, earlier: Dataset, file: DatasetFile, key: str
) -> None:
    left, right = st.columns([2, 1])
    name = left.text_input("Name", upload.usual_name(file), key=form.key(f"name-{key}"))
    with right:
        drawn = earlier.size if earlier.drawn_from else None
        sample = form.whole_number("Random sample of", drawn, placeholder="All rows")
    file = starting.read_as(earlier, file, sample)
    try:
        outline, preview = upload.checked(workspace, file, key)
    except UnmappedColumns as error:
        advice = "It is not laid out like the earlier file, so upload it on the Datasets page."
        raise UserError(f"{error.finding} {advice}") from None
    text.facts(
        wording.counted(starting.size(earlier, preview), "row"),
        "only “{1}” under “{0}”".format(*earlier.part) if earlier.part else "",
        *(f"{FIELDS[field]}: {column}" for field, column in outline.mapping.items()),
    )
    if cautions := starting.cautions(run, earlier, preview):
        st.warning("  \n".join(map(text.plain, cautions)))
    repeating = starting.Repeats(workspace)
    limit = _priced(form, run, repeating.estimate(run, earlier, preview))

    def compare(new: Run) -> None:
        if run.status != "completed":
            links.open_run(new)
        links.compare([run, new])

    start = partial(repeating.start, run, earlier, name, file, limit)
    form.submit("Start run", start, compare, type="primary")


def _priced(form: forms.Form, run: Run, expected: Estimate) -> NewBudget:
    """Show the estimate, and ask for a budget if the run calls an LLM."""
    estimate(expected)
    if not calls_llm(run.checks, run.system):
        return None
    limit = new_budget(form, run)
    if isinstance(limit, float) and limit < expected.cost[0]:
        st.warning("That is below the estimate, so the run will probably pause early.")
    return limit


def unfinished(runs: list[Run]) -> list[Run]:
    """Choose the runs that are going, or wait to go on. Those stopped long ago were given up."""
    stopped = [run for run in runs if run.status == "stopped" and run.repeatable][:MAX_STOPPED]
    # A day that waits its turn, or has used its budget, needs no one.
    tended = [x for x in runs if x.is_traffic and (x.is_out_of_budget or x.status == "queued")]
    going = (run for run in runs if run.active or run.status == "paused" or run in stopped)
    return [run for run in going if run not in tended]
