"""Helpers that show users' and models' text, which Streamlit would otherwise read as Markdown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone

import streamlit as st

from ragjudge_core.errors import UserError

PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit makes arrows, dashes and icons of these even when they are escaped.
SHORTHAND = re.compile(r"(?<!\S)(?=(?:<->|->|<-|--|>=|<=|~=)(?!\S))|(?<=:)(?=[\w/+-]+:)")
# Markdown makes a link of an escaped address too, unless an element stands inside it.
ADDRESS = re.compile(r"(?<=http)(?=s?\\:\\/)|(?<=www)(?=\\\.)|(?<=\w)(?=\\@)", re.IGNORECASE)
WORD_JOINER = "\u2060"
UNEXPECTED = "Something went wrong in ragjudge, and the server's log has the details."


def plain(text: str) -> str:
    """Escape `text` so that Markdown shows it as it was typed, in labels and messages."""
    escaped = PUNCTUATION.sub(r"\\\g<0>", SHORTHAND.sub(WORD_JOINER, " ".join(text.split())))
    return ADDRESS.sub(":small[]", escaped)


def local(moment: datetime) -> datetime:
    return moment.astimezone(timezone(-timedelta(minutes=st.context.timezone_offset or 0)))


def when(moment: datetime) -> str:
    return f"{local(moment):%d %b %Y, %H:%M}"


def facts(*parts: str) -> None:
    st.caption(" · ".join(plain(part) for part in parts if part))


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Say what went wrong in place of Streamlit, which has logged whatever was not caught."""
    st.error(plain(str(error)) if isinstance(error, UserError) else UNEXPECTED)
    return True


def run_script(*statements: str) -> None:
    st.html(f"<script>{{{';'.join(statements)}}}</script>", unsafe_allow_javascript=True)


def verbatim(text: str) -> None:
    st.code(text, language=None, wrap_lines=True)
