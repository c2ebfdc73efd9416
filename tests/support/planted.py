"""Runs whose scores are given by the test, so that only the rules for verdicts are at work."""

from ragjudge_core.records import Passage, Sample, Score, Span, Verdict
from ragjudge_core.results.deciding import decide
from tests.support.product import queue_run

FIELDS = {
    "query": "Cost?",
    "answer": "It costs $5.",
    "contexts": [Passage(text="Prices.")],
    "reference": "$5",
    "should_decline": None,
    "feedback": None,
}


def plant(workspace, judge, *rows):
    """Each row is its scores by metric, and any of the fields."""
    samples = [
        Sample(row=n + 1, reference_contexts=[], **{k: row.get(k, v) for k, v in FIELDS.items()})
        for n, row in enumerate(rows)
    ]
    names = [name for name in rows[0] if name not in FIELDS]
    run = queue_run(workspace, samples, names, judge, origin="command")
    scores = [(n, name, score(row[name])) for n, row in enumerate(rows) for name in names]
    workspace.store.scores.save(run.id, scores)
    decide(workspace.store, run, range(run.size))
    workspace.store.runs.move(run.id, "completed", only_from=["queued"])
    return workspace.runs.get(run.id)


def causes(workspace, run):
    """Each stored problem, by position."""
    rows = workspace.results.each_row(run)
    return {row.position: row.verdict.problem for row in rows if row.verdict.problem}


def score(value):
    if isinstance(value, Score):
        return value
    if value is None:
        return Score.not_applicable("Nothing to check.")
    return Score(status="failed") if value == "failed" else Score(status="scored", value=value)


def marked(value, label, *parts):
    span = Span(field="answer", start=0, end=1)
    verdicts = [Verdict(span=span, label=label, value=each) for each in parts]
    return Score(status="scored", value=value, verdicts=verdicts)
