from typing import Annotated, Literal

import typer
from typer import Argument, Option

app = typer.Typer(help="Issue and revoke tokens for the routes under /api.", rich_markup_mode=None)

Name = Annotated[str, Argument(help="What uses the token, such as nightly-ci.")]


@app.command()
def create(
    name: Name,
    role: Annotated[Literal["viewer", "editor", "admin"], Option(help="Its role.")] = "editor",
) -> None:
    """Print a new token. It cannot be shown again."""
    from ragjudge_core.foreground import working

    print(working.open_workspace().tokens.issue(name, role))


@app.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from ragjudge_core.foreground import console, working

    rows = [
        [token.name, token.role, f"{token.created.astimezone():%Y-%m-%d %H:%M}", token.creator]
        for token in working.open_workspace().tokens.all()
    ]
    console.table(["Token", "Role", "Issued", "By"], rows)


@app.command()
def revoke(name: Name) -> None:
    """End a token at once. Jobs that it started go on."""
    from ragjudge_core.foreground import console, working

    working.open_workspace().tokens.revoke(name)
    console.tell(f"Revoked {name}.")
