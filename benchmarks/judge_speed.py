"""The embedded judge's CPU time and memory, beside those of another version of ragjudge.

    python benchmarks/judge_speed.py FILE CHECKOUT [--rows N] [--size BYTES]

Each line of FILE is a JSON object with `query`, `answer`, `contexts` and perhaps `history`.
CHECKOUT is a folder with the other version's source. Each version has a process of its own, and
they take turns row by row, so that both meet the same noise. Loading the models is timed apart.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

METRICS = ("groundedness", "context_relevancy")
WARM_UP = {
    "query": "Is it open?",
    "answer": "It opens daily.",
    "contexts": ["It is open all week."],
}
JAPANESE_WARM_UP = {
    "query": "営業日は？",
    "answer": "毎日営業します。",
    "contexts": ["営業日は毎日です。"],
}


def work() -> None:
    """Score each row that arrives, and reply with each metric's CPU seconds and the peak memory."""
    from ragjudge_core.metrics.embedded import SCORERS
    from ragjudge_core.providers.embedded import Models
    from ragjudge_core.records import Sample

    for line in sys.stdin:
        sample, seconds = Sample.model_validate_json(line), []
        for metric in METRICS:
            started = time.process_time()
            SCORERS[metric](sample, Models())
            seconds.append(time.process_time() - started)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(json.dumps([seconds, megabytes]), flush=True)


class Version:
    def __init__(self, process: subprocess.Popen) -> None:
        self._process = process
        self.seconds: list[list[float]] = []
        self.megabytes = 0.0

    def score(self, sample: str) -> None:
        print(sample, file=self._process.stdin, flush=True)
        seconds, self.megabytes = json.loads(self._process.stdout.readline())
        self.seconds.append(seconds)


@contextmanager
def version_in(checkout: Path) -> Iterator[Version]:
    command = [sys.executable, __file__, "--work"]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as process:
        yield Version(process)


def joined(rows: list[dict], size: int) -> Iterator[dict]:
    """Join rows until the answer and the passage each have so many bytes."""
    answer = passage = ""
    for row in {row["query"]: row for row in rows}.values():
        answer += f"{row['answer']}\n\n"
        passage += "\n\n".join([*row["contexts"], ""])
        if min(len(answer.encode()), len(passage.encode())) >= size:
            answer, passage = (
                text.encode()[:size].decode(errors="ignore") for text in (answer, passage)
            )
            yield {"query": row["query"], "answer": answer, "contexts": [passage]}
            answer = passage = ""


def report(file: Path, checkout: Path, most: int | None, size: int | None) -> None:
    from answer_quality import read, sample_of

    from ragjudge_core.metrics.text import is_english

    found = read(file, None)
    found = (list(joined(found, size)) if size else found)[:most]
    warm_up = WARM_UP if is_english(found[0]["answer"]) else JAPANESE_WARM_UP
    samples = [sample_of(row) for row in (warm_up, *found)]
    fields = {"row", "query", "answer", "contexts", "history"}
    with version_in(Path(__file__).parents[1]) as this, version_in(checkout) as other:
        for sample in samples:
            for version in (this, other):
                version.score(sample.model_dump_json(include=fields, exclude_defaults=True))

    def line(title: str, rows: list[int], metrics: slice = slice(None)) -> None:
        ours, theirs = (fmean(sum(x.seconds[at][metrics]) for at in rows) for x in (this, other))
        print(f"| {title} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.2f} |")

    rows = list(range(1, len(samples)))
    firsts = {(samples[at].query, str(samples[at].contexts)): at for at in reversed(rows)}
    print("| CPU seconds | This version | The other | Ratio |\n|---|---|---|---|")
    line(f"A row, over all {len(rows)}", rows)
    for place, metric in enumerate(METRICS):
        line(f"Of that, {metric}", rows, slice(place, place + 1))
    line(f"A row, over the {len(firsts)} whose question and passages are new", [*firsts.values()])
    line("Loading the models", [0])
    print(f"\nPeak memory: {this.megabytes:.0f} MB, and {other.megabytes:.0f} MB for the other.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rows", type=int, help="the most rows to score")
    parser.add_argument("--size", type=int, help="join rows into answers and passages this long")
    options = parser.parse_args()
    if not (options.checkout / "ragjudge_core").is_dir():
        parser.error(f"{options.checkout} does not hold ragjudge's source.")
    report(options.file, options.checkout, options.rows, options.size)


if __name__ == "__main__":
    if sys.argv[1:] == ["--work"]:
        work()
    else:
        main()
