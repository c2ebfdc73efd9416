"""The fields of each kind of system, a clash with someone else's edit, and a test call."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Any

import streamlit as st
from pydantic import JsonValue

from pages._shared import choices, conflicts, forms, pickers, row_detail, text
from ragjudge_core.features.documents.answering import CHUNK_SIZES
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.remote_systems.service import exposed_headers, own_variables
from ragjudge_core.providers.http import SECONDS_TO_REPLY
from ragjudge_core.records import BedrockBase, Generator, Output, Sample, Search, Service, System
from ragjudge_core.records.systems import as_text, as_value
from ragjudge_core.workspace import Workspace

METHODS = {"hybrid": "Both", "keyword": "Keywords", "semantic": "Meaning"}
REPLY_PATHS = [
    ("answer_path", "Answer at", "None"),
    ("passages_path", "Passages at", "sources[].text"),
    ("citations_path", "Citations at", "None"),
]
SEARCH_TYPES = {"HYBRID": "Hybrid", "SEMANTIC": "Semantic"}
USUAL, NO_MODEL = "The usual", "none"
TITLES = {
    "url": "URL",
    "body": "JSON body",
    "headers": "Plain headers",
    "answer_path": "Answer at",
    "passages_path": "Passages at",
    "citations_path": "Citations at",
    "first_number": "Citations count from",
    "timeout": "Time-out: seconds to wait for a reply",
    "results": "Passages to retrieve",
    "model_arn": "Model that answers",
    "library_id": "Documents",
    "method": "Search by",
    "instructions": "System prompt",
}


def edit(workspace: Workspace, form: forms.Form, start: System) -> tuple[System, dict[str, str]]:
    """Draw the fields. Return the draft, and the values of its secret headers."""
    if start.kind == "service":
        return _service(form, start)
    if start.kind == "bedrock":
        base = start.bedrock or BedrockBase(knowledge_base_id="", region="us-east-1")
        return start.replace(bedrock=_bedrock(form, base)), {}
    search = _search(workspace, form, start.search) if start.kind == "documents" else None
    generator = _generator(workspace, form, start.generator, optional=start.kind == "documents")
    return start.replace(search=search, generator=generator), {}


def _service(form: forms.Form, system: System) -> tuple[System, dict[str, str]]:
    start = system.service or Service(url="", answer_path="answer")
    url = form.text("URL", start.url, placeholder="https://rag.example.com/ask")
    body = form.area("JSON body", start.body, height=70)
    st.caption("`{{prompt}}` becomes the question. Any other, such as `{{top_k}}`, is a setting.")
    variables = {name: _default(form, system, name) for name in own_variables(body)}
    paths = {
        field: column.text_input(
            label, getattr(start, field), placeholder=example, **form.kept(field)
        ).strip()
        for column, (field, label, example) in zip(st.columns(3), REPLY_PATHS, strict=True)
    }
    st.caption("These are JMESPath expressions. Leave one blank if the reply has no such part.")
    from_zero = bool(paths["citations_path"]) and form.tick(
        "Its citations count passages from 0", start.first_number == 0
    )
    with st.expander("Headers", bool(start.headers or start.secret_headers)):
        headers, secrets = _plain_headers(form, start), _secret_headers(form, start)
    with st.expander("Advanced"):
        timeout = form.whole_number(
            TITLES["timeout"], start.timeout, most=3600, placeholder=str(SECONDS_TO_REPLY)
        )
    service = Service(
        url=url.strip(),
        body=body,
        headers=headers,
        secret_headers=list(secrets),
        first_number=0 if from_zero else 1,
        timeout=timeout,
    )
    if exposed := exposed_headers(service):
        st.warning(
            f"{text.plain(exposed[0])} is a plain header, so it is stored unencrypted and shown "
            "to others. If it holds a key, name it under Secret headers instead."
        )
    return system.replace(service=service.replace(**paths), variables=variables), secrets


def _default(form: forms.Form, system: System, name: str) -> JsonValue:
    usual = system.variables.get(name, "")
    is_plain = name not in system.variables or (usual and as_value(as_text(usual)) == usual)
    typed = st.text_input(
        f"Default of {text.plain(name)}",
        as_text(usual) if is_plain else json.dumps(usual, ensure_ascii=False),
        placeholder='Text, or JSON such as 5, true or "5"',
        **form.kept(f"variable-{name}"),
    ).strip()
    if not typed:
        form.refuse(f'Give {name} a default. For an empty text, type "".')
    return as_value(typed)


def _plain_headers(form: forms.Form, start: Service) -> dict[str, str]:
    listed = "\n".join(f"{name}: {value}" for name, value in start.headers.items())
    lines = form.area("Plain headers", listed, height=70, placeholder="X-Team: search")
    pairs = (line.partition(":") for line in lines.splitlines() if line.strip())
    return {name.strip(): value.strip() for name, _, value in pairs}


def _secret_headers(form: forms.Form, start: Service) -> dict[str, str]:
    names = form.text(
        "Secret headers",
        ", ".join(start.secret_headers),
        placeholder="Their names, such as Authorization",
    )
    return {
        name: st.text_input(
            f"Value of {text.plain(name)}",
            type="password",
            help="Stored encrypted, and never shown again. Leave it blank to keep it.",
            key=form.key(f"secret-{name}"),  # It is not kept, or it would be sent to a page again.
            live="0ms",  # Tab moves to the box's own button, which does not hand the value over.
        )
        for name in dict.fromkeys(filter(None, map(str.strip, names.split(","))))
    }


def _bedrock(form: forms.Form, start: BedrockBase) -> BedrockBase:
    left, right = st.columns(2)
    with left:
        id = form.text("Knowledge base ID", start.knowledge_base_id)
        results = _required(form, "Passages to retrieve", start.results, 1, 100)
    with right:
        region = form.text("Region", start.region)
        types = {USUAL: "The base's own"} | SEARCH_TYPES
        chosen = choices.one("Search type", types, form.key("type"), start.search_type or USUAL)
    arn = form.text(
        "Model that answers", start.model_arn, placeholder="Its ARN. Leave blank to retrieve only"
    )
    st.caption("It is called with the server's AWS credentials.")
    return start.replace(
        knowledge_base_id=id.strip(),
        region=region.strip(),
        results=results,
        search_type=None if chosen == USUAL else chosen,
        model_arn=arn.strip(),
    )


def _search(workspace: Workspace, form: forms.Form, start: Search | None) -> Search | None:
    library = pickers.library(workspace, form.key("library"), start.library_id if start else None)
    if library is None:
        form.refuse("Choose the documents, or upload some and press Add the documents.")
        return None
    start = start or Search(library_id=library.id)
    left, right = st.columns(2)
    with left:
        method = choices.one("Search by", METHODS, form.key("method"), start.method)
    with right:
        results = _required(form, "Passages to retrieve", start.results, 1, 50)
    with st.expander("Chunks and reranking"):
        size = _required(form, "Chunk size, in characters", start.chunk_size, *CHUNK_SIZES)
        overlap = _required(form, "Overlap, in characters", start.overlap, 0, CHUNK_SIZES[1] // 2)
        rerank = form.tick("Rerank the results, which is slower", start.rerank)
    search = start.replace(
        library_id=library.id,
        method=method,
        results=results,
        chunk_size=size,
        overlap=overlap,
        rerank=rerank,
    )
    if caveat := Libraries(workspace).caveat(search):
        st.info(text.plain(caveat))
    return search


def _generator(
    workspace: Workspace, form: forms.Form, start: Generator | None, *, optional: bool
) -> Generator | None:
    connections = {each.id or "": each for each in workspace.connections.all()}
    titles = {NO_MODEL: "None: it only retrieves"} if optional else {}
    titles |= {id: f"{each.name} ({each.model})" for id, each in connections.items()}
    first = start.connection.id if start else next(iter(titles), None)
    key = form.key("model")
    if first and not choices.is_chosen(key):  # The first connection may just have been added.
        choices.choose(key, first)
    chosen = choices.one(
        "Model that answers", titles, key, first, placeholder="Choose a connection"
    )
    if not connections:
        pickers.offer_connection(workspace)
    if chosen is None:
        form.refuse("Choose the model that answers.")
    if (connection := connections.get(chosen or "")) is None:
        return None
    start = start or Generator(connection=connection)
    instructions = form.area("System prompt", start.instructions)
    with st.expander("Advanced"):
        temperature = form.number("Temperature", start.temperature, most=2, placeholder=USUAL)
        most_tokens = form.whole_number("Most tokens", start.most_tokens, placeholder=USUAL)
    return Generator(
        connection=connection,
        instructions=instructions,
        temperature=temperature,
        most_tokens=most_tokens,
    )


def _required(form: forms.Form, label: str, value: int, least: int, most: int) -> int:
    typed = form.whole_number(label, value, least, most=most)
    if typed is None:
        form.refuse(f"“{label}” needs a number.")
    return value if typed is None else typed


def overruled(workspace: Workspace, form: forms.Form, saved: System, draft: System) -> bool:
    """Show the differences, and tell whether the visitor has chosen to save over them."""
    st.warning("This system was saved elsewhere after you opened it.")
    theirs, mine = _settings(workspace, saved), _settings(workspace, draft)
    conflicts.differences(("as saved now", "as you have it"), theirs, mine)
    if st.button("Drop my edits and load the saved one"):
        form.discard()
        st.rerun()
    return st.checkbox("Save mine over it", **form.kept(f"overrule-{saved.version}"))


def _settings(workspace: Workspace, system: System) -> dict[str, str]:
    found: dict[str, Any] = {"name": system.name, "variables": system.variables or None}
    for part in filter(None, (system.service, system.bedrock, system.search, system.generator)):
        found |= part.model_dump()
    if search := system.search:
        names = {library.id: library.name for library in Libraries(workspace).all()}
        found["library_id"] = f"{names.get(search.library_id, 'Deleted')} ({search.library_id})"
        found["method"] = METHODS[search.method]
    if to := system.connection:
        found["connection"] = f"{to.name} ({to.model})"
    return {
        TITLES.get(field, field.replace("_", " ").capitalize()): str(value)
        for field, value in found.items()
        if value is not None
    }


class Trial:
    """The call has a thread of its own, so that a click neither cuts it short nor repeats it."""

    def __init__(self, workspace: Workspace, system: System, question: str) -> None:
        self.system, self.question = system, question
        self.step: tuple[str, float | None] = ("Asking", None)
        self.cancelled, pool = Event(), ThreadPoolExecutor(1)
        self.call = pool.submit(
            workspace.systems.test, system, question, self._note, self.cancelled
        )
        pool.shutdown(wait=False)

    def _note(self, line: str, fraction: float | None) -> None:
        """Note progress for the page to draw. Any thread may report it, and only one may draw."""
        self.step = (line, fraction)


def follow(trial: Trial) -> None:
    st.session_state["system-trial"] = trial
    st.query_params["edit"] = trial.system.id or ""
    forms.finish(f"“{trial.system.name}” is saved.")


def show_trial(system: System) -> None:
    """Show the test of this version of the system, if there is one, waiting for it if need be."""
    trial: Trial | None = st.session_state.get("system-trial")
    if not trial or trial.system != system:
        return
    if trial.cancelled.is_set():
        st.info("The test was cancelled.")
        return
    bar, cancel = st.empty(), st.empty()
    if not trial.call.done():
        cancel.button("Cancel the test", on_click=trial.cancelled.set)
    while wait([trial.call], timeout=0.2).not_done:
        line, fraction = trial.step
        bar.progress(fraction or 0.0, text.plain(line))
    bar.empty()
    cancel.empty()
    with text.errors_shown():
        _outcome(system, trial.question, trial.call.result())


def _outcome(system: System, question: str, output: Output) -> None:
    if output.status == "failed":
        st.error(text.plain(output.reason))
    else:
        st.success(text.plain(f"{system.title} answered in {output.seconds or 0:.2f} s."))
    if output.note:
        st.info(text.plain(output.note))
    picked, raw = st.columns(2) if output.reply else (st.container(), st.container())
    if output.status == "answered":
        with picked:
            row_detail.texts(output.into(Sample(row=1, query=question)), [])
    if output.reply:
        raw.markdown("**Raw reply**")
        raw.code(output.reply[:20_000], language=None, wrap_lines=True)
