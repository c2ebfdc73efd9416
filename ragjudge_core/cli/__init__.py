"""The ragjudge command. Each command imports its work late, so that --help is quick.

Results go to standard output; progress and warnings to standard error.
Exit status: 0 done, 2 bad input or usage, 3 the run could not finish.
"""

import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ragjudge_core.cli import backups
from ragjudge_core.errors import StoreUnavailable, UserError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

File = Annotated[Path, Argument(help="A dataset: csv, tsv, xlsx, JSONL or JSON.")]
Mapping = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="Read a field from this column. Repeatable."),
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Separator = Annotated[str | None, Option(help="What separates the passages in a plain cell.")]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Go on without unusable rows.")]
Out = Annotated[Path | None, Option(help="Write the scored rows to a .csv, .xlsx or .jsonl.")]
Budget = Annotated[float | None, Option(min=0, help="Pause before this many dollars are spent.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.callback(invoke_without_command=True)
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


@app.command()
def read(
    file: File,
    mapping: Mapping = None,
    sheet: Sheet = None,
    separator: Separator = None,
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Print each sample of a file as one JSON line."""
    from ragjudge_core.cli.files import Source

    Source(file, mapping or [], sheet, separator, skip_bad_rows).print_samples()


@app.command()
def metrics(as_json: Json = False) -> None:
    """List the built-in and saved metrics."""
    from ragjudge_core.cli import listing

    listing.metrics(as_json)


@app.command()
def run(
    file: File,
    metric: Annotated[
        list[str] | None,
        Option("--metric", "-m", help="A name, or a custom-metric JSON file. Repeatable."),
    ] = None,
    judge: Annotated[
        str, Option(help="embedded, a saved connection, or PROVIDER:MODEL.")
    ] = "embedded",
    base_url: Annotated[str | None, Option(help="Where PROVIDER:MODEL is served.")] = None,
    custom_judge: Annotated[str | None, Option(help="Another judge, for custom metrics.")] = None,
    custom_base_url: Annotated[str | None, Option(help="Where that judge is served.")] = None,
    language: Annotated[str | None, Option(help="The language of an LLM's rationales.")] = None,
    system: Annotated[str | None, Option(help="A saved system that answers the questions.")] = None,
    retrieve_only: Annotated[
        bool, Option("--retrieve-only", help="Ask the system for passages alone.")
    ] = False,
    documents: Annotated[
        Path | None, Option(help="Retrieve passages from the documents in this folder.")
    ] = None,
    search: Annotated[
        Literal["keyword", "semantic", "hybrid"] | None, Option(help="How; hybrid by default.")
    ] = None,
    top: Annotated[int | None, Option(min=1, max=50, help="Passages to retrieve.")] = None,
    chunk_size: Annotated[int | None, Option(help="In characters.")] = None,
    overlap: Annotated[int | None, Option(help="Of chunks, in characters.")] = None,
    rerank: Annotated[bool | None, Option("--rerank", help="Rerank the passages.")] = None,
    generator: Annotated[
        str | None, Option(help="A connection or PROVIDER:MODEL that writes the answers.")
    ] = None,
    generator_base_url: Annotated[str | None, Option(help="Where that model is served.")] = None,
    concurrency: Annotated[
        int | None, Option(min=1, max=512, help="Calls at once; found by itself if not given.")
    ] = None,
    cache: Annotated[bool, Option(help="Reuse judgments of the very same prompt.")] = True,
    budget: Budget = None,
    price: Annotated[
        tuple[float, float] | None,
        Option(metavar="IN OUT", help="PROVIDER:MODEL's dollars for a million tokens."),
    ] = None,
    rpm: Annotated[int | None, Option(min=1, help="PROVIDER:MODEL's requests a minute.")] = None,
    tpm: Annotated[int | None, Option(min=1, help="PROVIDER:MODEL's tokens a minute.")] = None,
    trial: Annotated[int | None, Option(min=1, help="Take only this many rows, at random.")] = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Print the calls, cost and time, and run nothing.")
    ] = False,
    name: Annotated[str | None, Option(help="The run's name; the file's by default.")] = None,
    description: Annotated[str, Option(help="What this run is about.")] = "",
    tag: Annotated[list[str] | None, Option(help="A tag for the run. Repeatable.")] = None,
    mapping: Mapping = None,
    sheet: Sheet = None,
    separator: Separator = None,
    skip_bad_rows: SkipBadRows = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Import a file and evaluate it. The run appears in the dashboard."""
    from ragjudge_core.cli import evaluating, files, systems
    from ragjudge_core.records import RunOptions
    from ragjudge_core.workspace.runs import DEFAULT_METRICS, check, require_scorable

    workspace = evaluating.open_workspace()
    files.check_out(out, file)
    judges = [workspace.connections.judge(judge, base_url, price, rpm, tpm).writing_in(language)]
    if custom_judge:
        judges.append(
            workspace.connections.judge(custom_judge, custom_base_url).writing_in(language)
        )
    source = files.Source(file, mapping or [], sheet, separator, skip_bad_rows)
    checks = [
        check(source.metric(workspace, given), *judges) for given in metric or DEFAULT_METRICS
    ]
    require_scorable(checks)
    how = {"method": search, "results": top, "rerank": rerank}
    cuts = {"chunk_size": chunk_size, "overlap": overlap}
    live = systems.chosen(workspace, system, documents, how | cuts, (generator, generator_base_url))
    live = live and live.replace(retrieve_only=retrieve_only)
    workspace.runs.require_prices(checks, budget, live)
    options = RunOptions(concurrency=concurrency, cache=cache)
    stored = source.store(workspace)
    for number, dataset in enumerate(stored, 1):
        if estimate:
            evaluating.print_estimate(
                workspace.runs.estimate(dataset, checks, options, live), as_json
            )
            workspace.datasets.discard(dataset.id)
            continue
        started = workspace.runs.start(
            name or dataset.name,
            dataset,
            checks,
            description=description,
            tags=tag or [],
            options=options,
            budget=budget,
            trial=trial,
            system=live,
            origin="command",
        )
        its_out = out.with_stem(f"{out.stem}-{number}") if out and len(stored) > 1 else out
        evaluating.finish(workspace, started, its_out, as_json)


@app.command()
def generate(
    folder: Annotated[Path, Argument(help="A folder of documents.")],
    judge: Annotated[str, Option(help="The LLM: a saved connection, or PROVIDER:MODEL.")],
    count: Annotated[int, Option(min=1, help="How many questions to keep.")] = 30,
    base_url: Annotated[str | None, Option(help="Where PROVIDER:MODEL is served.")] = None,
    budget: Budget = None,
    price: Annotated[
        tuple[float, float] | None,
        Option(metavar="IN OUT", help="PROVIDER:MODEL's dollars for a million tokens."),
    ] = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Print the calls, cost and time, and write nothing.")
    ] = False,
    out: Annotated[Path | None, Option(help="Write the set to a .csv, .xlsx or .jsonl.")] = None,
) -> None:
    """Write questions and reference answers from documents."""
    from ragjudge_core.cli import evaluating, files, generating
    from ragjudge_core.workspace.generation import connection_of

    workspace = evaluating.open_workspace()
    files.check_out(out)
    llm = workspace.connections.judge(judge, base_url, price)
    connection_of(llm)
    library = files.library(workspace, folder)
    if estimate:
        evaluating.print_estimate(workspace.generation.estimate(library, count, llm), as_json=False)
        return
    job = workspace.generation.start(
        library.name, library, count, llm, budget=budget, origin="command"
    )
    generating.finish(workspace, job, out)


@app.command()
def runs(as_json: Json = False) -> None:
    """List the runs, newest first."""
    from ragjudge_core.cli import listing

    listing.runs(as_json)


@app.command()
def resume(
    run: Annotated[str, Argument(help="The run's id, as `ragjudge runs` shows it.")],
    budget: Budget = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Do what a run is missing. On a completed run, that is its failed scores."""
    from ragjudge_core.cli import evaluating, files, generating

    workspace = evaluating.open_workspace()
    files.check_out(out)
    found = workspace.runs.get(run)
    if budget is not None:
        workspace.runs.set_budget(run, budget)
    workspace.runs.resume(run, retry_failures=found.status == "completed", background=False)
    if found.purpose == "generation":
        generating.finish(workspace, found, out)
    else:
        evaluating.finish(workspace, found, out, as_json)


@app.command()
def compare(
    baseline: Annotated[str, Argument(help="The id of run A.")],
    candidate: Annotated[str, Argument(help="The id of run B.")],
    margin: Annotated[
        float | None, Option(help="The largest loss, from 0 to 1, that is still no worse.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare two runs row by row, as B minus A."""
    from ragjudge_core.cli import comparing, evaluating

    workspace = evaluating.open_workspace()
    ours, theirs = workspace.runs.get(baseline), workspace.runs.get(candidate)
    comparing.print_comparison(workspace, workspace.comparisons.of(ours, theirs, margin), as_json)


@app.command()
def report(
    run: Annotated[str, Argument(help="The run's id. In a comparison, the candidate's.")],
    out: Annotated[Path, Option(help="The .html file to write.")],
    against: Annotated[str | None, Option(help="The id of a baseline to compare with.")] = None,
    margin: Annotated[
        float | None, Option(help="The largest loss, from 0 to 1, that is still no worse.")
    ] = None,
) -> None:
    """Write a run or a comparison as one HTML file, to send or print."""
    from ragjudge_core.cli import evaluating, files

    if out.suffix.lower() != ".html":
        raise UserError(f"--out {out} should end in .html. For a PDF, print it from a browser.")
    workspace = evaluating.open_workspace()
    baseline = None if against is None else workspace.runs.get(against)
    files.write(out, workspace.results.report(workspace.runs.get(run), baseline, margin))


@app.command()
def export(
    run: Annotated[str, Argument(help="The run's id, as `ragjudge runs` shows it.")],
    out: Annotated[Path, Option(help="The file to write: .csv, .xlsx or .jsonl.")],
    format: Annotated[
        str | None, Option(help="bedrock (.jsonl) or naver (.csv), for that service's shape.")
    ] = None,
) -> None:
    """Write a run's rows and scores to a file."""
    from ragjudge_core.cli import console, evaluating, files

    workspace = evaluating.open_workspace()
    files.check_out(out, format=format)
    found = workspace.runs.get(run)
    files.write(out, workspace.results.export(found, format or files.format_of(out)))
    if found.done < found.total:
        console.tell(f"The run is {found.status}, with {found.done:,} of {found.total:,} scores.")


@app.command("import")
def import_results(
    file: Annotated[Path, Argument(help="The output JSONL of a Bedrock evaluation job.")],
    name: Annotated[str | None, Option(help="The run's name; the file's by default.")] = None,
    as_json: Json = False,
) -> None:
    """Bring in a Bedrock result file as a finished run."""
    from ragjudge_core.cli import console, evaluating, files
    from ragjudge_core.workspace.names import LONGEST

    workspace = evaluating.open_workspace()
    with files.opened(file) as opened:
        imported = workspace.runs.import_results(name or file.name[:LONGEST], opened, file.name)
    console.tell(f"Run {imported.id}")
    evaluating.print_summary(workspace, imported, as_json)


app.command()(backups.backup)
app.command()(backups.restore)


@app.command()
def worker() -> None:
    """Score rows for the servers and commands that share a PostgreSQL database."""
    from ragjudge_core.cli import working

    working.work_for_others()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows is not, by default.
    try:
        app(prog_name="ragjudge")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(3 if isinstance(error, StoreUnavailable) else 2)
