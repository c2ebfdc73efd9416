from functools import partial

import streamlit as st

from pages._shared import dialogs, links, samples, sign_in, text, upload
from ragjudge_core.datasets import template
from ragjudge_core.records import FIELD_TITLES, Dataset
from ragjudge_core.reports import wording

workspace = sign_in.workspace()


@st.dialog("Rename dataset")
def rename(dataset: Dataset) -> None:
    with st.form("rename", border=False):
        name = st.text_input("New name", dataset.name)
        if st.form_submit_button("Save name", type="primary"):
            with text.errors_shown():
                workspace.datasets.rename(dataset.id, name)
                st.rerun()


@st.dialog("First rows", width="large")
def look(dataset: Dataset) -> None:
    samples.table(workspace.datasets.samples(dataset.id))


st.title("Datasets", anchor=False)
file = st.file_uploader(
    "Upload a csv or xlsx with the columns `query`, `llm_answer` and `contexts` (`reference` and "
    "`category` are optional), or an Amazon Bedrock JSONL file.",
    key=f"upload-{st.session_state.get('uploads', 0)}",
)
if file:
    with text.errors_shown():
        upload.show(workspace, file)
else:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Templates with sample rows:", width="content")
        for extension in ("csv", "xlsx", "jsonl"):
            st.download_button(
                extension.upper(),
                partial(template, extension),
                f"ragjudge-template.{extension}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )

if saved := workspace.datasets.all():
    st.subheader("Saved datasets", anchor=False)
for dataset in saved:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{text.plain(dataset.name)}**")
            text.facts(
                wording.counted(dataset.size, "row"),
                ", ".join(
                    title for field, title in FIELD_TITLES.items() if field in dataset.supplied
                ),
                text.when(dataset.created),
                dataset.creator and f"by {dataset.creator}",
            )
        if st.button("Evaluate", key=f"evaluate-{dataset.id}"):
            links.go("new_run", dataset=dataset.id)
        if st.button("View", key=f"view-{dataset.id}"):
            look(dataset)
        if st.button("Rename", key=f"rename-{dataset.id}"):
            rename(dataset)
        if st.button("Delete", key=f"delete-{dataset.id}"):
            dialogs.confirm(
                "Delete this dataset?",
                f"“{dataset.name}” will be gone. Runs that used it keep their rows and scores.",
                "Delete dataset",
                partial(workspace.datasets.delete, dataset.id),
            )
