"""Who the visitor is: the sign-in page of a shared server, or a name that is asked for once."""

import json
from typing import NoReturn
from urllib.parse import quote, unquote

import streamlit as st

from pages._shared import text
from ragjudge_core.auth.access import COOKIE, TICKET_SECONDS, Access
from ragjudge_core.errors import Forbidden
from ragjudge_core.records import FIRST_PROJECT, Role
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

# The provider sends everyone back to the home page, so the tab keeps the link that was opened.
KEEP_LINK = "sessionStorage.ragjudgeLink = location.href"
FOLLOW_LINK = """
const link = sessionStorage.ragjudgeLink
delete sessionStorage.ragjudgeLink
if (link && link !== location.href) location.replace(link)
"""
REVIEWER_COOKIE = "ragjudge-reviewer"  # It outlasts a reload, and goes when the browser is closed.


def workspace() -> Workspace:
    """Check sign-in on each call, since fragments, dialogs and callbacks skip the router."""
    local = Workspace(project=st.session_state.get("project", FIRST_PROJECT))
    if not Access(local).needs_sign_in:
        return local
    person = Access(local).holder(_ticket())
    if person is None:
        raise Forbidden("You are signed out. Reload the page to sign in.")
    return Workspace(person, project=local.store.project)


def require() -> None:
    """Stop the script here unless the visitor may come in."""
    access = Access(Workspace())
    if not access.needs_sign_in:
        return
    if not access.holder(_ticket()) and st.user.get("is_logged_in"):
        with text.errors_shown():
            st.session_state.ticket = access.admit(st.user)
    person = access.holder(_ticket())
    if person is None:
        _show_sign_in(access)
    with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        # The session ends with the tab; the cookie lets other tabs, links and downloads in.
        text.run_script(_set_cookie(_ticket(), TICKET_SECONDS), FOLLOW_LINK)
        st.caption(f"Signed in as {text.plain(person.name)} · {person.role}", width="content")
        if st.button("Sign out", type="tertiary"):
            _sign_out(access)


def _ticket() -> str:
    return str(st.session_state.get("ticket") or st.context.cookies.get(COOKIE, ""))


def _show_sign_in(access: Access) -> NoReturn:
    text.run_script(_set_cookie("", 0), KEEP_LINK if access.takes_oidc else "")
    with st.container(horizontal_alignment="center"), st.container(border=True, width=420):
        st.title("Sign in to ragjudge", anchor=False)
        if access.takes_oidc and st.button("Continue with single sign-on", type="primary"):
            st.login()
        if access.takes_passwords:
            _ask_password(access)
    st.stop()


def _ask_password(access: Access) -> None:
    with st.form("sign-in", border=False):
        name = st.text_input("Your name", help="Shown beside what you create.")
        password = st.text_input("Password", type="password", autocomplete="current-password")
        if st.form_submit_button("Sign in", type="secondary" if access.takes_oidc else "primary"):
            with text.errors_shown():
                address = st.context.ip_address or ""
                st.session_state.ticket = access.sign_in(name, password, address)
                st.rerun()


def _sign_out(access: Access) -> NoReturn:
    access.sign_out(_ticket())
    access.sign_out(st.context.cookies.get(COOKIE, ""))
    st.session_state.clear()
    if st.user.get("is_logged_in"):
        text.run_script(_set_cookie("", 0))
        st.logout()
        st.stop()
    st.rerun()


def _set_cookie(ticket: str, seconds: int) -> str:
    path = "/" + st.get_option("server.baseUrlPath").strip("/")
    cookie = json.dumps(f"{COOKIE}={ticket}; max-age={seconds}; path={path}; samesite=strict")
    return f"document.cookie = {cookie} + (location.protocol === 'https:' ? '; secure' : '')"


def reviewer(workspace: Workspace, key: str) -> str:
    def keep() -> None:
        st.session_state.reviewer = " ".join(st.session_state[key].split())

    if workspace.person.name:
        return workspace.person.name
    remembered = unquote(st.context.cookies.get(REVIEWER_COOKIE, ""))
    known: str = st.session_state.get("reviewer") or remembered
    if not known:
        label = "Your name, to go with your labels and notes"
        st.text_input(label, max_chars=MAX_NAME_LENGTH, key=key, width=320, on_change=keep)
        st.caption("Press Enter to go on.")
    elif known != remembered:
        cookie = f"{REVIEWER_COOKIE}={quote(known, safe='')}; path=/; samesite=strict"
        text.run_script(f'document.cookie = "{cookie}"')
    return known


def may(role: Role) -> bool:
    return workspace().person.may(role)
