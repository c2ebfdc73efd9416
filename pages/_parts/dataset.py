"""A dataset's rows, to read or edit, and how they stand if they are a regression set."""

from functools import partial
from math import ceil

import streamlit as st

from pages._shared import (
    choices,
    forms,
    layout,
    links,
    lists,
    row_detail,
    run_controls,
    samples,
    text,
)
from pages._shared.upload import options
from ragjudge_core.datasets import UnmappedColumns
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.regressions.checks import Checks, Standing, ci_commands, tally
from ragjudge_core.features.regressions.editing import Editing, with_typed
from ragjudge_core.features.regressions.keeping import REASON, SOURCE
from ragjudge_core.records import Dataset, Run, Sample
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace, run_settings
from ragjudge_core.workspace.imports import DatasetFile

PAGE = 10


def cases(
    workspace: Workspace,
    dataset: Dataset,
    standings: list[Standing] | None,
    run: Run | None,
    *,
    editable: bool,
) -> list[int]:
    """Draw the rows that match the filters, and return their positions."""
    with layout.row():
        positions = Editing(workspace).find(dataset, lists.search())
        if standings and (wanted := _standing_filter(standings)):
            positions = [at for at in positions if standings[at].title == wanted]
        st.caption(counted(len(positions), "row"), width="content")
        if editable and forms.button(workspace, "Add a row"):
            _edit(workspace, dataset, Sample(row=0, query=""))
    if not positions:
        st.info("Nothing matches. Clear the search or the filter.")
        return positions
    listing, detail = st.columns([2, 3], gap="medium")
    with listing:
        buttons, pages = st.container(gap="xxsmall", key="row-list"), ceil(len(positions) / PAGE)
        page = st.pagination(pages, key=f"page-{dataset.series}-{pages}") if pages > 1 else 1
    shown = positions[(page - 1) * PAGE : page * PAGE]
    rows = dict(zip(shown, workspace.datasets.at(dataset, shown), strict=True))
    opened = next((at for at in shown if str(at + 1) == st.query_params.get("row")), shown[0])
    for at, sample in rows.items():
        facts = f"{sample.row} · {standings[at].title}" if standings else f"Row {sample.row}"
        buttons.button(
            f"{text.plain(sample.query[:120])}\n\n:small[{facts}]",
            key=f"case-{at}",
            on_click=partial(links.keep, row=at + 1),
            type="primary" if at == opened else "secondary",
            width="stretch",
        )
    with detail, st.container(border=True):
        _heading(workspace, dataset, rows[opened], editable=editable)
        if standings:
            _standing(workspace, rows[opened], standings[opened], run)
        row_detail.texts(rows[opened], [])
    return positions


def _standing_filter(standings: list[Standing]) -> str | None:
    titles = {title: title for title in tally(standings)}
    return choices.one(
        "Standing",
        titles,
        "standing",
        param="standing",
        clears=["row"],
        placeholder="All cases",
        label_visibility="collapsed",
        width=200,
    )


def _heading(workspace: Workspace, dataset: Dataset, sample: Sample, *, editable: bool) -> None:
    with layout.row():
        st.header(f"Row {sample.row}", anchor=False)
        if editable and forms.button(workspace, "Edit"):
            _edit(workspace, dataset, sample)
        if editable and forms.button(workspace, "Remove"):
            forms.confirm(
                f"Remove row {sample.row}?",
                "This makes a new version. Earlier versions and their runs keep the row.",
                "Remove row",
                partial(Editing(workspace).replace, dataset, sample, None),
                forms.done("The row is removed."),
            )


def _standing(workspace: Workspace, sample: Sample, standing: Standing, run: Run | None) -> None:
    st.markdown(f"**{standing.title}.** {text.plain(standing.reason)}")
    if run and standing.position is not None:
        [row] = workspace.results.at(run, [standing.position])
        links.to_row(run, row, "Read the new answer")
    if source := sample.extra.get(SOURCE):
        text.facts(f"Below is the row as it was kept, from {source}", sample.extra.get(REASON, ""))


@forms.dialog("A row", width="medium")
def _edit(workspace: Workspace, dataset: Dataset, seen: Sample) -> None:
    form = forms.Form(f"edit-{dataset.series}-{hash(seen.model_dump_json())}")
    editing = Editing(workspace)
    query = st.text_area("Question", seen.query, 68, **form.kept("query"))
    edited = samples.expectation(form, seen)
    with st.expander("Answer, passages and category"):
        answer = st.text_area("Answer", seen.answer or "", **form.kept("answer"))
        passages = [
            st.text_area(f"Passage {n}", shown, **form.kept(f"passage-{n}"))
            for n, shown in enumerate([*(x.text for x in seen.contexts or []), ""], 1)
        ]
        category = st.text_input("Category", seen.category or "", **form.kept("category"))
    edited = with_typed(edited, passages, query=query, answer=answer, category=category)

    def save() -> Dataset:
        return (
            editing.replace(dataset, seen, edited) if seen.query else editing.add(dataset, [edited])
        )

    form.submit("Save", save, forms.done("The row is saved, in a new version."), type="primary")


def checking(
    workspace: Workspace,
    dataset: Dataset,
    standings: list[Standing],
    runs: list[Run],
    completed: Run | None,
) -> None:
    with layout.row(border=True):
        counts = " · ".join(f"{title}: {n:,}" for title, n in tally(standings).items())
        line = st.container(gap=None)
        line.markdown(f"**{counts}**")
        with line:
            if completed:
                checked = f"Checked by {completed.name}, {text.when(completed.created)}"
                links.to("results", text.plain(checked), run=completed.id)
            else:
                st.caption("Get new answers to these questions, to see which are fixed.")
        if forms.button(workspace, "Check a file of new answers"):
            _from_a_file(workspace, dataset)
        if forms.button(workspace, "Check a live system"):
            if not (systems := workspace.systems.all()):
                forms.say("Describe your system first. Then come back to check it.")
                links.go("system")
            used = next((run.system.id for run in runs if run.system), None)
            system = next((each for each in systems if each.id == used), systems[0])
            links.go("new_run", dataset=dataset.id, system=system.id or "")
    if runs and runs[0].active:
        run_controls.live_progress(workspace, runs[0])
    if completed and completed.repeatable:
        with st.expander("Guard these in CI"):
            _for_ci(workspace, dataset, completed)


@forms.dialog("Check a file of new answers", width="large")
def _from_a_file(workspace: Workspace, dataset: Dataset) -> None:
    form, checks = forms.Form(f"answers-{dataset.id}"), Checks(workspace)
    label = "A spreadsheet, log or export of traces. Its answers are matched by their questions."
    if not (upload := st.file_uploader(label, key=form.key("file"))):
        return
    key = upload.file_id
    with text.errors_shown():
        file = DatasetFile.of_stream(upload.name, upload, options.chosen(key))
        file, _ = workspace.imports.as_remembered(file)
        try:
            with file.reader() as reader:
                options.show(key, reader, expanded="answer" not in reader.mapping)
        except UnmappedColumns as error:
            st.warning(text.plain(f"{error.finding} Choose from the columns below."))
            options.show(key, error.outline, expanded=True)
            return
        answered = checks.answered(workspace.datasets.each_sample(dataset), file.samples())
        st.text(answered.sentence)
        form.submit(
            "Choose the metrics",
            partial(checks.store, answered, dataset, upload.name),
            lambda stored: links.go("new_run", dataset=stored.id),
            type="primary",
        )


def _for_ci(workspace: Workspace, dataset: Dataset, run: Run) -> None:
    st.markdown(
        "Keep these three files in your repository, and paste the commands into your CI job. It "
        "then fails when a case that passed in the latest check breaks."
    )
    files = {
        "cases.jsonl": partial(workspace.datasets.export, dataset, "jsonl"),
        "baseline.jsonl": partial(ResultFiles(workspace).export, run, "jsonl"),
        "ragjudge-settings.json": partial(run_settings.as_file, run),
    }
    with layout.row():
        for name, write in files.items():
            st.download_button(name, write, name, on_click="ignore", icon=":material/download:")
    st.code(ci_commands(run), "sh", wrap_lines=True)
