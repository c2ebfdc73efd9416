"""Which project the pages show. Someone who has only one sees nothing of this."""

from contextlib import suppress

import streamlit as st

from pages._shared import links, sign_in
from ragjudge_core.errors import NotFound
from ragjudge_core.features import demo
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.store import FIRST
from ragjudge_core.workspace import Workspace


def enter(page: str) -> None:
    """Take the project from what the address names, or else stay in the last one."""
    workspace, query = sign_in.workspace(), st.query_params
    listed = sorted(Projects(workspace).all(), key=lambda each: each.id == demo.PROJECT.id)
    names = {each.id: each.name for each in listed}
    wanted = _of_link(workspace) or query.get("project") or st.session_state.get("project")
    if wanted not in (*names, FIRST.id):
        if "project" in query:
            st.warning("The project that the link names is not here. It may have been deleted.")
        wanted = listed[0].id
    if wanted == FIRST.id or list(names) == [demo.PROJECT.id]:
        names = {FIRST.id: FIRST.name} | names
    if wanted != st.session_state.get("project", wanted):
        for key in [key for key in st.session_state if str(key).endswith("-ids")]:
            del st.session_state[key]  # What a box held is not on offer in this project.
    st.session_state["project"] = wanted
    links.keep(project=wanted if len(names) > 1 and "run" not in query else None)
    if len(names) > 1:
        _offer(names, wanted, page if page in links.MENUS[""] | links.MENUS["Setup"] else "home")


def _of_link(workspace: Workspace) -> str | None:
    query = st.query_params
    with suppress(NotFound):
        if run := query.get("run"):
            return workspace.store.runs.get(run).project
        if dataset := query.get("dataset") or query.get("id"):
            return workspace.store.datasets.project_of(workspace.datasets.get(dataset).id)
    return None


def _offer(names: dict[str, str], current: str, page: str) -> None:
    def take() -> None:
        st.session_state["next-project"] = st.session_state["project-box"]

    if chosen := st.session_state.pop("next-project", None):
        links.go(page, project=chosen)
    st.session_state["project-box"] = current
    st.selectbox(
        "Project",
        names,
        list(names).index(current),
        names.__getitem__,
        key="project-box",
        on_change=take,
        label_visibility="collapsed",
        width=220,
    )


def own(workspace: Workspace) -> Workspace:
    """Give the workspace for a team's own files, which never go into the sample."""
    return workspace.within(FIRST.id) if workspace.store.project == demo.PROJECT.id else workspace
