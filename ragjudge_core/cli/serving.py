from typing import Annotated

import typer
from typer import Option


def serve(
    context: typer.Context,
    host: Annotated[
        str, Option(help="The address to serve on. Any but loopback asks for sign-in.")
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
    from ragjudge_core.cli.worker import work_for_others

    work_for_others()
