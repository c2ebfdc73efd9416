"""How well the embedded judge agrees with people's labels.

    python benchmarks/judge_quality.py FOLDER [--rows N] [--skip N]

FOLDER holds ground_*.jsonl, rel_*.jsonl and correct_*.jsonl. Each line has `query`, `answer`,
`contexts`, `label` (1 is good) and, for correctness, `reference` with alternatives joined by "/".
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from ragjudge_core.metrics.embedded import SCORERS
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Passage, Sample

METRICS = {"ground": "groundedness", "rel": "context_relevancy", "correct": "correctness"}
THRESHOLD = 0.5


def sample_of(row: dict) -> Sample:
    reference, *others = (row.get("reference") or "").split("/")
    return Sample(
        row=1,
        query=row["query"],
        answer=row["answer"],
        contexts=[Passage(text=text) for text in row["contexts"]],
        reference=reference,
        other_references=others,
    )


def auroc(good: np.ndarray, bad: np.ndarray) -> float:
    """The chance that a good row outscores a bad one; a tie counts half."""
    return float((np.sign(good[:, None] - bad).mean() + 1) / 2)


def measure(rows: list[dict], metric: str) -> str:
    started = time.process_time()
    scores = [(row["label"], SCORERS[metric](sample_of(row), Models()).value) for row in rows]
    seconds = time.process_time() - started
    good, bad = (
        np.array([value for label, value in scores if label == wanted and value is not None])
        for wanted in (1, 0)
    )
    scored = f"{len(good) + len(bad)} of {len(rows)}"
    if not (len(good) and len(bad)):
        return f"{scored} | too few rows of each label | | |"
    draw = np.random.default_rng(0).choice
    resampled = [auroc(draw(good, len(good)), draw(bad, len(bad))) for _ in range(1000)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    balanced = ((good >= THRESHOLD).mean() + (bad < THRESHOLD).mean()) / 2
    ranking = f"{auroc(good, bad):.2f} ({low:.2f} to {high:.2f})"
    return f"{scored} | {ranking} | {balanced:.2f} | {len(rows) / seconds:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, help="the most rows to score from each file")
    parser.add_argument("--skip", type=int, default=0, help="rows to pass over first")
    options = parser.parse_args()
    files = [
        (path, metric)
        for prefix, metric in METRICS.items()
        for path in sorted(options.folder.glob(f"{prefix}_*.jsonl"))
    ]
    if not files:
        parser.error(f"{options.folder} has no ground_*, rel_* or correct_*.jsonl file")
    print("| Data | Rows scored | AUROC (95% interval) | Balanced accuracy | Rows a CPU-second |")
    print("|---|---|---|---|---|")
    for path, metric in files:
        lines = path.read_bytes().splitlines()[options.skip :][: options.rows]
        print(f"| {path.stem} | {measure([json.loads(x) for x in lines], metric)}", flush=True)


if __name__ == "__main__":
    main()
