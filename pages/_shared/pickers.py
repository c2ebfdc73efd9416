"""Choosing datasets, runs, systems, judges and documents. A choice that has vanished is None."""

from collections import Counter
from functools import partial
from typing import Any

import streamlit as st

from pages._shared import choices, connection_form, forms, text
from ragjudge_core.datasets.limits import MB
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.documents.reading import MAX_BYTES
from ragjudge_core.features.documents.store import Library
from ragjudge_core.records import Dataset, Judge, RowNotice, Run, System
from ragjudge_core.results import wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

LANGUAGES = ["English", "Japanese", "Korean", "Chinese", "French", "German", "Spanish"]
NO_SYSTEM, NEW_LIBRARY = "none", "new"
SYSTEM_KINDS = {
    "service": "Your RAG service",
    "documents": "A search over your documents",
    "model": "A model",
    "bedrock": "Amazon Bedrock knowledge base",
}


def dataset(label: str, datasets: list[Dataset], key: str, **options: Any) -> Dataset | None:
    titles = {each.id: f"{each.name} ({wording.counted(each.size, 'row')})" for each in datasets}
    chosen = choices.one(label, titles, key, datasets[0].id, **options)
    return next((each for each in datasets if each.id == chosen), None)


def run(label: str, among: list[Run], key: str, first: str | None, **options: Any) -> Run | None:
    chosen = choices.one(label, _run_titles(among), key, first, **options)
    return next((each for each in among if each.id == chosen), None)


def runs(label: str, among: list[Run], key: str, first: list[str], **options: Any) -> list[Run]:
    by_id = {each.id: each for each in among}
    return [by_id[x] for x in choices.several(label, _run_titles(among), key, first, **options)]


def _run_titles(among: list[Run]) -> dict[str, str]:
    names = Counter(each.name for each in among)
    dates = {each.id: f" ({text.when(each.created)})" for each in among if names[each.name] > 1}
    return {each.id: each.name + dates.get(each.id, "") for each in among}


def judge(
    label: str, judges: list[Judge], key: str, first: str | None = "", **options: Any
) -> Judge | None:
    """Start on the judge whose id is `first`, on the top one for "", or on none for None."""
    by_id = {judge_id(each): each for each in judges}
    titles = {id: _judge_title(each) for id, each in by_id.items()}
    first = first if first is None or first in by_id else next(iter(by_id), None)
    # Whoever has just connected an LLM from this page means to use it.
    added = by_id.keys() - st.session_state.get(f"{key}-known", by_id)
    if added and first is not None and st.session_state.pop("connecting", False):
        choices.choose(key, added.pop())
    st.session_state[f"{key}-known"] = set(by_id)
    return by_id.get(choices.one(label, titles, key, first, **options) or "")


def judge_id(judge: Judge) -> str:
    return (judge.connection and judge.connection.id) or judge.name


def offer_connection(workspace: Workspace) -> None:
    if st.button("Connect an LLM"):
        st.session_state["connecting"] = True
        connection_form.show(workspace)


def system(systems: list[System], key: str) -> System | str | None:
    """Draw the system picker. It gives NO_SYSTEM when the answers come from the dataset."""
    asked = st.query_params.get("system", NO_SYSTEM)
    if not systems and asked == NO_SYSTEM:
        return NO_SYSTEM
    titles = {NO_SYSTEM: "The dataset"} | {each.id or "": each.title for each in systems}
    chosen = choices.one("Answers from", titles, key, NO_SYSTEM, param="system")
    found = next((each for each in systems if each.id == chosen), None)
    if found and {"answer", "contexts"} <= set(found.supplies):
        label, its_key = "Retrieve only, with no answers", f"{key}-retrieve"
        return found.replace(retrieve_only=st.checkbox(label, key=its_key, persist_state="session"))
    return found or chosen


def language(**options: Any) -> str | None:
    chosen: str | None = st.selectbox(
        "Language of the reasons",
        LANGUAGES,
        index=None,
        placeholder="As the judge likes",
        accept_new_options=True,
        help="For LLM judges. You can type any language.",
        **options,
    )
    return chosen


def _judge_title(judge: Judge) -> str:
    if judge.connection:
        return f"{judge.connection.name} ({judge.connection.model})"
    return "Embedded judge (no key needed)"


def library(workspace: Workspace, key: str, first: str | None = None) -> Library | None:
    """Draw the picker, starting on the library whose id is `first`."""
    saved = {library.id: library for library in Libraries(workspace).all()}
    titles = {x.id: f"{x.name} ({text.when(x.created)})" for x in saved.values()}
    titles[NEW_LIBRARY] = "Upload new documents"
    chosen = choices.one("Documents", titles, key, first or next(iter(titles)))
    if chosen == NEW_LIBRARY:
        _upload_documents(workspace, key)
    elif chosen:
        _describe_documents(workspace, saved[chosen], key)
    return saved.get(chosen or "")


def _upload_documents(workspace: Workspace, key: str) -> None:
    form = forms.Form(f"{key}-upload")
    files = st.file_uploader(
        "Upload documents: txt, Markdown, HTML, PDF or Word",
        accept_multiple_files=True,
        max_upload_size=MAX_BYTES // MB,
        key=form.key("files"),
    )
    if not files:
        return
    more = f" and {len(files) - 1} more" if files[1:] else ""
    usual = files[0].name[: MAX_NAME_LENGTH - 20] + more
    name = st.text_input("Name for these documents", placeholder=usual, **form.kept("name"))

    def choose(added: tuple[Library, list[RowNotice]]) -> None:
        library, problems = added
        choices.choose(key, library.id)
        st.session_state[f"problems-{library.id}"] = problems
        forms.say("The documents are added.")
        st.rerun()

    contents = ((file.name, file.getvalue()) for file in files)
    add = partial(Libraries(workspace).add, name.strip() or usual, contents)
    form.submit("Add the documents", add, choose, type="primary")


def _describe_documents(workspace: Workspace, library: Library, key: str) -> None:
    def choose_none(_result: object) -> None:
        choices.choose(key, NEW_LIBRARY)
        forms.say(f"“{library.name}” is deleted.")
        st.rerun()

    if problems := st.session_state.get(f"problems-{library.id}"):
        st.warning("\n\n".join(text.plain(problem.message) for problem in problems))
    count = len(library.documents)
    with st.expander(f"{count:,} document{'s' * (count > 1)}, {library.characters:,} characters"):
        st.text("\n".join(library.documents))
        if forms.button(workspace, "Delete these documents", key=f"{key}-delete"):
            forms.confirm(
                "Delete these documents?",
                f"“{library.name}” will be gone for good, since documents do not go to the trash.",
                "Delete for good",
                partial(Libraries(workspace).delete, library.id),
                choose_none,
            )
