"""What comes before a run or a job starts: its estimate, its budget, and repeating a run."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages._shared import forms, links, text, upload
from ragjudge_core.datasets import FIELDS, UnmappedColumns
from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import repeats
from ragjudge_core.records import Dataset, Estimate, Run
from ragjudge_core.results import wording
from ragjudge_core.results.costs import estimate_lines
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.runs import Job, NewBudget


def estimate(found: Estimate) -> None:
    with st.container(gap="xxsmall", key="estimate"):
        for title, line in estimate_lines(found).items():
            st.markdown(f"**{title}:** {text.plain(line)}")
    if not found.measured:
        st.caption("This model is new here, so the ranges are wide until it has been used.")


def budget(form: forms.Form, value: float | None = None) -> float | None:
    return form.number(
        "Budget, in dollars",
        value,
        placeholder="No limit",
        help="The run pauses before this is crossed. It needs a list price, or your own prices.",
    )


def reuse(form: forms.Form) -> bool:
    return st.checkbox(
        "Reuse earlier judgments",
        True,
        help="The very same prompt to the same judge is then not paid for twice.",
        **form.kept("reuse"),
    )


def offer_job(
    workspace: Workspace,
    job: Job,
    label: str,
    start: Callable[[Job, float | None], Run] | None = None,
) -> None:
    if not workspace.person.may("editor"):
        st.caption("An editor can start this.")
        return
    estimate(workspace.jobs.estimate(job))
    form = forms.Form(f"{job.purpose}-{'-'.join(job.about)}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=220):
            limit = budget(form) if job.checks[0].judge.connection else None
        begin = partial(start or workspace.jobs.start, job, limit)
        form.submit(label, begin, forms.done(f"{job.name} has started."), type="primary")


@forms.dialog("Start a new run with these settings", width="medium")
def run_again(workspace: Workspace, run: Run, dataset: Dataset) -> None:
    with text.errors_shown():
        run = workspace.runs.as_repeated(run)
        mended(run)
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
    file = repeats.read_as(earlier, file, sample)
    try:
        outline, preview = upload.checked(workspace, file, key)
    except UnmappedColumns as error:
        advice = "It is not laid out like the earlier file, so upload it on the Datasets page."
        raise UserError(f"{error.finding} {advice}") from None
    text.facts(
        wording.counted(repeats.size(earlier, preview), "row"),
        "only “{1}” under “{0}”".format(*earlier.part) if earlier.part else "",
        *(f"{FIELDS[field]}: {column}" for field, column in outline.mapping.items()),
    )
    if cautions := repeats.cautions(run, earlier, preview):
        st.warning("  \n".join(map(text.plain, cautions)))
    repeating = repeats.Repeats(workspace)
    limit = _priced(form, run, repeating.estimate(run, earlier, preview))

    def compare(new: Run) -> None:
        if run.status != "completed":
            links.open_run(new)
        links.go("compare", baseline=run.id, run=new.id)

    start = partial(repeating.start, run, earlier, name, file, limit)
    form.submit("Start run", start, compare, type="primary")


def _priced(form: forms.Form, run: Run, expected: Estimate) -> NewBudget:
    """Show the estimate, and ask for a budget if the run calls an LLM."""
    estimate(expected)
    if not any(x.judge.connection for x in run.checks) and not (
        run.system and run.system.connection
    ):
        return None
    limit = new_budget(form, run)
    if isinstance(limit, float) and limit < expected.cost[0]:
        st.warning("That is below the estimate, so the run will probably pause early.")
    return limit
