"""The turns round an open row, drawn as a chat, and tool calls folded to a line each."""

import json
from html import escape

import streamlit as st

from ragjudge_core.records import ToolCall, Turn
from ragjudge_core.results.wording import counted

MAX_SHOWN = 5000  # Characters of a call's arguments or result.


def before(turns: list[Turn]) -> None:
    if turns:
        _draw(_folded(turns[:-1], "earlier turn"), _turn(turns[-1], "near"))


def after(turns: list[Turn], *, objected: bool) -> None:
    if turns:
        nearest = _turn(turns[0], "objected" if objected else "near")
        _draw(nearest, _folded(turns[1:], "later turn"))


def calls(made: list[ToolCall]) -> None:
    if made:
        _draw(*map(_call, made))


def _draw(*parts: str) -> None:
    st.html(f'<div class="chat">{"".join(parts)}</div>')


def _folded(turns: list[Turn], noun: str) -> str:
    inside = "".join(map(_turn, turns))
    return inside and f"<details><summary>{counted(len(turns), noun)}</summary>{inside}</details>"


def _turn(turn: Turn, kind: str = "") -> str:
    parts = [_bubble("Customer", turn.query), *map(_call, turn.tool_calls or ())]
    parts += [_bubble("Assistant", turn.answer)] if turn.answer else []
    return f'<div class="turn {kind}">{"".join(parts)}</div>'


def _bubble(speaker: str, said: str) -> str:
    return f'<div class="{speaker.lower()}" tabindex="0"><b>{speaker}</b> {escape(said)}</div>'


def _call(call: ToolCall) -> str:
    given = "" if call.arguments is None else json.dumps(call.arguments, ensure_ascii=False)
    parts = {"Arguments": given, "Error": call.error}
    parts["Result"] = None if call.result == call.error else call.result
    body = "".join(
        f"<b>{title}</b><pre>{escape(text[:MAX_SHOWN])}{'…' * bool(text[MAX_SHOWN:])}</pre>"
        for title, text in parts.items()
        if text
    )
    line = (
        f"{'<em>Failed</em> ' * bool(call.error)}<b>{escape(call.name)}</b> {escape(given[:200])}"
    )
    return f'<details class="call"><summary>{line}</summary>{body}</details>'
