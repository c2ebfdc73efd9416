"""The steps that preview uploaded files or pasted text and store them as a dataset."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import PurePath

import streamlit as st
from streamlit.typing import UploadedFile

from pages._shared import choices, forms, layout, links, samples, text
from pages._shared.upload import fixes, options
from ragjudge_core.datasets import FIELDS, DatasetReader, UnmappedColumns
from ragjudge_core.datasets.columns import mapped_twice, quoted_list
from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.records import Dataset, ReadOptions, Run
from ragjudge_core.results import wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import PREVIEW_ROWS, missing_fields_advice
from ragjudge_core.workspace.imports import DatasetFile, Preview
from ragjudge_core.workspace.splitting import Census, pooling
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

LARGE = 1000  # With more rows than this, a sample is suggested.
SUGGESTED_SAMPLE = 300
MAX_RUNS = 10  # Compare shows this many.
WHOLE = ""


def as_one(uploads: list[UploadedFile]) -> tuple[DatasetFile, str]:
    """Join uploads into one file to import, and give a key that is unique to it."""
    first, *others = (DatasetFile.of_stream(each.name, each) for each in uploads)
    return replace(first, others=others), "-".join(each.file_id for each in uploads)


def usual_name(file: DatasetFile) -> str:
    return PurePath(file.name.removesuffix(".gz")).stem[:MAX_NAME_LENGTH]


def show(workspace: Workspace, file: DatasetFile, key: str) -> None:
    """Preview a file and offer to save it. `key` must be unique to the file."""
    recalled = _recall(workspace, file, key)
    chosen = options.chosen(key)
    fixed = chosen.replace(fixes=fixes.made(key, chosen))
    file = replace(file, options=Projects(workspace).current().options(fixed))
    try:
        outline, preview = checked(workspace, file, key)
    except UnmappedColumns as error:
        st.warning(text.plain(f"{error.finding} Choose from the columns below."))
        options.show(key, error.outline, expanded=True)
        return
    except UserError:
        if not recalled:
            options.offer_reset(key)
        raise
    if not preview.size:
        options.show(key, outline, expanded=True)
        fixes.show(key, file.options, preview)
        options.leave_out(key)
        return

    whole = f" of {preview.rows_read:,}" if preview.rows_read > preview.size else ""
    st.header(f"{wording.counted(preview.size, 'row')}{whole} ready", anchor=False)
    _understood(outline, preview)
    options.masking(key, preview, may_keep=not workspace.settings.always_mask)
    if preview.rows_read > SUGGESTED_SAMPLE or "time" in outline.mapping:
        _offer_part(workspace, key, preview, dated="time" in outline.mapping)
    saving = st.container()  # It is above the rows, so a small screen shows it.
    more = options.show(key, outline, expanded=chosen.has_own_columns)
    with saving if preview.census.system_column else more:
        split_by = _split_column(key, preview.census)
    fixes.show(key, file.options, preview)
    samples.table(preview.samples)
    if notes := [x.message for x in preview.problems if not x.blocking and x.row is not None]:
        st.warning("  \n".join(map(text.plain, notes)))
    options.leave_out(key)
    with saving:
        _save(workspace, file, outline, preview, key, split_by)


def checked(workspace: Workspace, file: DatasetFile, key: str) -> tuple[DatasetReader, Preview]:
    """Check the file once, and show its first rows meanwhile, since a large file is slow."""
    bar, first_rows = st.empty(), st.empty()

    def progress(fraction: float, rows: int) -> None:
        bar.progress(fraction, f"Checking every row: {rows:,} so far")

    if st.session_state.get("previewed") != (key, file.options):
        with st.spinner("Reading the file"), ExitStack() as files:
            files.callback(bar.empty)
            files.callback(first_rows.empty)
            reader = files.enter_context(file.reader(hasty=True))
            with first_rows.container():
                st.caption("These first rows are provisional until the whole file has been read.")
                first = islice(reader.first_samples(), PREVIEW_ROWS)
                samples.table(list(map(Masker(file.options).sample, first)))
            if reader.provisional:
                reader = files.enter_context(file.reader())
            st.session_state.preview = reader, workspace.imports.preview(file, reader, progress)
        st.session_state.previewed = (key, file.options)
    found: tuple[DatasetReader, Preview] = st.session_state.preview
    return found


def _split_column(key: str, census: Census) -> str | None:
    """Give the column to split by. One that names the systems is chosen from the start."""
    systems = census.system_column
    columns = dict.fromkeys([*filter(None, [systems]), *census.dividing(MAX_RUNS)])
    if not columns:
        return None
    titles = {x: f"One for each “{x}” ({len(census.parts(x))} runs)" for x in columns}
    titles[WHOLE] = "One for all the rows"
    key = "-".join([key, "split", *columns])
    column = choices.one("Runs", titles, key, systems or WHOLE, width=400)
    if column:
        names = ", ".join(name[:40] for name in census.parts(column))
        text.facts(f"Each becomes a dataset of its own: {names}.")
    if census.pools and column != systems:
        st.warning(text.plain(pooling(*census.pools)))
    return column or None


def _recall(workspace: Workspace, file: DatasetFile, key: str) -> bool:
    """Start from the choices made for the last file of this shape, and tell whether that shows."""
    if f"{key}-earlier" not in st.session_state:
        st.session_state[f"{key}-earlier"] = found = workspace.imports.remembered(file)
        if found and found.layout:
            options.start_from(key, found.layout)
    earlier: Dataset | None = st.session_state[f"{key}-earlier"]
    if not earlier or options.chosen(key).layout == ReadOptions():
        return False
    with layout.row():
        text.facts(f"The reading options start as they were for “{earlier.name}”.")
        options.offer_reset(key)
    return True


def _understood(outline: DatasetReader, preview: Preview) -> None:
    text.facts(
        outline.format,
        f"sheet {outline.sheet}" if len(outline.sheets) > 1 else "",
        f"titles in row {outline.header_row}" if outline.header_row else "",
        *(f"{FIELDS[field]}: {column}" for field, column in outline.mapping.items()),
    )
    if outline.unused:
        text.facts(f"Not used for any field, and kept as text: {quoted_list(outline.unused)}.")
    lines = [*outline.notes, *(x.message for x in preview.problems if x.row is None)]
    if lines := list(filter(None, [*lines, missing_fields_advice(preview.supplied)])):
        st.info("  \n".join(map(text.plain, lines)))


def _offer_part(workspace: Workspace, key: str, preview: Preview, *, dated: bool) -> None:
    large = preview.rows_read > LARGE
    with st.expander("Take a sample or a range of dates" if dated else "Take a sample", large):
        if large:
            whole, some = (
                " to ".join(map(wording.duration, workspace.imports.seconds_to_judge(preview, n)))
                for n in (preview.rows_read, SUGGESTED_SAMPLE)
            )
            st.markdown(
                f"The embedded judge would take {whole} for all {preview.rows_read:,} rows. A "
                f"sample of {SUGGESTED_SAMPLE} takes {some}, and is enough for most weeks."
            )
        options.part(key, preview.rows_read, dated=dated)


def _save(
    workspace: Workspace,
    file: DatasetFile,
    outline: DatasetReader,
    preview: Preview,
    key: str,
    split_by: str | None,
) -> None:
    form, line = forms.Form(key), st.container(horizontal=True, vertical_alignment="bottom")
    name = line.text_input("Dataset name", usual_name(file), width=400, **form.kept("name"))
    if twice := mapped_twice(outline.mapping):
        form.refuse(twice)

    def store() -> list[Dataset]:
        return workspace.imports.store(name, file, split_by)

    def import_scores() -> Run:
        with file.open() as stream:
            keep = file.options.personal_data == "kept"
            return ResultFiles(workspace).import_results(
                name, stream, file.name, keep_personal_data=keep
            )

    def close() -> None:
        st.session_state.uploads = st.session_state.get("uploads", 0) + 1
        forms.say(f"“{name}” is saved.")

    def evaluate(saved: list[Dataset]) -> None:
        close()
        also = {"also": [each.id for each in saved[1:]]} if saved[1:] else {}
        links.go("new_run", dataset=saved[0].id, **also)

    def stay(_saved: list[Dataset]) -> None:
        close()
        st.session_state["project"] = workspace.store.project
        links.keep(project=None)
        st.rerun()

    with line:
        form.submit("Save and evaluate", store, evaluate, type="primary")
        form.submit("Save", store, stay)
        if outline.has_results and not (file.others or split_by or file.options.left_out):
            form.submit("Import with its scores", import_scores, links.open_run)
    if outline.has_results and split_by:
        st.caption("To import the scores in this file, choose one run for all the rows.")
    if preview.unusable:
        left_out = wording.counted(preview.unusable, "row")
        st.caption(f"Left out, unless you fix them below: {left_out}.")
