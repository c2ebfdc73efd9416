"""The embedded judge's speed and memory, beside transformers with torch on the same pairs.

    python benchmarks/judge_speed.py PYTHON FILE [--pairs N] [--cores N]

PYTHON belongs to a separate environment that has torch and transformers. Each line of FILE is a
JSON object with an English `answer` and its `contexts`. The pairs are those that groundedness puts
to the model for these rows. Each side runs in its own process, and loading is not timed.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

Pairs = list[list[str]]
Entail = Callable[[Pairs], list[float]]
BATCH = 8


def ours(job: dict) -> Entail:
    from ragjudge_core.providers.embedded import Models

    models = Models()
    # So that the peak counts every model that an English run can load.
    models.relevance(*job["pairs"][0])
    models.embed(job["pairs"][0])
    pool = ThreadPoolExecutor(job["cores"])
    return lambda pairs: list(pool.map(lambda pair: models.infer(*pair).entailment, pairs))


def theirs(job: dict) -> Entail:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(job["cores"])
    tokenizer = AutoTokenizer.from_pretrained(job["repo"], revision=job["revision"])
    model = AutoModelForSequenceClassification.from_pretrained(
        job["repo"], revision=job["revision"]
    )

    def entail(pairs: Pairs) -> list[float]:
        found = []
        for start in range(0, len(pairs), job["batch"]):
            premises, claims = map(list, zip(*pairs[start : start + job["batch"]], strict=True))
            batch = tokenizer(premises, claims, padding=True, truncation=True, return_tensors="pt")
            with torch.inference_mode():
                chances = model(**batch).logits.softmax(-1)
            found += chances[:, model.config.label2id["entailment"]].tolist()
        return found

    return entail


def work() -> None:
    job = json.load(sys.stdin)
    entail = (theirs if job["batch"] else ours)(job)
    entail(job["pairs"][:1])
    wall, cpu = time.perf_counter(), time.process_time()
    values = entail(job["pairs"])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([values, wall, cpu, megabytes]))


def pairs_of(file: Path, wanted: int) -> tuple[Pairs, int]:
    """The pairs of the first rows, and the number of sentences that they settle."""
    from ragjudge_core.metrics.embedded import SCORERS
    from ragjudge_core.providers.embedded import Inference, Models
    from ragjudge_core.providers.embedded.catalog import NLI, Model
    from ragjudge_core.records import Passage, Sample

    pairs, sentences = [], 0

    class Recording(Models):
        def infer(self, premise: str, claim: str, model: Model = NLI) -> Inference:
            if model != NLI:
                sys.exit(f"{file} has a row that is not in English.")
            pairs.append([premise, claim])
            return super().infer(premise, claim)

    for row in map(json.loads, file.read_bytes().splitlines()):
        if len(pairs) >= wanted:
            break
        contexts = [Passage(text=text) for text in row["contexts"]]
        sample = Sample(row=1, query=row.get("query", ""), answer=row["answer"], contexts=contexts)
        verdicts = SCORERS["groundedness"](sample, Recording()).verdicts
        sentences += sum(verdict.label != "not_a_claim" for verdict in verdicts)
    return pairs, sentences


def main() -> None:
    from ragjudge_core.providers.embedded.catalog import NLI

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("python")
    parser.add_argument("file", type=Path)
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    # A child's peak memory starts from its parent's, so the models stay out of this process.
    with ProcessPoolExecutor(1) as pool:
        pairs, sentences = pool.submit(pairs_of, options.file, options.pairs).result()
    job = {"pairs": pairs, "cores": options.cores, "repo": NLI.repo, "revision": NLI.revision}
    print(f"{sentences} sentences, {len(pairs)} pairs, cores: {options.cores}\n")
    print("| Run by | Sentences a second | A CPU-second | Peak MB | Largest difference |")
    print("|---|---|---|---|---|")
    expected = None
    for title, python, batch in (
        ("ragjudge", sys.executable, None),
        ("transformers, a pair at a time", options.python, 1),
        (f"transformers, batches of {BATCH}", options.python, BATCH),
    ):
        given = json.dumps(job | {"batch": batch}).encode()
        reply = subprocess.check_output([python, __file__, "--work"], input=given)
        values, wall, cpu, megabytes = json.loads(reply)
        expected = expected or values
        gap = max(abs(a - b) for a, b in zip(values, expected, strict=True))
        speeds = f"{sentences / wall:.2f} | {sentences / cpu:.2f}"
        print(f"| {title} | {speeds} | {megabytes:.0f} | {gap:.5f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--work"]:
        work()
    else:
        main()
