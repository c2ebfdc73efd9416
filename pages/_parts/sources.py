"""A project's sources: how each is doing, and how to connect one."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages._shared import choices, forms, layout, sign_in, text, traffic
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.pulls import Server
from ragjudge_core.features.projects.records import PROPOSED_DAYS, SOURCES, Project
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile

SNIPPETS = {
    "otlp": "export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={site}/api/v1/traces\n"
    "export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf\n"
    'export OTEL_EXPORTER_OTLP_TRACES_HEADERS="authorization=Bearer%20{token}"',
    "route": 'curl {site}/api/rows -H "Authorization: Bearer {token}" --data-binary @logs.jsonl',
}
KINDS = {
    "otlp": "OpenTelemetry",
    "route": "Files or rows over HTTP",
    "folder": "A watched folder",
    "phoenix": "Phoenix",
    "langfuse": "Langfuse",
    "upload": "A file from this computer",
}


def show(workspace: Workspace, project: Project) -> None:
    standing, connecting = st.columns([2, 3], gap="large")
    with standing:
        _statuses(workspace)
    with connecting:
        kinds = KINDS if workspace.person.may("admin") else {"upload": KINDS["upload"]}
        if not workspace.person.may("editor"):
            return
        kind = choices.one("Connect a source", kinds, "source", next(iter(kinds)), param="source")
        form = forms.Form(f"source-{project.id}-{project.version}")
        if kind == "upload":
            _upload(workspace, form)
        elif kind in SNIPPETS:
            _token(workspace, form, project, kind)
        elif kind == "folder":
            _folder(workspace, form, project)
        elif kind:
            _server(workspace, form, project, kind)


@st.fragment(run_every=3)
def _statuses(workspace: Workspace) -> None:
    statuses = Projects(sign_in.workspace()).statuses()
    for source, status in statuses.items():
        with st.container(border=True, gap="xsmall"):
            came = f"Rows last came on {text.when(status.last_rows)}" if status.last_rows else ""
            st.markdown(f"**{SOURCES[source]}**  \n{came}")
            if status.error:
                st.warning(text.plain(status.error))
    if statuses or any(Intake(workspace).waiting()):
        traffic.waiting(workspace)
    else:
        st.markdown(
            "No rows have come yet. Once a source is connected, each day's traffic is masked, "
            "scored and charted on Home."
        )


def _terms(workspace: Workspace, form: forms.Form, project: Project) -> Project:
    """Ask what must be settled before rows arrive. A first source is offered the usual answers."""
    is_first = not Projects(workspace).is_connected()
    days = project.keep_days or (PROPOSED_DAYS if is_first else None)
    zone = project.reading.time_zone
    if not Projects(workspace).has_traffic() and is_first and zone == "UTC":
        zone = st.context.timezone or zone
    return keeping(form, project, days, zone)


def keeping(form: forms.Form, project: Project, days: int | None, zone: str) -> Project:
    left, right = st.columns(2)
    with left:
        days = form.whole_number(
            "Days to keep rows' text",
            days,
            most=36_500,
            placeholder="For good",
            help="Older traffic is deleted, with its scores and notes. The chart, "
            "and cases kept as tests, stay.",
            disabled=not sign_in.may("admin"),
        )
    with right:
        zone = form.text(
            "Time zone",
            zone,
            help="Days end at its midnight. Times that name no zone are taken to be in it.",
        )
    return project.replace(keep_days=days, reading=project.reading.replace(time_zone=zone.strip()))


def _token(workspace: Workspace, form: forms.Form, project: Project, kind: str) -> None:
    def snippet(token: str) -> None:
        st.code(SNIPPETS[kind].format(site=site(workspace), token=token), "bash", wrap_lines=True)

    @forms.dialog("Copy this now", width="medium")
    def issued(token: str) -> None:
        st.markdown("The token is not shown again. Revoke it on the Connections page.")
        snippet(token)

    snippet("TOKEN")
    project = _terms(workspace, form, project)
    name = form.text("Name of the token", f"{project.name[:90]}, {KINDS[kind]}")
    issue = partial(Projects(workspace).issue_token, project, name)
    form.submit(
        "Issue a token", issue, issued, type="primary", help="It can only add rows to this project."
    )


def _folder(workspace: Workspace, form: forms.Form, project: Project) -> None:
    hint = "Each file in or below it is read once it has stopped changing, and is left where it is."
    folder = form.text(
        "Folder on the server", project.folder, placeholder="/var/log/support-bot", help=hint
    )
    if not folder.strip():
        form.refuse("Give the whole path of a folder on the server.")
    watch = Projects(workspace).watch
    connect = partial(watch, _terms(workspace, form, project), folder)
    _buttons(form, connect, partial(watch, project, "") if project.folder else None)


def _server(workspace: Workspace, form: forms.Form, project: Project, kind: str) -> None:
    saved = project.server if project.server and project.server.kind == kind else None
    draft = saved or Server.model_validate({"kind": kind, "url": ""})
    left, right = st.columns(2)
    with left:
        draft = draft.replace(url=form.text(f"{KINDS[kind]}'s address", draft.url))
    with right:
        field, label = (
            ("project", "Its project") if kind == "phoenix" else ("public_key", "Public key")
        )
        draft = draft.replace(**{field: form.text(label, getattr(draft, field))})
    hint = "Leave it blank to keep the saved one" if saved else "Stored encrypted"
    key = st.text_input("Secret key", type="password", placeholder=hint, key=form.key("key"))
    pull = Projects(workspace).pull_from
    connect = partial(pull, _terms(workspace, form, project), draft, key)
    other = (
        f" It takes the place of {KINDS[project.server.kind]}."
        if project.server and not saved
        else ""
    )
    st.caption(f"The first pull goes back a week, and the next come every five minutes.{other}")
    _buttons(form, connect, partial(pull, project, None) if saved else None)


def _buttons(
    form: forms.Form, connect: Callable[[], None], disconnect: Callable[[], None] | None
) -> None:
    with layout.row():
        form.submit(
            "Save" if disconnect else "Connect", connect, "The source is saved.", type="primary"
        )
        if disconnect:
            forms.once("Disconnect", disconnect, "The source is disconnected.")


def _upload(workspace: Workspace, form: forms.Form) -> None:
    label = (
        "Logs or traces, such as those of earlier weeks. Each day in them is scored like any other."
    )
    if upload := st.file_uploader(label, key=form.key("file")):
        add = partial(Intake(workspace).add, DatasetFile.of_stream(upload.name, upload), "upload")
        form.submit(
            "Add the rows", add, lambda receipt: forms.finish(receipt.sentence), type="primary"
        )


def site(workspace: Workspace) -> str:
    return workspace.settings.site or (st.context.url or "").rpartition("/")[0]
