"""The ragjudge command. Only the command that is asked for is loaded, so that --help is quick.

Results go to standard output; progress and warnings to standard error.
Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 the run could not finish.
"""

import gc
import io
import sys
from collections.abc import Collection
from pkgutil import resolve_name
from typing import Annotated

import typer
from typer import Option

from ragjudge_core import registry
from ragjudge_core.errors import StoreUnavailable, UserError

COMMANDS = {
    "run": (
        "ragjudge_core.cli.running:run",
        "Import a file and evaluate it. The run appears in the dashboard.",
    ),
    "resume": (
        "ragjudge_core.cli.running:resume",
        "Do what a run is missing. On a completed run, that is its failed scores.",
    ),
    "runs": ("ragjudge_core.cli.data:runs", "List the runs, newest first."),
    "read": ("ragjudge_core.cli.data:read", "Print each row of a file as one JSON line."),
    "metrics": ("ragjudge_core.cli.data:metrics", "List the built-in and saved metrics."),
    **registry.COMMANDS,
    "backup": (
        "ragjudge_core.cli.admin:backup",
        "Copy everything but the keys to one file. Runs can go on meanwhile.",
    ),
    "restore": (
        "ragjudge_core.cli.admin:restore",
        "Bring a backup back, into SQLite or PostgreSQL. Stop the server and workers first.",
    ),
    "health": (
        "ragjudge_core.cli.server:health",
        "Exit with 0 if the dashboard on this machine answers, and otherwise with 1.",
    ),
    "models": (
        "ragjudge_core.cli.admin:models",
        "Fetch the embedded models into a folder, for a machine with no internet.",
    ),
    "token": (
        "ragjudge_core.cli.admin:tokens",
        "Issue and revoke tokens for the routes under /api.",
    ),
}


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # By default, a fifth of starting up goes on collecting nothing.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows is not, by default.
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
    except UserError as error:
        resolve_name("ragjudge_core.terminal.console:tell")(f"Error: {error}")
        sys.exit(3 if isinstance(error, StoreUnavailable) else 2)


def application(loaded: Collection[str]) -> typer.Typer:
    """Make the command. One that is not among the `loaded` has only its line of help."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_serve)
    for name, (place, summary) in COMMANDS.items():
        command = resolve_name(place) if name in loaded else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=summary)(command)
    return app


def _run(arguments: list[str]) -> None:
    try:
        application(arguments)(arguments, prog_name="ragjudge")
    except ValueError:  # A stored record that cannot be read raises it.
        resolve_name("ragjudge_core.features.backups:require_sound")()
        raise


def _serve(
    context: typer.Context,
    host: Annotated[
        str,
        Option(
            help="The address to serve on. If other machines can reach it, people must sign in."
        ),
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The port to serve on.")] = 8501,
    no_sign_in: Annotated[
        bool, Option("--no-sign-in", help="Let anyone who can reach the address in, as an admin.")
    ] = False,
) -> None:
    """Learn how good a RAG or LLM application is. With no command, serve the dashboard."""
    if context.invoked_subcommand is None:
        resolve_name("ragjudge_core.cli.server:serve")(host, port, no_sign_in)
