"""The ragjudge command. Each command imports its work late, so that --help is quick.

Results go to standard output; progress and warnings to standard error.
Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 the run could not finish.
"""

import io
import sys

import typer

from ragjudge_core.cli import backups, comparing, data, jobs, running, serving, tokens
from ragjudge_core.errors import StoreUnavailable, UserError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(serving.serve)
for command in (
    *(data.read, data.generate, data.metrics),
    *(running.run, running.resume, jobs.job, data.runs),
    *(comparing.compare, comparing.report, data.export),
):
    app.command()(command)
app.command("import")(data.import_results)
for command in (backups.backup, backups.restore, serving.worker):
    app.command()(command)
app.add_typer(tokens.app, name="token")


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows is not, by default.
    try:
        app(arguments, prog_name="ragjudge")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(3 if isinstance(error, StoreUnavailable) else 2)
