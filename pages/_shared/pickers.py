"""Choosing datasets, runs, systems, judges and documents, and adding the last two in place.

A picker gives None if its choice has vanished.
"""

from collections import Counter
from functools import partial
from typing import Any

import streamlit as st

from pages._shared import choices, conflicts, forms, sign_in, text
from ragjudge_core.datasets.limits import MB
from ragjudge_core.errors import UserError
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.documents.reading import MAX_BYTES
from ragjudge_core.features.documents.store import Library
from ragjudge_core.providers.http import SECONDS_TO_REPLY
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Connection, Dataset, Judge, RowNotice, Run, System
from ragjudge_core.results import costs, wording
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.connections import NO_KEY
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

NO_SYSTEM, NEW_LIBRARY = "none", "new"
SYSTEM_KINDS = {
    "service": "Your RAG service",
    "documents": "A search over your documents",
    "model": "A model",
    "bedrock": "Amazon Bedrock knowledge base",
}


def dataset(label: str, datasets: list[Dataset], key: str, **options: Any) -> Dataset | None:
    """The choice follows a dataset to its next version."""
    by_id = {each.series: each for each in datasets}
    titles = {id: f"{each.name} ({counted(each.size, 'row')})" for id, each in by_id.items()}
    return by_id.get(choices.one(label, titles, key, datasets[0].series, **options) or "")


def run(label: str, among: list[Run], key: str, first: str | None, **options: Any) -> Run | None:
    chosen = choices.one(label, _run_titles(among), key, first, **options)
    return next((each for each in among if each.id == chosen), None)


def runs(label: str, among: list[Run], key: str, first: list[str], **options: Any) -> list[Run]:
    by_id = {each.id: each for each in among}
    return [by_id[id] for id in choices.several(label, _run_titles(among), key, first, **options)]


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


def llms(workspace: Workspace) -> list[Judge]:
    return [each for each in workspace.connections.judges() if each.connection]


def offer_connection(workspace: Workspace) -> None:
    if st.button("Connect an LLM"):
        st.session_state["connecting"] = True
        edit_connection(workspace)


def system(systems: list[System], key: str) -> System | str | None:
    """Draw the system picker. It gives NO_SYSTEM when the answers come from the dataset."""
    asked = st.query_params.get("system", NO_SYSTEM)
    if not systems and asked == NO_SYSTEM:
        return NO_SYSTEM
    titles = {NO_SYSTEM: "The dataset"} | {each.id or "": each.title for each in systems}
    chosen = choices.one("Answers from", titles, key, NO_SYSTEM, param="system")
    found = next((each for each in systems if each.id == chosen), None)
    if found and {"answer", "contexts"} <= set(found.supplies):
        label, tick_key = "Retrieve only, with no answers", f"{key}-retrieve"
        return found.replace(
            retrieve_only=st.checkbox(label, key=tick_key, persist_state="session")
        )
    return found or chosen


def _judge_title(judge: Judge) -> str:
    if judge.connection:
        return f"{judge.connection.name} ({judge.connection.model})"
    if judge.tuning:
        return f"Embedded judge, tuned to {judge.tuning.marks:,} marks"
    return "Embedded judge (no key needed)"


def library(workspace: Workspace, key: str, first: str | None = None) -> Library | None:
    """Draw the picker, starting on the library whose id is `first`."""
    saved = {library.id: library for library in Libraries(workspace).all()}
    titles = {each.id: f"{each.name} ({text.when(each.created)})" for each in saved.values()}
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
    name = form.text("Name for these documents", placeholder=usual)

    def choose(added: tuple[Library, list[RowNotice]]) -> None:
        library, problems = added
        choices.choose(key, library.id)
        st.session_state[f"problems-{library.id}"] = problems
        forms.finish("The documents are added.")

    contents = ((file.name, file.getvalue()) for file in files)
    add = partial(Libraries(workspace).add, name.strip() or usual, contents)
    form.submit("Add the documents", add, choose, type="primary")


def _describe_documents(workspace: Workspace, library: Library, key: str) -> None:
    def delete(library_id: str) -> None:
        Libraries(workspace).delete(library_id)
        choices.choose(key, NEW_LIBRARY)

    if problems := st.session_state.get(f"problems-{library.id}"):
        st.warning("\n\n".join(text.plain(problem.message) for problem in problems))
    count = wording.counted(len(library.documents), "document")
    with st.expander(f"{count}, {library.characters:,} characters"):
        st.text("\n".join(library.documents))
        forms.delete("library", library.id, library.name, delete)


@forms.dialog("Connection")
def edit_connection(workspace: Workspace, saved: Connection | None = None) -> None:
    if not workspace.person.may("admin"):
        st.info("Only an admin can add or change a connection.")
        return
    form = forms.Form(f"connection-{saved.id}-{saved.version}" if saved else "connection")
    titles = {name: preset.title for name, preset in PRESETS.items()}
    first = saved.provider if saved else next(iter(PRESETS))
    chosen = choices.one("Provider", titles, form.key("provider"), first, disabled=bool(saved))
    provider = chosen or first
    preset = PRESETS[provider]
    start = saved or Connection(name="", provider=provider, base_url=preset.base_url, model="")
    st.caption(text.plain(preset.hint))
    unnamed = "The model's name, if left blank"
    draft = start.replace(
        name=form.text("Name", start.name, placeholder=unnamed),
        base_url=st.text_input("Base URL", start.base_url, **form.kept(f"url-{provider}")),
    )
    key = _key(workspace, form, draft)
    draft = draft.replace(model=_model(form, draft, key))
    price_line = st.empty()
    with st.expander("Prices, caps and time-out", expanded=start.priced):
        draft = _figures(form, draft)
    # It is always there, so that the button below does not move away from a click.
    price_line.caption(text.plain(costs.price_sentence(workspace.connections.priced(draft))))
    label = "Save connection"
    if (latest := workspace.connections.saved(draft.id)) and latest.version != draft.version:
        st.warning("Someone saved this connection while you were editing.")
        conflicts.differences(
            ("theirs", "yours"), _connection_fields(latest), _connection_fields(draft)
        )
        # A later save changes the label, and so a click on this button no longer counts.
        label = f"Save mine as version {latest.version + 1}"
        draft = draft.replace(version=latest.version)
    save = partial(workspace.connections.save, draft, key)
    form.submit(label, save, "The connection is saved.", type="primary")


def _key(workspace: Workspace, form: forms.Form, draft: Connection) -> str:
    """Ask for the key. Unlike the other fields, it is forgotten when the dialog closes."""
    hint = "Stored encrypted, and never shown again."
    key = st.text_input("API key", type="password", help=hint, key=form.key("key"))
    if key.strip():
        return key
    if workspace.connections.loses_key(draft):
        st.warning("The saved key is never sent to another address. Enter it again.")
        if not st.checkbox("Remove the saved key instead", key=form.key("keyless")):
            form.refuse("The base URL has changed. Enter the key again, or choose to remove it.")
    elif (source := workspace.connections.key_source(draft)) != NO_KEY:
        st.caption(text.plain(f"Leave it blank to use: {source}"))
    return ""


def _model(form: forms.Form, draft: Connection, key: str) -> str:
    """Take a typed name, or one from the provider's list. The key is sent only on a click."""
    listed = form.key(f"models-{draft.provider}-{draft.base_url}")
    form.first("Model", draft.model)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "Type its name, or list the models"
        model = form.text("Model", placeholder=hint)
        asked = st.button("List models", key=form.key("list"))
    if asked:
        try:
            with st.spinner("Asking the provider"):
                st.session_state[listed] = sign_in.workspace().connections.models(draft, key)
        except UserError as error:
            st.warning(text.plain(f"{error} You can still type the model's name."))
    if names := st.session_state.get(listed):
        picked = f"{listed}-picked"

        def take() -> None:
            st.session_state[form.key("Model")] = st.session_state[picked]
            st.session_state[picked] = None

        label = f"Choose from {counted(len(names), 'model')}"
        st.selectbox(
            label,
            names,
            None,
            label_visibility="collapsed",
            placeholder=label,
            key=picked,
            on_change=take,
        )
    return model


def _figures(form: forms.Form, draft: Connection) -> Connection:
    price = partial(form.number, placeholder="List price, if known")
    cap = partial(form.whole_number, placeholder="No cap")
    left, right = st.columns(2)
    with left:
        draft = draft.replace(
            input_price=price("$ a million tokens in", draft.input_price),
            requests_per_minute=cap("Requests a minute", draft.requests_per_minute),
        )
    with right:
        draft = draft.replace(
            output_price=price("$ a million tokens out", draft.output_price),
            tokens_per_minute=cap("Tokens a minute", draft.tokens_per_minute),
        )
    label, usual = "Time-out: seconds to wait for a reply", str(SECONDS_TO_REPLY)
    return draft.replace(timeout=form.whole_number(label, draft.timeout, placeholder=usual))


def _connection_fields(connection: Connection) -> conflicts.Fields:
    return {
        "Name": connection.name,
        "Base URL": connection.base_url,
        "Model": connection.model,
        "Prices, caps and time-out": "\n".join(costs.of_connection(connection)),
    }
