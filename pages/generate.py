from collections import Counter
from copy import deepcopy
from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import forms, layout, links, pickers, run_controls, sign_in, text, upload
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.features.generate import generation
from ragjudge_core.features.generate.generation import QuestionSet, Wanted
from ragjudge_core.records import Run, Sample
from ragjudge_core.results import costs

workspace = sign_in.workspace()
writer = generation.Generation(workspace)


def facts(job: Run) -> None:
    text.facts(
        workspace.datasets.get(job.dataset_id).name,
        f"{Wanted(**job.job).questions:,} asked of {job.system.title}" if job.system else "",
        text.when(job.created),
        job.creator and f"by {job.creator}",
    )


def show_job(job: Run) -> None:
    with run_controls.heading(job):
        buttons(job)
    facts(job)
    run_controls.live_progress(workspace, job, outcome)
    if not job.active:
        review_or_replace(job)


def buttons(job: Run) -> None:
    if job.active:
        run_controls.stop_button(workspace, job, "job", "Questions")
        return
    run_controls.resume_buttons(workspace, job)
    if st.button("Delete", type="tertiary"):
        forms.confirm(
            "Delete this job?",
            "It moves to the trash with its questions. Datasets saved from it stay.",
            "Delete job",
            partial(workspace.runs.delete, job.id),
            lambda _: forms.trashed(job.name, "generate"),
        )


def outcome(job: Run) -> None:
    found = writer.questions(job)
    st.header(f"{found.count} kept, {len(found.dropped):,} dropped", anchor=False)
    kinds = Counter(sample.category for sample in found.kept)
    text.facts(
        ", ".join(f"{kinds[kind]:,} {kind}" for kind in generation.KINDS if kinds[kind]),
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


def review_or_replace(job: Run) -> None:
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
    if (found := writer.questions(job)).samples:
        with review, text.errors_shown():
            grid(job, found)
            save_or_download(job, found.as_dataset())


def cells(found: QuestionSet, number: int, sample: Sample) -> dict[str, object]:
    sources = sample.reference_contexts or []
    return {
        "number": number,
        "keep": sample.row not in found.unticked,
        **sample.model_dump(include={"query", "reference", "category"}),
        "documents": ", ".join(dict.fromkeys(passage.name or "" for passage in sources)),
        "passages": "\n\n".join(passage.text for passage in sources),
    }


def grid(job: Run, found: QuestionSet) -> None:
    samples = found.samples
    key = f"grid-{job.id}-{hash(tuple(sample.row for sample in samples))}"

    def save_edits() -> None:
        # The grid reports every edit so far, and an old one must not undo someone's later one.
        before, now = st.session_state[f"{key}-saved"], st.session_state[key]["edited_rows"]
        edits = {
            samples[int(at)].row: dict(edited.items() - before.get(at, {}).items())
            for at, edited in now.items()
        }
        with text.errors_shown():
            generation.Generation(sign_in.workspace()).edit(job, edits)
            st.session_state[f"{key}-saved"] = deepcopy(now)

    if key not in st.session_state:
        st.session_state[f"{key}-saved"] = {}
    frame = pd.DataFrame(cells(found, number, sample) for number, sample in enumerate(samples, 1))
    st.caption(
        "A model wrote these. Double-click a cell to read or edit it, or untick a row. "
        "Each edit is saved with the job."
    )
    config = st.column_config
    st.data_editor(
        frame,
        key=key,
        on_change=save_edits,
        hide_index=True,
        disabled=["number", "documents", "passages"],
        column_config={
            "number": config.NumberColumn("Row", width=45),
            "keep": config.CheckboxColumn("Keep", width=75),
            "query": config.TextColumn("Question", width=320),
            "reference": config.TextColumn("Reference answer", width=270),
            "category": config.SelectboxColumn("Category", options=generation.KINDS, width=110),
            "documents": config.TextColumn("Document", width=110),
            "passages": config.TextColumn("Source passages", width=180),
        },
    )


def save_or_download(job: Run, samples: list[Sample]) -> None:
    form = forms.Form(f"save-{job.id}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = form.text("Dataset name", job.name, width=400)
        save = partial(workspace.datasets.add, name, samples)
        form.submit("Save and evaluate", save, links.evaluate, type="primary")
        form.submit(
            "Save", save, lambda saved: forms.finish(f"“{saved.name}” is saved.", "datasets")
        )
        with st.popover("Download"):
            for kind, format in dataset_files.FORMATS.items():
                data, file = (
                    partial(dataset_files.write, samples, kind),
                    f"{name}.{format.extension}",
                )
                layout.download(format.title, data, file, width="stretch")


workspace.person.require("editor")
if job_id := st.query_params.get("job"):
    links.to("generate", "Generate questions", icon=":material/arrow_back:")
    show_job(writer.get(job_id))
    st.stop()

layout.heading("Generate questions")
st.markdown(
    "An LLM writes questions from your documents, each with a reference answer and its source "
    "passages. It checks each one, and you review them before they become a dataset."
)
form = forms.Form("generate")
setup, summary = st.columns([7, 3], gap="large")
with setup:
    library = pickers.library(workspace, "generate-library")
    left, right = st.columns(2)
    with left:
        count = form.whole_number("Number of questions", 30, most=generation.MAX_QUESTIONS)
    with right:
        llms = pickers.llms(workspace)
        judge = pickers.judge(
            "Written and checked by", llms, "writer", placeholder="No LLM is connected yet"
        )
        if not llms:
            pickers.offer_connection(workspace)

with summary, st.container(border=True), text.errors_shown():
    if library and count and judge:
        run_controls.estimate(writer.estimate(library, count, judge))
        st.caption(
            f"Dropped questions are replaced, which can take up to {generation.DRAFTS_A_QUESTION} "
            "times the calls. The cost and time allow for that."
        )
        usual = f"Questions on {library.name}"[:100]
        name = form.text("Name", placeholder=usual).strip() or usual
        budget = run_controls.budget(form)
        form.submit(
            "Write questions",
            partial(writer.start, name, library, count, judge, budget=budget),
            lambda job: links.go("generate", job=job.id),
            type="primary",
            width="stretch",
        )
        st.caption("The job goes on in the background, even if you close this tab.")
    else:
        st.caption("Choose documents, a number of questions and an LLM to see the cost.")

if jobs := writer.newest():
    st.header("Earlier jobs", anchor=False)
for job in jobs:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        links.to("generate", f"**{text.plain(job.name)}**", job=job.id)
        run_controls.badge(job)
        facts(job)
