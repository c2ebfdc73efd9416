"""How well a judge agrees with people's labels.

    python benchmarks/judge_quality.py FOLDER [--judge JUDGE] [--base-url URL] [--rows N] [--gain]

FOLDER holds ground_*.jsonl (groundedness), nli_*.jsonl (entailment, scored as groundedness),
rel_*.jsonl (passage relevance) and correct_*.jsonl (correctness). Each line has `query`, `answer`,
`contexts`, `label` (1 is good) and, for correctness, `reference` with alternatives joined by "/".
Lines that share a `group`, such as a question, are resampled together.
"""

import argparse
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import numpy as np

from ragjudge_core.errors import UserError
from ragjudge_core.metrics import catalogue
from ragjudge_core.metrics.embedded.claims import reply_to
from ragjudge_core.metrics.embedded.evidence import Evidence
from ragjudge_core.metrics.embedded.words import keywords, share_found
from ragjudge_core.metrics.reading.markup import plain
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Check, Passage, Sample, Score
from ragjudge_core.workspace import Workspace

METRICS = {
    "ground": "groundedness",
    "nli": "groundedness",
    "rel": "passage_relevance",
    "correct": "correctness",
}
THRESHOLD = 0.5
RESAMPLES = 1000

Scorer = Callable[[str, Sample], Score]


def read(path: Path, most: int | None) -> list[tuple[Sample, bool, str]]:
    """Each row with its label and its group. Groups come in a fixed, shuffled order."""
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            reference, *others = (row.get("reference") or "").split("/")
            sample = Sample(
                row=number,
                query=row["query"],
                answer=row["answer"],
                contexts=[Passage(text=text) for text in row["contexts"]] or None,
                reference=reference or None,
                other_references=others,
            )
            rows.append((sample, {0: False, 1: True}[row["label"]], str(row.get("group", number))))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"Line {number} of {path.name} should be a JSON object with query, answer, "
                "contexts and a label of 0 or 1."
            ) from error
    return sorted(rows, key=lambda row: zlib.crc32(row[2].encode()))[:most]


def scorer(name: str, base_url: str | None) -> Scorer:
    workspace = Workspace()
    judge = workspace.connections.judge(name, base_url)
    score = workspace.metrics.scorer(judge)
    checks = {metric.name: Check(metric=metric, judge=judge) for metric in catalogue.built_in()}
    return lambda metric, sample: score(checks[metric], sample)


def simple(metric: str, sample: Sample) -> float:
    """What the English models give with nothing built around them."""
    models, answer = Models(), plain(sample.answer or "")
    texts = [passage.text for passage in sample.contexts or []]
    if metric == "passage_relevance":
        return fmean(models.relevance(sample.query, text) for text in texts)
    if metric == "groundedness":
        windows = Evidence("contexts", texts, models).windows(keywords(answer))
        return max((models.infer(x.text, answer).entailment for x in windows), default=0)
    return max(
        models.infer(reply_to(sample.query, answer), reply_to(sample.query, reference)).entailment
        + share_found(keywords(reference), keywords(answer))
        for reference in sample.references
    )


def auroc(values: np.ndarray, good: np.ndarray) -> float:
    """The chance that a good row outscores a bad one; a tie counts half."""
    return float((np.sign(values[good][:, None] - values[~good]).mean() + 1) / 2)


def with_interval(
    statistic: Callable[[np.ndarray], float], good: np.ndarray, groups: np.ndarray
) -> str:
    """`statistic` takes the places of the rows to count."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    resampled = (np.concatenate([members[index] for index in draw]) for draw in draws)
    figures = [statistic(rows) for rows in resampled if len(set(good[rows])) == 2]
    low, high = np.percentile(figures, [2.5, 97.5])
    return f"{statistic(np.arange(len(good))):.3f} ({low:.3f} to {high:.3f})"


def measure(
    rows: list[tuple[Sample, bool, str]], metric: str, score: Scorer, gain: bool
) -> list[str]:
    scores = [score(metric, sample) for sample, _, _ in rows]
    kept = [(*row, x.value) for row, x in zip(rows, scores, strict=True) if x.status == "scored"]
    failed = sum(x.status == "failed" for x in scores)
    count = f"{len(kept)} of {len(rows)}" + (f", {failed} failed" if failed else "")
    if len({label for _, label, _, _ in kept}) < 2:
        return [count, "needs scored rows of both labels"]
    samples, *columns = zip(*kept, strict=True)
    good, groups, values = map(np.array, columns)
    balanced = ((values[good] >= THRESHOLD).mean() + (values[~good] < THRESHOLD).mean()) / 2
    ranking = with_interval(lambda at: auroc(values[at], good[at]), good, groups)
    cells = [count, ranking, f"{balanced:.3f}"]
    if gain:
        base = np.array([simple(metric, sample) for sample in samples])
        cells.append(
            with_interval(
                lambda at: auroc(values[at], good[at]) - auroc(base[at], good[at]), good, groups
            )
        )
    return cells


def report(options: argparse.Namespace) -> None:
    files = [
        (path.stem, metric, read(path, options.rows))
        for prefix, metric in METRICS.items()
        for path in sorted(options.folder.glob(f"{prefix}_*.jsonl"))
    ]
    if not files:
        raise UserError(f"{options.folder} has no ground_*, nli_*, rel_* or correct_*.jsonl file.")
    score = scorer(options.judge, options.base_url)
    heads = ["Data", "Rows scored", "AUROC (95% interval)", "Balanced accuracy"]
    heads += ["AUROC gain (95% interval)"] if options.gain else []
    print("|", " | ".join(heads), "|\n|" + "---|" * len(heads))
    for name, metric, rows in files:
        cells = measure(rows, metric, score, options.gain and not name.startswith("nli_"))
        print("|", " | ".join([name, *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--judge", default="embedded", help="embedded, a saved connection, or PROVIDER:MODEL"
    )
    parser.add_argument("--base-url", help="where PROVIDER:MODEL is served")
    parser.add_argument("--rows", type=int, help="the most rows to score from each file")
    parser.add_argument(
        "--gain", action="store_true", help="compare with the simple method on the same rows"
    )
    try:
        report(parser.parse_args())
    except UserError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
