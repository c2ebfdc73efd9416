"""The password page of a shared server, and the workspace of whoever is past it."""

import json

import streamlit as st

from pages._shared import text
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.access import TICKET_SECONDS, Access

COOKIE = "ragjudge_ticket"


def workspace() -> Workspace:
    return Workspace(st.session_state.get("person", ""))


def require() -> None:
    """Stop the script here unless the visitor may come in."""
    access = Workspace().access
    if not access.needs_sign_in:
        return
    ticket = st.session_state.get("ticket")
    person = access.holder(ticket or st.context.cookies.get(COOKIE, ""))
    if person is None:
        _ask(access)
        st.stop()
    st.session_state.person = person
    if ticket:
        # The session ends with the tab; the cookie lets other tabs and links in.
        cookie = json.dumps(f"{COOKIE}={ticket}; max-age={TICKET_SECONDS}; path=/; samesite=strict")
        st.html(f"<script>document.cookie = {cookie}</script>", unsafe_allow_javascript=True)


def _ask(access: Access) -> None:
    with st.container(horizontal_alignment="center"), st.form("sign-in", width=420):
        st.header("Sign in to ragjudge", anchor=False)
        name = st.text_input("Your name", help="Shown beside what you create.")
        password = st.text_input("Password", type="password", autocomplete="current-password")
        if st.form_submit_button("Sign in", type="primary"):
            with text.errors_shown():
                st.session_state.ticket = access.sign_in(name, password)
                st.rerun()
