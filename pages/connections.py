from functools import partial

import streamlit as st

from pages._shared import forms, layout, pickers, sign_in, text
from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Role
from ragjudge_core.results import costs

ROLES: dict[Role, str] = {
    "viewer": "Reads jobs and results.",
    "editor": "Also uploads datasets and runs jobs, with saved connections and systems.",
    "admin": "Also uses any Bedrock model or knowledge base that the server can reach.",
}
workspace = sign_in.workspace()


def show_tokens() -> None:
    if not workspace.person.may("admin"):
        return
    st.session_state.pop("issued", None)  # The whole page is drawn only once the dialog closes.
    st.space()
    with layout.row():
        st.header("API tokens", anchor=False)
        if st.button("Issue a token", icon=":material/key:"):
            issue_token()
    st.markdown("A token lets a script run Amazon Bedrock's evaluation jobs here, under `/api`.")
    for token in ApiTokens(workspace).all():
        by = token.creator and f"by {token.creator}"
        with layout.entry(token.name, token.power.capitalize(), text.when(token.created), by):
            if st.button("Revoke", key=f"revoke-{token.name}"):
                forms.confirm(
                    "Revoke this token?",
                    f"Scripts that use “{token.name}” are refused from now on. Its jobs go on.",
                    "Revoke token",
                    partial(ApiTokens(workspace).revoke, token.name),
                    f"“{token.name}” is revoked.",
                )


# A second click could land beside the dialog, and close it before the secret was copied.
@forms.dialog("API token", dismissible=False)
def issue_token() -> None:
    """Issue a token. Its secret is kept only until the dialog closes."""
    issued: list[str] = st.session_state.setdefault("issued", [])  # A second click finds it here.
    if issued:
        st.markdown("Copy it now. It will not be shown again.")
        text.verbatim(issued[0])
    else:
        form, example = forms.Form("token"), "What will use it, such as nightly-ci"
        name = form.text("Name", placeholder=example)
        role = st.radio(
            "Role", ROLES, 1, str.capitalize, captions=[*ROLES.values()], **form.kept("role")
        )
        form.submit(
            "Issue token",
            lambda: issued.append(ApiTokens(sign_in.workspace()).issue(name, role)),
            lambda _: st.rerun(scope="fragment"),
            type="primary",
        )
    if st.button("Close"):
        st.rerun()


with layout.heading("Connections"):
    if forms.button("Add connection", "admin", type="primary", icon=":material/add:"):
        pickers.edit_connection(workspace)
st.markdown("A connection lets an LLM be the judge. Rubrics, your own included, need one.")

connections = workspace.connections.all()
if not connections:
    providers = ", ".join(preset.title for preset in PRESETS.values())
    st.info(f"No connections yet. There are presets for {providers}.")

for connection in connections:
    with layout.entry(
        connection.name,
        PRESETS[connection.provider].title,
        connection.model,
        connection.base_url,
        workspace.connections.key_source(connection),
        *costs.of_connection(workspace.connections.priced(connection)),
    ):
        testing = forms.button("Test", key=f"test-{connection.id}")
        id, name = connection.id or "", connection.name
        edit = partial(pickers.edit_connection, workspace, connection)
        delete = partial(forms.ask_to_delete, "connection", id, name, workspace.connections.delete)
        forms.more(id, {"Edit": edit, "Delete": delete} if sign_in.may("admin") else {})
    if testing:
        with text.errors_shown(), st.spinner("Asking for a verdict", show_time=True):
            score = workspace.connections.test(connection)
            verdict = text.plain(f"“{score.label}”: {score.rationale}")
            st.success(f"It works. Asked to judge a right answer, it said {verdict}")

show_tokens()
