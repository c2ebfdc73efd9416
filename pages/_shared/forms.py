"""Forms that submit what is on the screen, and submit it once.

Draw each field through its form, or give it `**form.kept(name)`, and end with `form.submit`.
Buttons beyond the visitor's role are not drawn.
"""

import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal, NoReturn, ParamSpec, TypeVar

import pandas as pd
import streamlit as st

from pages._shared import links, sign_in, text
from ragjudge_core.errors import UserError
from ragjudge_core.records import Kind, Role

SAYING_SECONDS = 0.7
T = TypeVar("T")
P = ParamSpec("P")
Then = Callable[[T], object] | str  # What follows an act: a function of its result, or a message.
Actions = Mapping[str, Callable[[], object] | Literal[False] | None]  # By label, if on offer.


@dataclass
class _State:
    """A second click starts a second thread while the first still works, so they share this."""

    draft: int = 0  # Each submit starts a new draft, whose widgets have other keys.
    result: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class _Grid:
    """Streamlit forgets a grid's edits once it is out of sight, so they are kept here."""

    edited: pd.DataFrame
    shown: pd.DataFrame
    showings: int = 0


class Form:
    def __init__(self, name: str) -> None:
        """Name a form after what it edits, with its id, so that each thing has its own draft."""
        self._state: _State = st.session_state.setdefault(f"form-{name}", _State())
        self._name, self._draft = name, self._state.draft
        self._problems: list[str] = []

    def key(self, name: str) -> str:
        return f"{self._name}-{self._draft}-{name}"

    def kept(self, name: str) -> dict[str, Any]:
        """Give the options that keep a widget's value while it is hidden or its page is left."""
        return {"key": self.key(name), "persist_state": "session"}

    def first(self, name: str, value: T) -> T:
        """Give the value that this draft first saw, such as the version that an edit is of."""
        kept: T = st.session_state.setdefault(self.key(name), value)
        return kept

    def discard(self) -> None:
        self._state.draft = self._draft + 1

    def refuse(self, problem: str) -> None:
        """Block the submit, and have it say why."""
        self._problems.append(problem)

    def text(self, label: str, value: str = "", **options: Any) -> str:
        return st.text_input(label, value, **self.kept(label), **options) or ""

    def area(self, label: str, value: str = "", **options: Any) -> str:
        return st.text_area(label, value, **self.kept(label), **options) or ""

    def tick(self, label: str, value: bool = False, **options: Any) -> bool:
        return st.checkbox(label, value, **self.kept(label), **options)

    def number(
        self,
        label: str,
        value: float | None = None,
        least: float = 0,
        most: float | None = None,
        whole: bool = False,
        **options: Any,
    ) -> float | None:
        """Ask for a number. Streamlit's own box hands over an older one in place of a bad one."""
        shown = "" if value is None else f"{value:.10f}".rstrip("0").rstrip(".")
        typed = self.text(label, shown, **options)
        try:
            return value if typed == shown else read_number(typed, least, most, whole=whole)
        except UserError as error:
            st.error(text.plain(str(error)))
            self.refuse(f"{label}: {error}")
            return None

    def whole_number(
        self, label: str, value: int | None = None, least: int = 1, **options: Any
    ) -> int | None:
        found = self.number(label, value, least, whole=True, **options)
        return None if found is None else int(found)

    def grid(self, name: str, cells: pd.DataFrame, **options: Any) -> pd.DataFrame:
        grid = self.first(name, _Grid(cells, cells))
        if self.key(f"{name}-{grid.showings}") not in st.session_state:
            grid.shown, grid.showings = grid.edited.reset_index(drop=True), grid.showings + 1
        key = self.key(f"{name}-{grid.showings}")
        grid.edited = st.data_editor(
            grid.shown, key=key, hide_index=True, placeholder="", **options
        )
        return grid.edited

    def submit(self, label: str, act: Callable[[], T], then: Then[T], **options: Any) -> None:
        """Draw a button that acts once, however often it is clicked, and then moves on.

        `act` must not draw, since a second click would stop it there, half done.
        """
        if st.button(label, key=self.key(f"submit-{label}"), **options):
            with text.errors_shown():
                with st.spinner("", show_time=True):
                    result = self.once(act)
                if isinstance(then, str):
                    finish(then)
                then(result)

    def once(self, act: Callable[[], T]) -> T:
        """Act and start a new draft, unless that was just done. A failure keeps the draft."""
        sign_in.workspace()  # A dialog left open may have outlived its sign-in.
        if self._problems:
            raise UserError(" ".join(self._problems))
        with self._state.lock:
            if self._state.draft == self._draft:
                self._state.result = act()
                self.discard()
            result: T = self._state.result
            return result


def say(message: str) -> None:
    """Say that something happened, on whichever page is drawn next."""
    st.session_state["said"] = message


def finish(message: str, page: str | None = None, **query: str) -> NoReturn:
    """Say what happened, and go to a page, or draw the present one afresh."""
    say(message)
    if page:
        links.go(page, **query)
    st.rerun()


def dialog(title: str, **options: Any) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Make a dialog that `refresh` leaves open."""

    def decorate(draw: Callable[P, None]) -> Callable[P, None]:
        @st.dialog(title, on_dismiss="rerun", **options)
        @wraps(draw)
        def opened(*arguments: P.args, **keywords: P.kwargs) -> None:
            st.session_state["in-dialog"] = True
            draw(*arguments, **keywords)

        return opened

    return decorate


def refresh() -> None:
    """Draw the whole page again for news from elsewhere, unless that would close a dialog."""
    if not st.session_state.get("in-dialog"):
        st.rerun()


def begin_page() -> None:
    st.session_state["in-dialog"] = False
    if message := st.session_state.pop("said", None):
        st.session_state["saying"] = message, time.monotonic()
    # The second half of a double click can end this run before the browser has drawn it.
    message, since = st.session_state.get("saying", ("", 0))
    if message and time.monotonic() < since + SAYING_SECONDS:
        st.toast(text.plain(message), duration="long")


def button(label: str, role: Role = "editor", **options: Any) -> bool:
    """Draw a button that opens a page or a dialog. One that stores something is `once`."""
    return sign_in.may(role) and st.button(label, **options)


def more(key: str, actions: Actions, **options: Any) -> None:
    """Draw the menu of rare actions, unless none is on offer. Each opens a page or a dialog."""
    offered = {label: act for label, act in actions.items() if act}
    if offered and (chosen := st.menu_button("More", offered, key=f"more-{key}", **options)):
        offered[chosen]()


def once(label: str, act: Callable[[], T], then: Then[T], key: str = "", **options: Any) -> None:
    """Draw an editor's button, on which a double click acts once."""
    if sign_in.may("editor"):
        Form(key or label).submit(label, act, then, **options)


def confirm(title: str, consequence: str, label: str, act: Callable[[], T], then: Then[T]) -> None:
    @dialog(title)
    def ask() -> None:
        st.text(consequence)
        with st.container(horizontal=True):
            Form(title).submit(label, act, then, type="primary")
            if st.button("Cancel", key="cancel"):
                st.rerun()

    ask()


def delete(
    kind: Kind, id: str, name: str, act: Callable[[str], object], role: Role = "editor"
) -> None:
    if button("Delete", role, key=f"delete-{id}"):
        ask_to_delete(kind, id, name, act)


def ask_to_delete(
    kind: Kind, id: str, name: str, act: Callable[[str], object], go_to: str | None = None
) -> None:
    """Ask for confirmation, then call `act` with the id."""
    effect = sign_in.workspace().trash.consequence(kind, id)
    consequence = f"“{name}” moves to the trash. {effect}"
    question, label = f"Delete this {kind}?", f"Delete {kind}"
    confirm(question, consequence, label, lambda: act(id), lambda _: trashed(name, go_to))


def trashed(name: str, page: str | None) -> NoReturn:
    finish(f"“{name}” is in the trash, under Setup, where it can be restored.", page)


_NUMBER = re.compile(r"-?(\d{1,15}([.,]\d*)?|[.,]\d+)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def read_number(typed: str, least: float, most: float | None, *, whole: bool) -> float | None:
    """Read "0,05", "$5" or "1,200.50". A blank is None."""
    if not (text := "".join(typed.replace("$", "").split())):
        return None
    if _THOUSANDS.fullmatch(text):
        if not whole and text.count(",") == 1 and "." not in text:
            raise UserError(f"Write {text} as {text.replace(',', '')} or {text.replace(',', '.')}.")
        text = text.replace(",", "")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
    too_large = number is not None and most is not None and number > most
    if number is None or number < least or too_large or (whole and not number.is_integer()):
        bounds = f"of {least:g} or more" if most is None else f"from {least:g} to {most:,.10g}"
        raise UserError(f"Give a {'whole ' * whole}number {bounds}.")
    return number
