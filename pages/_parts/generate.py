"""A generation job: its progress, then its questions to review."""

from collections import Counter
from copy import deepcopy
from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import forms, layout, links, run_controls, sign_in, text, upload
from ragjudge_core.datasets import writing
from ragjudge_core.features.generate.generation import KINDS, Generation, Wanted, reviewed
from ragjudge_core.records import Dataset, Run, Sample
from ragjudge_core.results import costs
from ragjudge_core.workspace import Workspace


def facts(workspace: Workspace, job: Run) -> None:
    text.facts(
        workspace.datasets.get(job.dataset_id).name,
        f"{Wanted(**job.job).questions:,} asked of {job.system.title}" if job.system else "",
        text.when(job.created),
        job.creator and f"by {job.creator}",
    )


def show(workspace: Workspace, job: Run) -> None:
    with layout.row():
        st.title(text.plain(job.name), anchor=False, width="content")
        run_controls.badge(job)
        st.space("stretch")
        _buttons(workspace, job)
    facts(workspace, job)

    @st.fragment(run_every=run_controls.redraw_interval(job))
    def status() -> None:
        now = run_controls.refreshed(workspace, job)
        run_controls.progress(now)
        _outcome(workspace, now)

    status()
    if not job.active:
        _review_or_replace(workspace, job)


def _buttons(workspace: Workspace, job: Run) -> None:
    if job.active:
        if st.button("Stop", disabled=job.status == "stopping"):
            consequence = "Questions so far are kept, and you can resume later."
            stop = partial(workspace.runs.stop, job.id)
            forms.confirm(
                "Stop this job?", consequence, "Stop job", stop, forms.done("The job is stopping.")
            )
        return
    run_controls.resume_buttons(workspace, job)
    if st.button("Delete"):

        def leave(_result: object) -> None:
            forms.say(f"“{job.name}” is in the trash, under Setup, where it can be restored.")
            links.go("generate")

        consequence = "It moves to the trash with its questions. Datasets saved from it stay."
        delete = partial(workspace.runs.delete, job.id)
        forms.confirm("Delete this job?", consequence, "Delete job", delete, leave)


def _outcome(workspace: Workspace, job: Run) -> None:
    found = Generation(workspace).questions(job)
    st.header(f"{found.count} kept, {len(found.dropped):,} dropped", anchor=False)
    kinds = Counter(sample.category for sample in found.samples)
    text.facts(
        ", ".join(f"{kinds[kind]:,} {kind}" for kind in KINDS if kinds[kind]),
        costs.total(job, workspace.results.usage(job)),
    )
    st.markdown("\n".join(f"- {reason}: **{n:,}**" for reason, n in found.reasons.items()))
    if job.active:
        return
    if found.unchecked:
        st.warning(f"Questions not checked yet: {found.unchecked:,}. Resume to check them.")
    if job.status == "completed" and len(found.samples) < found.wanted:
        st.info("Too many were dropped to reach the number. Try more documents or another model.")
    if found.dropped:
        with st.expander("Dropped questions"):
            rows = [(sample.query, reason, detail) for sample, reason, detail in found.dropped]
            st.dataframe(pd.DataFrame(rows, columns=["Question", "Why", "Detail"]), hide_index=True)


def _review_or_replace(workspace: Workspace, job: Run) -> None:
    review = st.container()
    upload_count = st.session_state.get("uploads", 0)
    label = "Or replace the set with a file, such as a download that you edited"
    file = st.file_uploader(label, key=f"upload-{upload_count}")
    if file:
        st.session_state.replaced = (job.id, upload_count + 1)
        upload.show(workspace, *upload.as_one([file]))
        return
    if st.session_state.get("replaced") == (job.id, upload_count):
        st.success("Your file is saved as a dataset.")
        links.to("datasets", "Go to the datasets")
    if samples := Generation(workspace).questions(job).samples:
        with review, text.errors_shown():
            _grid(job, samples)
            _save_or_download(workspace, job, reviewed(samples, Wanted(**job.job).edits))


def _grid(job: Run, samples: list[Sample]) -> None:
    key = f"grid-{job.id}-{hash(tuple(sample.row for sample in samples))}"

    def save_edits() -> None:
        # The grid reports every edit so far, and an old one must not undo someone's later one.
        before, now = st.session_state[f"{key}-saved"], st.session_state[key]["edited_rows"]
        edits = {
            samples[int(at)].row: dict(cells.items() - before.get(at, {}).items())
            for at, cells in now.items()
        }
        with text.errors_shown():
            Generation(sign_in.workspace()).edit(job, edits)
            st.session_state[f"{key}-saved"] = deepcopy(now)

    if key not in st.session_state:
        st.session_state[f"{key}-saved"] = {}
    frame = pd.DataFrame(
        {"number": number, "keep": True}
        | sample.model_dump(include={"query", "reference", "category"})
        | {
            "documents": ", ".join({p.name or "": p for p in sample.reference_contexts or []}),
            "passages": "\n\n".join(p.text for p in sample.reference_contexts or []),
        }
        | Wanted(**job.job).edits.get(sample.row, {})
        for number, sample in enumerate(samples, 1)
    )
    st.caption(
        "A model wrote these. Double-click a cell to read or edit it, or untick a row. "
        "Each edit is saved with the job."
    )
    st.data_editor(
        frame,
        key=key,
        on_change=save_edits,
        hide_index=True,
        disabled=["number", "documents", "passages"],
        column_config={
            "number": st.column_config.NumberColumn("Row", width=45),
            "keep": st.column_config.CheckboxColumn("Keep", width=75),
            "query": st.column_config.TextColumn("Question", width=320),
            "reference": st.column_config.TextColumn("Reference answer", width=270),
            "category": st.column_config.SelectboxColumn("Category", options=KINDS, width=110),
            "documents": st.column_config.TextColumn("Document", width=110),
            "passages": st.column_config.TextColumn("Source passages", width=180),
        },
    )


def _save_or_download(workspace: Workspace, job: Run, samples: list[Sample]) -> None:
    form = forms.Form(f"save-{job.id}")

    def list_datasets(dataset: Dataset) -> None:
        forms.say(f"“{dataset.name}” is saved.")
        links.go("datasets")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Dataset name", job.name, width=400, **form.kept("name"))
        save = partial(workspace.datasets.add, name, samples)
        form.submit(
            "Save and evaluate", save, lambda x: links.go("new_run", dataset=x.id), type="primary"
        )
        form.submit("Save", save, list_datasets)
        with st.popover("Download"):
            for kind, format in writing.formats().items():
                data, file = partial(writing.write, samples, kind), f"{name}.{format.extension}"
                st.download_button(format.title, data, file, on_click="ignore", width="stretch")
