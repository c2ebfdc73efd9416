from functools import partial
from io import BytesIO

import streamlit as st

from pages._shared import forms, layout, links, projects, sign_in, text, upload
from ragjudge_core.features.downloads.dataset_files import template
from ragjudge_core.features.regressions.editing import is_regression_set
from ragjudge_core.records import FIELD_TITLES, Dataset
from ragjudge_core.results import wording
from ragjudge_core.workspace.imports import DatasetFile

workspace = sign_in.workspace()


@forms.dialog("Delete this dataset?")
def delete(dataset: Dataset) -> None:
    effect = workspace.trash.consequence("dataset", dataset.id)
    st.text(f"“{dataset.name}” moves to the trash. {effect}")
    form, runs = forms.Form(f"delete-{dataset.id}"), workspace.trash.runs_of(dataset.id)
    if runs and not form.tick(f"Delete its {wording.counted(len(runs), 'run')} too", True):
        st.caption("A run that stays keeps its rows, even after the trash is emptied.")
        runs = []

    def act() -> None:
        workspace.datasets.delete(dataset.id)
        for run in runs:
            workspace.runs.delete(run.id)

    with st.container(horizontal=True):
        form.submit(
            "Delete dataset", act, lambda _: forms.trashed(dataset.name, None), type="primary"
        )
        if st.button("Cancel", key="cancel"):
            st.rerun()


@forms.dialog("Rename dataset")
def rename(dataset: Dataset) -> None:
    form = forms.Form(f"rename-{dataset.id}")
    name = st.text_input("New name", dataset.name, key=form.key(dataset.name))
    save = partial(workspace.datasets.rename, dataset, name)
    form.submit("Save name", save, "The dataset is renamed.", type="primary")


def offer_upload() -> None:
    upload_count = st.session_state.get("uploads", 0)
    files = st.file_uploader(
        "Drop in a spreadsheet, your application's logs, or an export of traces, as it is: csv, "
        "xlsx, JSON, JSONL or parquet, gzipped or not. Several files make one dataset.",
        accept_multiple_files=True,
        key=f"upload-{upload_count}",
    )
    pasted = ""
    if not files:
        with st.expander("Or paste rows"):
            pasted = st.text_area(
                "Rows from a spreadsheet with their header, or JSON", key=f"paste-{upload_count}"
            )
    with text.errors_shown():
        if files:
            upload.show(projects.own(workspace), *upload.as_one(files))
        elif pasted.strip():
            file = DatasetFile.of_stream("The pasted text", BytesIO(pasted.encode()))
            upload.show(projects.own(workspace), file, f"paste-{hash(pasted)}")
    if not (files or pasted.strip()):
        with layout.row():
            st.caption("Templates hold a few example rows:", width="content")
            for extension in ("csv", "xlsx", "jsonl"):
                layout.download(
                    f"{extension.upper()} template",
                    partial(template, extension),
                    f"ragjudge-template.{extension}",
                    type="tertiary",
                    icon=":material/download:",
                )


with layout.heading("Datasets"):
    if "generate" in links.HIDDEN and forms.button("Generate from documents"):
        links.go("generate")
if workspace.person.may("editor"):
    offer_upload()

if saved := workspace.datasets.all():
    st.header("Saved datasets", anchor=False)
elif not workspace.person.may("editor"):
    st.info("No datasets yet. An editor can upload one.")
saved = layout.matching(saved)
listing = st.container()
for dataset in saved[layout.page_of(len(saved))]:
    facts = (
        "Regression set" if is_regression_set(dataset) else "",
        wording.counted(dataset.size, "row"),
        ", ".join(title for field, title in FIELD_TITLES.items() if field in dataset.supplied),
        text.when(dataset.created),
        dataset.creator and f"by {dataset.creator}",
    )
    link = partial(links.to, "dataset", id=dataset.series)
    with listing, layout.entry(dataset.name, *facts, title=link):
        if not is_regression_set(dataset) and forms.button(
            "Evaluate", key=f"evaluate-{dataset.id}"
        ):
            links.evaluate(dataset)
        if sign_in.may("editor"):
            view = partial(links.go, "dataset", id=dataset.series)
            edits = {"Rename": partial(rename, dataset), "Delete": partial(delete, dataset)}
            forms.more(dataset.id, {"View": view, **edits})
