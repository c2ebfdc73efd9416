"""Write the manual's generated pages from the code.

make docs
"""

import inspect
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

from ragjudge_core.cli import COMMANDS, application
from ragjudge_core.metrics import catalogue, scoring
from ragjudge_core.records import title_of
from ragjudge_core.settings import Settings

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make docs`. Change the code, not this file. -->"
PLACEHOLDERS = {int: "N", float: "NUMBER", Path: "PATH"}
JUDGES = {"code": "None", "embedded": "Embedded", "llm": "LLM"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def commands(command=None, name="ragjudge"):
    command = command or get_command(application(COMMANDS))
    yield f"## `{name}`"
    yield inspect.cleandoc(command.help)
    if command.params:
        yield table(["Takes", "Meaning"], [parameter(each) for each in command.params])
    for word, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{name} {word}")


def parameter(given):
    if given.param_type_name == "argument":
        spelt = given.name.upper() if given.required else f"[{given.name.upper()}]"
    else:
        kind = given.type_descriptor.annotation
        choices = "|".join(get_args(kind)) if get_origin(kind) is Literal else ""
        value = "" if given.is_flag else given.metavar or choices or PLACEHOLDERS.get(kind, "TEXT")
        spelt = f"{', '.join(given.opts + given.secondary_opts)} {value}".strip()
    if given.required and given.param_type_name == "option":
        return [f"`{spelt}`", f"{given.help} Required."]
    return [f"`{spelt}`", given.help + (f" By default {given.default}." if given.default else "")]


def settings():
    yield "Each is an environment variable. For providers' keys, see [Judges](../judges.md)."
    fields = Settings.model_fields.items()
    rows = [[f"`RAGJUDGE_{name.upper()}`", field.description] for name, field in fields]
    yield table(["Variable", "Meaning"], rows)


def metrics():
    yield "Fields in brackets are read if the row has them. Higher is better, except where noted."
    groups = {}
    for each in catalogue.built_in():
        reads = [*map(title_of, each.needs), *(f"[{title_of(x)}]" for x in each.optional)]
        groups.setdefault(each.group, []).append(
            [
                ", ".join(f"`{name}`" for name in (each.name, *each.aliases)),
                f"{each.description} {each.computation}",
                ", ".join(reads),
                ", ".join(JUDGES[kind] for kind in scoring.judges_of(each)),
            ]
        )
    for group, rows in groups.items():
        yield f"## {group}"
        yield table(["Names", "What it tells", "Reads", "Judges"], rows)


def pages():
    written = {"Commands": commands, "Settings": settings, "Metrics": metrics}
    return {
        FOLDER / f"{title.lower()}.md": "\n\n".join([NOTICE, f"# {title}", *parts()]) + "\n"
        for title, parts in written.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
