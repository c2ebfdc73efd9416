"""The server. The pages' script is one folder down: beside pages/, deep links would bypass it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st

from ragjudge_core.workspace import Workspace


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    with Workspace().working_in_background():
        yield


app = st.App(Path(__file__).parent / "pages" / "_shared" / "router.py", lifespan=lifespan)
