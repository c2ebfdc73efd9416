"""The built-in knowledge base: its speed and memory, and its recall at 5.

FOLDER holds labelled JSONL files with `query`, `contexts` and `label`. The answerable questions of
rel_clapnq.jsonl are asked, over every file's passages. One counts as recalled when a chunk of its
own passage is among the first five. For speed, the passages' sentences are shuffled into 10,000
chunks of the usual size. Embeddings are kept in RAGJUDGE_HOME, so set that to a scratch folder.

python -m benchmarks.search speed FOLDER
python -m benchmarks.search recall FOLDER [--rerank]
"""

import argparse
import json
import random
import resource
import threading
import time
from pathlib import Path

import numpy as np

from ragjudge_core.features.documents.answering import Retriever
from ragjudge_core.features.documents.index import Index
from ragjudge_core.features.documents.store import LibraryStore
from ragjudge_core.metrics.text import is_english, sentences
from ragjudge_core.records import Sample, Search
from ragjudge_core.settings import Settings
from ragjudge_core.store import Store

CHUNKS = 10_000


def rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def quiet(line, fraction):
    pass


def timed(do, *arguments):
    started = time.perf_counter()
    do(*arguments)
    return time.perf_counter() - started


def asker(store, search):
    retriever = Retriever(store, search, quiet, threading.Event())
    return lambda query: retriever.answer(Sample(row=1, query=query), None)


def speed(store, passages, questions):
    pool = [text[a:b] for text in filter(is_english, passages) for a, b in sentences(text)]
    pick = random.Random(0)
    texts = [" ".join(pick.choices(pool, k=30))[:800] for _ in range(CHUNKS)]
    library = LibraryStore(store.engine).add(
        "speed", "", [(str(n), x) for n, x in enumerate(texts)]
    )
    search = Search(library_id=library.id)
    long = [(str(n), "\n\n".join(texts[n : n + 100])) for n in range(0, CHUNKS, 100)]
    for title, each in (
        ("short", library),
        ("long", LibraryStore(store.engine).add("long", "", long)),
    ):
        index = Index(store, each.id, search.chunk_size, search.overlap)
        seconds = timed(index.prepare, quiet, threading.Event())
        print(f"Keyword index, {len(index.passages):,} chunks of {title} files: {seconds:.1f} s")
    ask = asker(store, search)
    print(f"First hybrid query, which embeds what is new: {timed(ask, 'start'):.1f} s")
    times = [1000 * timed(ask, question["query"]) for question in questions]
    print("Hybrid query: median {:.1f} ms, p95 {:.1f} ms".format(*np.percentile(times, [50, 95])))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def recall(store, passages, questions, rerank):
    names = {text: str(n) for n, text in enumerate(passages)}
    library = LibraryStore(store.engine).add(
        "recall", "", [(name, text) for text, name in names.items()]
    )
    print(f"{len(questions)} questions, {len(passages):,} passages")
    hits = {}
    for method in ("keyword", "semantic", "hybrid"):
        ask = asker(store, Search(library_id=library.id, method=method, rerank=rerank))
        found = [{passage.name for passage in ask(x["query"]).contexts or []} for x in questions]
        own = [names[question["contexts"][0]] for question in questions]
        hits[method] = np.array([name in top for name, top in zip(own, found, strict=True)], int)
        print(f"{method}: {hits[method].mean():.3f} ({hits[method].sum()})")
    gain = hits["hybrid"] - max(hits["keyword"], hits["semantic"], key=np.mean)
    margin = 1.96 * gain.std(ddof=1) / len(gain) ** 0.5
    print(f"Hybrid less the better single one: {gain.mean():+.3f} ± {margin:.3f} (paired, 95%)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "recall"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rerank", action="store_true")
    given = parser.parse_args()
    every = [row for path in sorted(given.folder.glob("*.jsonl")) for row in rows(path)]
    passages = list(dict.fromkeys(x for row in every for x in row["contexts"] if x.strip()))
    questions = [row for row in rows(given.folder / "rel_clapnq.jsonl") if row["label"]]
    store = Store(Settings().home)
    if given.what == "speed":
        speed(store, passages, questions)
    else:
        recall(store, passages, questions, given.rerank)


if __name__ == "__main__":
    main()
