"""Evaluate RAG and LLM applications. Only the names below are public; no module inside is."""

from importlib import import_module
from typing import TYPE_CHECKING

from ragjudge_core.errors import UserError

if TYPE_CHECKING:
    from ragjudge_core.scripting import (
        BrokenRows,
        Difference,
        Run,
        Summary,
        Unfinished,
        compare,
        evaluate,
        load_run,
        rank,
    )

__all__ = [
    "BrokenRows",
    "Difference",
    "Run",
    "Summary",
    "Unfinished",
    "UserError",
    "compare",
    "evaluate",
    "load_run",
    "rank",
]


def __getattr__(name: str) -> object:
    """Load the Python interface when it is first used, since every command passes through here."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("ragjudge_core.scripting"), name)
