"""The server. Its router is not beside pages/, where deep links would bypass it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages._shared import text
from ragjudge_core import api
from ragjudge_core.api.guard import Guard, HostNames
from ragjudge_core.auth import oidc
from ragjudge_core.auth.access import Access
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    with Workspace().working_in_background():
        yield


settings = Settings()
names = HostNames(st.get_option("server.address") or "", settings)
if names.are_shared and not (settings.has_sign_in or settings.no_sign_in):
    raise SystemExit("A shared server needs sign-in. Set RAGJUDGE_PASSWORD, or use `ragjudge`.")

base_path = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")  # "" or "/tools".
app = st.App(
    Path(__file__).parent / "pages" / "_shared" / "router.py",
    lifespan=lifespan,
    routes=api.routes(base_path, settings),
    middleware=[Middleware(Guard, names, Access(Workspace()), base_path)],
    on_script_error=text.show_error,
    secrets={"auth": oidc.client(settings)} if settings.oidc_issuer else None,
)
