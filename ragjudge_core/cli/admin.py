"""The commands that serve the dashboard and look after a server."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Exit, Option


def serve(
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
        from ragjudge_core.cli import server

        server.serve(host, port, no_sign_in)


def worker() -> None:
    """Score rows for the servers and commands that share a PostgreSQL database."""
    from ragjudge_core.cli.worker import run_worker

    run_worker()


def backup(file: Annotated[Path, Argument(help="The file to write.")]) -> None:
    """Copy everything but the keys to one file. Runs can go on meanwhile."""
    from ragjudge_core.terminal import console, runner

    runner.open_workspace().backups.write(file)
    console.tell(f"Backed up to {file}, without keys.")


def restore(
    file: Annotated[Path, Argument(help="A file that `ragjudge backup` wrote.")],
    replace: Annotated[
        bool, Option("--replace", help="Lose all that the store holds now.")
    ] = False,
) -> None:
    """Bring a backup back, into SQLite or PostgreSQL. Stop the server and workers first."""
    from ragjudge_core.settings import Settings
    from ragjudge_core.terminal import console, runner
    from ragjudge_core.workspace.backups import set_damage_aside

    if replace and (aside := set_damage_aside(Settings(), file)):
        console.tell(f"The store was damaged. It is kept in {aside}.")
    keyless = runner.open_workspace().backups.restore(file, replace=replace)
    console.tell(f"Restored {file}. Any run that was active is stopped, and can be resumed.")
    console.tell("A backup holds no API tokens. Issue new ones with: ragjudge token create NAME")
    for page, names in keyless.items():
        console.tell(f"Enter the keys again on the {page.title()} page, for: {', '.join(names)}.")


tokens = typer.Typer(
    help="Issue and revoke tokens for the routes under /api.", rich_markup_mode=None
)

Name = Annotated[str, Argument(help="What uses the token, such as nightly-ci.")]


@tokens.command()
def create(
    name: Name,
    role: Annotated[Literal["viewer", "editor", "admin"], Option(help="Its role.")] = "editor",
) -> None:
    """Print a new token. It cannot be shown again."""
    from ragjudge_core.auth.api_tokens import ApiTokens
    from ragjudge_core.terminal import runner

    print(ApiTokens(runner.open_workspace()).issue(name, role))


@tokens.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from ragjudge_core.auth.api_tokens import ApiTokens
    from ragjudge_core.terminal import console, runner

    rows = [
        [token.name, token.role, f"{token.created.astimezone():%Y-%m-%d %H:%M}", token.creator]
        for token in ApiTokens(runner.open_workspace()).all()
    ]
    console.table(["Token", "Role", "Issued", "By"], rows)


@tokens.command()
def revoke(name: Name) -> None:
    """End a token at once. Jobs that it started go on."""
    from ragjudge_core.auth.api_tokens import ApiTokens
    from ragjudge_core.terminal import console, runner

    ApiTokens(runner.open_workspace()).revoke(name)
    console.tell(f"Revoked {name}.")


def health(port: Annotated[int, Option(min=1, max=65535, help="Its port.")] = 8501) -> None:
    """Exit with 0 if the dashboard on this machine answers, and otherwise with 1."""
    from ragjudge_core.cli.server import answers

    if not answers(port):
        raise Exit(1)


def models(
    folder: Annotated[Path, Argument(help="The folder to put them in.")],
    english_only: Annotated[
        bool, Option("--english-only", help="Leave out the multilingual models, of 1.5 GB.")
    ] = False,
) -> None:
    """Fetch the embedded models into a folder, for a machine with no internet."""
    from ragjudge_core.providers.embedded.fetching import fetch
    from ragjudge_core.terminal import console

    os.environ["RAGJUDGE_MODELS"] = str(folder)
    with console.progress_bar() as advance:
        fetch(lambda line, share: advance(share or 0, line), english_only=english_only)
    console.tell(f"The models are in {folder}. Copy it, and set RAGJUDGE_MODELS to the copy.")
