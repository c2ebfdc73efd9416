from functools import partial
from math import ceil

import streamlit as st

from pages._shared import (
    choices,
    forms,
    layout,
    links,
    row_detail,
    run_controls,
    samples,
    sign_in,
    text,
)
from pages._shared.upload import options
from ragjudge_core.datasets import UnmappedColumns
from ragjudge_core.features import run_settings
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.features.downloads.dataset_files import FORMATS
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.regressions.checks import Checks, Standing, ci_commands, tally
from ragjudge_core.features.regressions.editing import (
    REASON,
    SOURCE,
    Editing,
    is_regression_set,
    with_typed,
)
from ragjudge_core.records import Dataset, Run, Sample
from ragjudge_core.results import wording
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace.imports import DatasetFile, usable

workspace = sign_in.workspace()
editing = Editing(workspace)


def cases(
    dataset: Dataset, standings: list[Standing] | None, run: Run | None, *, editable: bool
) -> list[int]:
    """Draw the rows that match the filters, and return their positions."""
    with layout.row():
        positions = editing.find(dataset, layout.search_box())
        offered = list(tally(standings or []))
        if standings and (
            wanted := choices.in_line("Standing", offered, "standing", "All cases", 200, ["row"])
        ):
            positions = [at for at in positions if standings[at].title == wanted]
        st.caption(counted(len(positions), "row"), width="content")
        if editable and forms.button("Add a row"):
            edit_row(dataset, Sample(row=0, query=""))
    if not positions:
        st.info("Nothing matches. Clear the search or the filter.")
        return positions
    listing, detail = st.columns([2, 3], gap="medium")
    with listing:
        pages = ceil(len(positions) / layout.PAGE)
        buttons, key = st.container(gap="xxsmall", key="row-list"), f"page-{dataset.series}-{pages}"
        shown = positions[layout.page_of(len(positions), key=key)]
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
        row_heading(dataset, rows[opened], editable=editable)
        if standings:
            row_standing(rows[opened], standings[opened], run)
        row_detail.texts(rows[opened], [])
    return positions


def row_heading(dataset: Dataset, sample: Sample, *, editable: bool) -> None:
    with layout.row():
        st.header(f"Row {sample.row}", anchor=False)
        if editable and forms.button("Edit"):
            edit_row(dataset, sample)
        if editable and forms.button("Remove", type="tertiary"):
            forms.confirm(
                f"Remove row {sample.row}?",
                "This makes a new version. Earlier versions and their runs keep the row.",
                "Remove row",
                partial(editing.replace, dataset, sample, None),
                "The row is removed.",
            )


def row_standing(sample: Sample, standing: Standing, run: Run | None) -> None:
    st.markdown(f"**{standing.title}.** {text.plain(standing.reason)}")
    if run and standing.position is not None:
        [row] = workspace.results.at(run, [standing.position])
        links.to_row(run, row, "Read the new answer")
    if source := sample.extra.get(SOURCE):
        text.facts(f"Below is the row as it was kept, from {source}", sample.extra.get(REASON, ""))


@forms.dialog("A row", width="medium")
def edit_row(dataset: Dataset, seen: Sample) -> None:
    form = forms.Form(f"edit-{dataset.series}-{hash(seen.model_dump_json())}")
    query = form.area("Question", seen.query, height=68)
    edited = samples.expectation(form, seen)
    with st.expander("Answer, passages and category"):
        answer = form.area("Answer", seen.answer or "")
        passages = [
            st.text_area(f"Passage {n}", shown, **form.kept(f"passage-{n}"))
            for n, shown in enumerate([*(each.text for each in seen.contexts or []), ""], 1)
        ]
        category = form.text("Category", seen.category or "")
    edited = with_typed(edited, passages, query=query, answer=answer, category=category)
    save = partial(editing.add, dataset, [edited])
    if seen.query:
        save = partial(editing.replace, dataset, seen, edited)
    form.submit("Save", save, "The row is saved, in a new version.", type="primary")


def checking(
    dataset: Dataset, standings: list[Standing], runs: list[Run], completed: Run | None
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
        if forms.button("Check a file of new answers", type="primary"):
            check_a_file(dataset)
        if forms.button("Check a live system"):
            if not (systems := workspace.systems.all()):
                forms.finish("Describe your system first. Then come back to check it.", "system")
            used = next((run.system.id for run in runs if run.system), None)
            system = next((each for each in systems if each.id == used), systems[0])
            links.go("new_run", dataset=dataset.series, system=system.id or "")
    if runs and runs[0].active:
        run_controls.live_progress(workspace, runs[0])
    if completed and completed.repeatable:
        with st.expander("Guard these in CI"):
            offer_ci_files(dataset, completed)


@forms.dialog("Check a file of new answers", width="large")
def check_a_file(dataset: Dataset) -> None:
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
        with file.reader() as reader:  # They are masked once they have joined their cases.
            answered = checks.answered(workspace.datasets.each_sample(dataset), usable(reader))
        st.text(answered.sentence)
        form.submit(
            "Choose the metrics",
            partial(checks.store, answered, dataset, upload.name),
            links.evaluate,
            type="primary",
        )


def offer_ci_files(dataset: Dataset, run: Run) -> None:
    st.markdown(
        "Keep these three files in your repository, and paste the commands into your CI job. It "
        "then fails when a case that passed in the latest check breaks."
    )
    files = {
        "cases.jsonl": partial(dataset_files.export, workspace, dataset, "jsonl"),
        "baseline.jsonl": partial(ResultFiles(workspace).export, run, "jsonl"),
        "ragjudge-settings.json": partial(run_settings.as_file, run),
    }
    with layout.row():
        for name, write in files.items():
            layout.download(name, write, name, icon=":material/download:")
    st.code(ci_commands(run), "sh", wrap_lines=True)


if not (versions := editing.versions(st.query_params.get("id", ""))):
    layout.heading("Dataset")
    links.dead_end(
        "There is no such dataset. If it was deleted, an editor can restore it from the trash.",
        "datasets",
        "See the datasets",
    )

latest = dataset = versions[0]
with layout.heading(text.plain(latest.name)):
    if earlier := {str(each.version): each for each in versions[1:]}:
        titles = {n: f"Version {n}, {text.when(each.created)}" for n, each in earlier.items()}
        unset = f"Version {latest.version}, the latest"
        chosen = choices.in_line("Version", titles, "version", unset, 260, ["row"])
        dataset = earlier.get(chosen or "", latest)
    downloads = st.popover("Download", icon=":material/download:")
    if dataset != latest:

        def restored(_: object) -> None:
            links.keep(version=None)
            forms.finish(f"The rows of version {dataset.version} are now the latest.")

        forms.once("Restore this version", partial(editing.restore, dataset), restored)
    elif not is_regression_set(dataset) and forms.button("Evaluate", type="primary"):
        links.evaluate(dataset)
text.facts(
    wording.counted(dataset.size, "row"),
    f"version {dataset.version}",
    text.when(dataset.created),
    dataset.creator and f"by {dataset.creator}",
)

standings, run = None, None
if dataset == latest and is_regression_set(dataset):
    runs = Checks(workspace).runs(dataset)
    run = next((each for each in runs if each.status == "completed"), None)
    standings = Checks(workspace).standings(dataset)
    checking(dataset, standings, runs, run)

positions = cases(dataset, standings, run, editable=dataset == latest)
some = positions if len(positions) < dataset.size else None
with downloads:
    if some is not None:
        st.caption(f"The {wording.counted(len(some), 'row')} in the list.")
    for kind, format in FORMATS.items():
        write = partial(dataset_files.export, workspace, dataset, kind, some)
        name = f"{dataset.name}.{format.extension}"
        layout.download(format.title, write, name, width="stretch", disabled=not positions)
