"""The commands that take finished runs, each by its id or as a results file."""

import json
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from ragjudge_core.cli import options
from ragjudge_core.cli.outcome import Outcome
from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.moves import Moves, TopicMoves
from ragjudge_core.features.compare.ranking import Rankings
from ragjudge_core.features.gate import broken_rows, gate
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Run
from ragjudge_core.terminal import console, files, runner
from ragjudge_core.workspace import Workspace


def compare(
    baseline: Annotated[str, Argument(help="Run A: its id, or its results as a .jsonl file.")],
    candidate: Annotated[str, Argument(help="Run B: its id, or its results as a .jsonl file.")],
    margin: options.Margin = None,
    unpaired: options.Unpaired = False,
    topics: Annotated[
        bool, Option("--topics", help="Group the questions, and say which topics moved.")
    ] = False,
    fail_on_regression: Annotated[
        bool,
        Option(
            "--fail-on-regression",
            help='Exit with 1 on "worse" and, given a margin, on "cannot tell".',
        ),
    ] = False,
    fail_on_broken_rows: Annotated[
        bool,
        Option(
            "--fail-on-broken-rows",
            help="Exit with 1 if a row that passed in A fails in B, or has no answer there.",
        ),
    ] = False,
    max_failed: options.MaxFailed = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    as_json: options.Json = False,
) -> None:
    workspace = runner.open_workspace()
    outcome = Outcome(as_json, markdown=markdown, junit=junit)
    if unpaired and fail_on_broken_rows:
        raise UserError("--fail-on-broken-rows follows each question, so leave out --unpaired.")
    comparisons = Comparisons(workspace)
    with files.found_runs(workspace, baseline, candidate) as [ours, theirs]:
        runner.make_comparable(workspace, ours, theirs)
        paired = None if unpaired else comparisons.paired(ours, theirs, margin)
        comparison = paired or comparisons.unpaired(ours, theirs, margin)
        summaries = workspace.results.summaries(theirs)
        found = gate.of_comparison(comparison, summaries, fail_on_regression, max_failed)
        if paired and fail_on_broken_rows:
            found = replace(found, rows=broken_rows.of(paired))
        moves = _moves(workspace, comparison) if topics else None
        if as_json:
            figures = Corrections(workspace).comparison_json(comparison)
            figures |= {"topics": moves and moves.as_json()} if topics else {}
            console.print_json(json.dumps(figures, ensure_ascii=False))
        else:
            console.table(found.header, [[each.name, *each.cells] for each in found.findings])
            if moves:
                console.table(moves.header, moves.table)
        said = [conclusions.conclusion(comparison), *Corrections(workspace).objections(comparison)]
        said += [
            conclusions.other_conclusion(comparison),
            conclusions.on_categories(comparison),
        ]
        said += [moves.sentence if moves else "", conclusions.pairing(comparison)]
        if paired and paired.pairs_too_few:
            said.append(
                "That is a small part of each run. To compare all their rows, add --unpaired."
            )
        console.tell(" ".join(filter(None, said)))
        for advice in conclusions.all_advice(comparison):
            console.tell(advice)
    outcome.add_gate(found)
    outcome.exit()


def _moves(workspace: Workspace, comparison: Comparison) -> Moves | None:
    with console.progress_bar() as advance:
        for run in comparison.runs:
            Topics(workspace).group(run, lambda line, fraction: advance(fraction or 0, line))
    return TopicMoves(workspace).of(comparison)


def rank(
    runs: Annotated[list[str], Argument(help="Each run's id, or its results as a .jsonl file.")],
    as_json: options.Json = False,
) -> None:
    workspace = runner.open_workspace()
    with files.found_runs(workspace, *runs) as found:
        print_ranking(workspace, found, as_json)


def print_ranking(workspace: Workspace, runs: list[Run], as_json: bool = False) -> None:
    ranking = Rankings(workspace).of(runs)
    if as_json:
        console.print_json(json.dumps(ranking.as_json(), ensure_ascii=False))
    else:
        console.table(ranking.header, ranking.table)
    for line in (ranking.conclusion, *ranking.sentences):
        console.tell(line)
