"""The commands that look after a server."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.features.backups import Backups, place, require_store, set_damage_aside
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.providers.embedded import fetch
from ragjudge_core.records import RunFilter
from ragjudge_core.results.wording import counted
from ragjudge_core.settings import Settings
from ragjudge_core.terminal import console, runner
from ragjudge_core.workspace import Workspace


def backup(file: Annotated[Path, Argument(help="The file to write.")]) -> None:
    require_store(settings := Settings())
    Backups(workspace := runner.open_workspace()).write(file)
    console.tell(
        f"Backed up {_contents(workspace)} from {place(settings)} to {file}, without keys."
    )


def restore(
    file: Annotated[Path, Argument(help="A file that `ragjudge backup` wrote.")],
    replace: Annotated[
        bool, Option("--replace", help="Lose all that the store holds now.")
    ] = False,
) -> None:
    if replace and (aside := set_damage_aside(Settings(), file)):
        console.tell(f"The store was damaged. It is kept in {aside}.")
    keyless = Backups(workspace := runner.open_workspace()).restore(file, replace=replace)
    console.tell(f"Restored {_contents(workspace)} from {file} into {place(workspace.settings)}.")
    console.tell("Any run that was active is stopped, and can be resumed.")
    console.tell("A backup holds no API tokens. Issue new ones with: ragjudge token create NAME")
    for page, names in keyless.items():
        console.tell(f"Enter the keys again on the {page.title()} page, for: {', '.join(names)}.")


def _contents(workspace: Workspace) -> str:
    datasets = sum(len(workspace.within(x.id).datasets.all()) for x in Projects(workspace).all())
    runs = workspace.runs.count(RunFilter(every_project=True))
    return f"{counted(datasets, 'dataset')} and {counted(runs, 'run')}"


tokens = typer.Typer(rich_markup_mode=None)

Name = Annotated[str, Argument(help="What uses the token, such as nightly-ci.")]


@tokens.command()
def create(
    name: Name,
    role: Annotated[Literal["viewer", "editor", "admin"], Option(help="Its role.")] = "editor",
    project: Annotated[
        str | None, Option(help="Let it only add rows to this project, which is made if new.")
    ] = None,
) -> None:
    """Print a new token. It cannot be shown again."""
    projects = Projects(workspace := runner.open_workspace())
    if project is None:
        print(ApiTokens(workspace).issue(name, role))
    else:
        print(projects.issue_token(projects.draft(project), name))


@tokens.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    rows = [
        [token.name, token.power, f"{token.created.astimezone():%Y-%m-%d %H:%M}", token.creator]
        for token in ApiTokens(runner.open_workspace()).all()
    ]
    console.table(["Token", "Role", "Issued", "By"], rows)


@tokens.command()
def revoke(name: Name) -> None:
    """End a token at once. Jobs that it started go on."""
    ApiTokens(runner.open_workspace()).revoke(name)
    console.tell(f"Revoked {name}.")


def models(
    folder: Annotated[Path, Argument(help="The folder to put them in.")],
    english_only: Annotated[
        bool, Option("--english-only", help="Leave out the multilingual models, of 1.5 GB.")
    ] = False,
) -> None:
    os.environ["RAGJUDGE_MODELS"] = str(folder)
    with console.progress_bar() as advance:
        fetch(lambda line, share: advance(share or 0, line), english_only=english_only)
    console.tell(f"The models are in {folder}. Copy it, and set RAGJUDGE_MODELS to the copy.")
