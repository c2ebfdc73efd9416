"""A system's settings: trying several values of them, and telling systems apart by them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import prod
from os.path import commonprefix
from typing import Any, NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.records import Connection, System
from ragjudge_core.records.systems import as_text, as_value
from ragjudge_core.workspace.systems import require_sound

MAX_RUNS = 12
MAX_SHOWN = 40  # Characters of a value.
MAX_PASSAGES = 100


class Setting(NamedTuple):
    title: str
    part: str  # The part of the system that holds the field.
    field: str
    choices: Sequence[str] = ()


# The settings that can be tried have their names in commands. The others only tell runs apart.
SETTINGS = [
    ("model", Setting("Model", "generator", "connection")),
    ("prompt", Setting("Prompt", "generator", "instructions")),
    ("top", Setting("Passages", "search", "results")),
    ("chunk-size", Setting("Chunk size", "search", "chunk_size")),
    ("search", Setting("Search", "search", "method", ("keyword", "semantic", "hybrid"))),
    ("model", Setting("Model", "bedrock", "model_arn")),
    ("top", Setting("Passages", "bedrock", "results")),
    ("search", Setting("Search", "bedrock", "search_type", ("SEMANTIC", "HYBRID"))),
    ("", Setting("Temperature", "generator", "temperature")),
    ("", Setting("Most tokens", "generator", "most_tokens")),
    ("", Setting("Overlap", "search", "overlap")),
    ("", Setting("Reranked", "search", "rerank")),
]


def offered(system: System) -> dict[str, Setting]:
    """List the settings that can be tried, by name."""
    own = [(name, Setting(name, "variables", name)) for name in system.variables]
    found = {name: each for name, each in SETTINGS + own if name and getattr(system, each.part)}
    idle = ("model", "prompt") if system.retrieve_only and not system.service else ()
    return {name: each for name, each in found.items() if name not in idle}


def value_of(system: System, setting: Setting) -> Any:
    return dict(getattr(system, setting.part))[setting.field]


def listed_values(typed: str) -> list[str]:
    """Split values at their commas, except those inside JSON, such as a text in quotes."""
    if isinstance(values := as_value(f"[{typed}]"), list) and any(x in typed for x in '"[{'):
        return [json.dumps(value, ensure_ascii=False) for value in values]
    return [value.strip() for value in re.split("[,，、]", typed) if value.strip()]


def combinations(
    system: System, tried: Mapping[str, Sequence[str]], model: Callable[[str], Connection | None]
) -> list[System]:
    """Make a system for each combination of the values, as typed. `model` finds one by name."""
    known, values = offered(system), {}
    for name, typed in tried.items():
        if not (setting := known.get(name)):
            has = f"It has: {', '.join(known)}." if known else "Put a variable in its request."
            raise UserError(f"{system.name} has no setting {name} to try. {has}")
        read = (_read(system, setting, each, model) for each in typed)
        values[setting] = list({repr(value): value for value in read}.values())
        if not values[setting]:
            raise UserError(f"Give the values to try for “{setting.title}”.")
    if (count := prod(map(len, values.values()))) > MAX_RUNS:
        raise UserError(f"That makes {count:,} runs, and {MAX_RUNS} is the most. Try fewer values.")
    if not values:
        return [system]
    return [_with(system, dict(zip(values, x, strict=True))) for x in product(*values.values())]


def _read(
    system: System, setting: Setting, typed: str, model: Callable[[str], Connection | None]
) -> object:
    usual = value_of(system, setting)
    if setting.choices:
        if found := [each for each in setting.choices if each.casefold() == typed.casefold()]:
            return found[0]
        raise UserError(f"{setting.title} can be {' or '.join(setting.choices)}, but not {typed}.")
    if isinstance(usual, Connection):
        if connection := model(typed):
            return connection
        raise UserError(f"{typed} cannot answer. Name a saved connection, or PROVIDER:MODEL.")
    if setting.part == "variables":
        value = as_value(typed)  # One whose default is text stays text, even if it reads 5.
        return typed if isinstance(usual, str) and not isinstance(value, str) else value
    if isinstance(usual, str):
        return typed
    number = int(typed) if typed.isdecimal() and len(typed) < 9 else 0
    if not number or (setting.field == "results" and number > MAX_PASSAGES):
        most = f" from 1 to {MAX_PASSAGES}" if setting.field == "results" else ""
        raise UserError(f"“{setting.title}” takes whole numbers{most}, and {typed} is not one.")
    return number


def _with(system: System, values: Mapping[Setting, object]) -> System:
    system = system.replace(id=None, variant_of=system.id or system.variant_of)
    for setting, value in values.items():
        part, change = getattr(system, setting.part), {setting.field: value}
        part = part | change if isinstance(part, dict) else part.replace(**change)
        system = system.replace(**{setting.part: part})
    if (search := system.search) and search.overlap > search.chunk_size // 2:
        system = system.replace(search=search.replace(overlap=search.chunk_size // 2))
    require_sound(system)
    return system


def differences(systems: Sequence[System | None]) -> dict[str, list[str]]:
    """Give each system's value of the settings that all have and that differ, by title."""
    each = [_settings(system) if system else {} for system in systems]
    shared = {x: [its[x] for its in each] for x in each[0] if all(x in its for its in each)}
    return {title: _shortened(values) for title, values in shared.items() if len({*values}) > 1}


def labels(settings: Mapping[str, Sequence[str]]) -> list[str]:
    """Name each system by its differences, as in "Passages 3, Search keyword"."""
    columns = [
        [f"{title} {x}".removeprefix("System ") for x in settings[title]] for title in settings
    ]
    return list(map(", ".join, zip(*columns, strict=True)))


def _settings(system: System) -> dict[str, str]:
    every = [*(x for _, x in SETTINGS if getattr(system, x.part)), *offered(system).values()]
    found = {"System": system.name}
    for setting in every:
        value = value_of(system, setting)
        if isinstance(value, Connection):
            value = value.name if value.model in value.name else f"{value.name} ({value.model})"
        found[setting.title] = "usual" if value is None else as_text(value)
    return found


def _shortened(values: list[str]) -> list[str]:
    """Cut long values, such as prompts, down to where they begin to differ."""
    texts = [" ".join(value.split()) or "none" for value in values]
    if max(map(len, texts)) > MAX_SHOWN:
        same = commonprefix(texts)  # noqa: RUF071
        start = same.rfind(" ") + 1 if " " in same else len(same) * (len(same) > MAX_SHOWN // 2)
        texts = ["…" * bool(start) + text[start:] for text in texts]
        texts = [x[:MAX_SHOWN] + "…" * (len(x) > MAX_SHOWN) for x in texts]
    order = list(dict.fromkeys(values))
    if len({*texts}) == len(order):
        return texts
    return [f"{order.index(x) + 1}: {text}" for x, text in zip(values, texts, strict=True)]
