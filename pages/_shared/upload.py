"""From an uploaded file to a stored dataset, by way of a preview."""

from pathlib import PurePath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pages._shared import links, samples, text
from ragjudge_core import datasets
from ragjudge_core.datasets import Reading, ReadOptions, UnmappedColumns
from ragjudge_core.reports import wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import Preview, usable, what_it_lacks


def show(workspace: Workspace, file: UploadedFile) -> None:
    options = _chosen_options(file)
    try:
        reading = _read(file, options)
    except UnmappedColumns as error:
        st.warning(text.plain(str(error)))
        _options(file, error.columns, {}, error.sheets, expanded=True)
        return
    _options(file, reading.columns, reading.mapping, reading.sheets, expanded=bool(options.mapping))
    preview = _preview(workspace, file, options, reading)

    st.subheader(f"{wording.counted(preview.size, 'row')} ready", anchor=False)
    text.facts(reading.format, *(f"{datasets.FIELDS[f]}: {c}" for f, c in reading.mapping.items()))
    if advice := what_it_lacks(preview.supplied):
        st.info(advice)
    samples.table(preview.samples)
    if preview.unusable:
        st.warning(
            f"{wording.counted(preview.unusable, 'row')} cannot be used. Fix the file and upload "
            "it again, or save the dataset without them."
        )
    if preview.problems:
        samples.problems(preview.problems)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Dataset name", PurePath(file.name).stem, width=400)
        evaluate = st.button("Save and evaluate", type="primary")
        save = st.button("Save")
    if evaluate or save:
        with st.spinner("Saving"):
            dataset = workspace.datasets.add(name, usable(_read(file, options)))
        st.session_state.uploads = st.session_state.get("uploads", 0) + 1
        if evaluate:
            links.go("new_run", dataset=dataset.id)
        st.rerun()


def _read(file: UploadedFile, options: ReadOptions) -> Reading:
    file.seek(0)
    return datasets.read(file, file.name, options)


def _preview(
    workspace: Workspace, file: UploadedFile, options: ReadOptions, reading: Reading
) -> Preview:
    """Reading a large file is slow, so it is not done again at each click."""
    if st.session_state.get("previewed") != (file.file_id, options):
        with st.spinner("Reading"):
            st.session_state.preview = workspace.datasets.preview(reading)
        st.session_state.previewed = (file.file_id, options)
    preview: Preview = st.session_state.preview
    return preview


def _chosen_options(file: UploadedFile) -> ReadOptions:
    def chosen(option: str) -> str | None:
        return st.session_state.get(f"{file.file_id}-{option}") or None

    mapping = {field: column for field in datasets.FIELDS if (column := chosen(field))}
    return ReadOptions(mapping=mapping, sheet=chosen("sheet"), separator=chosen("separator"))


def _options(
    file: UploadedFile,
    columns: list[str],
    understood: dict[str, str],
    sheets: list[str],
    *,
    expanded: bool,
) -> None:
    if not columns:
        return
    with st.expander("Columns and reading options", expanded), st.container(horizontal=True):
        if len(sheets) > 1:
            st.selectbox("Sheet", sheets, index=None, key=f"{file.file_id}-sheet", width=220)
        for field, title in datasets.FIELDS.items():
            st.selectbox(
                title.capitalize(),
                columns,
                index=None,
                placeholder=understood.get(field, "None"),
                key=f"{file.file_id}-{field}",
                width=220,
            )
        st.text_input(
            "Passage separator",
            key=f"{file.file_id}-separator",
            help="Splits a plain-text cell into several passages. For example `|` or `;`.",
            width=220,
        )
