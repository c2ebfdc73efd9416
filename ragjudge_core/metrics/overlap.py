"""The metrics that compare an answer, or the retrieved passages in order, with a reference."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ragjudge_core.metrics.text import is_english, tokens
from ragjudge_core.metrics.verdicts import NOTHING_RETRIEVED, quote
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import EMBEDDER, MULTILINGUAL_EMBEDDER
from ragjudge_core.records import MULTILINGUAL, Metric, Sample, Score

SHARE = 0.4  # A share of the shorter text is under half, so a halved reference still matches.
LONG_RUN = 80  # A run of fewer characters may be a stock phrase, unless it ends at a cut.
FRAGMENT = 30  # A passage of fewer characters may be only a heading.
ID_KEYS = ("id", "doc_id", "chunk_id", "document.id")
STAND_INS = {"contexts": "context_ids", "reference_contexts": "reference_context_ids"}


def exact_match(metric: Metric, sample: Sample) -> Score:
    if _normalize(sample.answer or "") in map(_normalize, sample.references):
        return Score(status="scored", value=1, rationale="The answer equals the reference.")
    return Score(status="scored", value=0, rationale="The answer differs from the reference.")


def token_f1(metric: Metric, sample: Sample) -> Score:
    return _best_f1(sample, lambda a, b: (Counter(a) & Counter(b)).total(), "Tokens shared")


def rouge_l(metric: Metric, sample: Sample) -> Score:
    return _best_f1(sample, _longest_common_subsequence, "Tokens shared in the same order")


def embedding_similarity(sample: Sample, models: Models) -> Score:
    answer = sample.answer or ""
    references = [text for text in sample.references if text.strip()]
    if not references:
        return Score.not_applicable("The reference answer is empty.")
    if not answer.strip():
        return Score(status="scored", value=0, rationale="The answer is empty.")
    english = all(map(is_english, [answer, *references]))
    vectors = models.embed([answer, *references], EMBEDDER if english else MULTILINGUAL_EMBEDDER)
    cosine, closest = max(zip((vectors[1:] @ vectors[0]).tolist(), references, strict=True))
    rationale = f"The answer has a cosine similarity of {cosine:.2f} to {quote(closest)}"
    score = Score(status="scored", value=min(max(cosine, 0), 1), rationale=rationale)
    return score if english else score.replace(method=MULTILINGUAL)


def _best_f1(sample: Sample, count: Callable[[list[str], list[str]], int], what: str) -> Score:
    answer = tokens(sample.answer or "")
    counts = [(count(answer, x), len(x)) for x in map(tokens, sample.references) if x]
    if not counts:
        return Score.not_applicable("The reference answer has no words.")
    value, shared, wanted = max((2 * n / (len(answer) + size), n, size) for n, size in counts)
    rationale = f"{what}: {shared}, of {len(answer)} in the answer and {wanted} in the reference."
    return Score(status="scored", value=value, rationale=rationale)


def _longest_common_subsequence(a: list[str], b: list[str]) -> int:
    """Find the length by Hyyrö's bit-parallel method, in which one integer holds a table row."""
    short, long = sorted((a, b), key=len)
    places: dict[str, int] = {}
    for index, token in enumerate(short):
        places[token] = places.get(token, 0) | 1 << index
    row = ones = (1 << len(short)) - 1
    for token in long:
        if matches := row & places.get(token, 0):
            row = ((row + matches) | (row - matches)) & ones
    return len(short) - row.bit_count()


def _normalize(text: str) -> str:
    """Normalise a text. Inner punctuation stays, since "1.5" is not "15" and "-3" is not "3"."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。 ")


class Ranking(NamedTuple):
    hits: list[int]  # The ranks of the passages that match, from 1.
    found: list[int]  # The first rank of each reference found, in rising order.
    references: int
    depth: int  # The cut-off, or how many were retrieved.
    ideal: int  # A perfect ranking would earn credit for this many references.


def _ndcg(ranking: Ranking) -> float:
    # References that share a passage take a place each, so that none beats the perfect ranking.
    places = [max(n, rank) for n, rank in enumerate(ranking.found[: ranking.ideal], 1)]
    perfect = range(1, ranking.ideal + 1)
    gained, most = (sum(1 / math.log2(rank + 1) for rank in ranks) for ranks in (places, perfect))
    return gained / most


FORMULAS: dict[str, Callable[[Ranking], float]] = {
    "hit_rate": lambda ranking: 1.0,
    "precision": lambda ranking: len(ranking.hits) / ranking.depth,
    "recall": lambda ranking: len(ranking.found) / ranking.references,
    "mrr": lambda ranking: 1 / ranking.hits[0],
    "ndcg": _ndcg,
}


def by_rank(metric: Metric, sample: Sample) -> Score:
    ids, wanted = _retrieved_ids(sample), sample.reference_context_ids
    if wanted and ids is not None:
        retrieved = ids
        ranking = _rank(ids, tuple(wanted), metric.k, by_id=True)
    elif sample.contexts is None or (wanted and not sample.reference_contexts):
        return Score.not_applicable("One side has only ids, and the other has none to match.")
    else:
        retrieved = tuple(passage.text for passage in sample.contexts)
        references = tuple(passage.text for passage in sample.reference_contexts or [])
        ranking = _rank(retrieved, references, metric.k)
    if not ranking.references:
        return Score.not_applicable("This row has no reference passages.")
    if not retrieved:
        return NOTHING_RETRIEVED
    among = f" in the top {metric.k}" if metric.k else ""
    rationale = (
        f"Reference passages found{among}: {len(ranking.found)} of {ranking.references}. "
        f"Ranks that match: {', '.join(map(str, ranking.hits)) or 'none'}."
    )
    value = FORMULAS[metric.method](ranking) if ranking.hits else 0
    return Score(status="scored", value=value, rationale=rationale)


def _retrieved_ids(sample: Sample) -> tuple[str, ...] | None:
    """Give the ids as listed, or else the passages' names if there are no texts to match."""
    if sample.context_ids is not None:
        return tuple(sample.context_ids)
    if sample.contexts is None or sample.reference_contexts:
        return None
    wanted = set(sample.reference_context_ids or ())
    known = [
        [str(x) for x in (*map(passage.metadata.get, ID_KEYS), passage.name) if x is not None]
        for passage in sample.contexts
    ]
    return tuple(max(its, key=wanted.__contains__) for its in known) if all(known) else None


@lru_cache(maxsize=8)  # A run asks for a row's metrics one after another.
def _rank(
    retrieved: tuple[str, ...], references: tuple[str, ...], k: int | None, *, by_id: bool = False
) -> Ranking:
    prepare, matches = (str.strip, str.__eq__) if by_id else (_spaced_tokens, _overlap)
    wanted = {text for text in map(prepare, references) if text.strip()}
    hits, seen = [], set()
    first: dict[str, int] = {}
    for rank, passage in enumerate(map(prepare, retrieved[:k]), 1):
        if passage not in seen and (matched := [x for x in wanted if matches(passage, x)]):
            hits.append(rank)
            for reference in matched:
                first.setdefault(reference, rank)
        seen.add(passage)
    count = len(wanted)
    return Ranking(hits, sorted(first.values()), count, k or len(retrieved), min(k or count, count))


def _spaced_tokens(text: str) -> str:
    """Put spaces around each token, so that "page 1" is not found in "page 10"."""
    return f" {' '.join(tokens(text))} "


def _overlap(passage: str, reference: str) -> bool:
    """Tell whether both texts were cut from the same stretch of a document."""
    if len(passage) < min(FRAGMENT, SHARE * len(reference)):
        return False
    short, long = sorted((passage, reference), key=len)
    if len(short) > FRAGMENT:  # Either may have been cut in the middle of a word.
        short, long = short.strip(), long.strip()
    if short in long:
        return True
    run = max(int(SHARE * len(short)), FRAGMENT // 2)
    if _runs_into(short, long, run) or _runs_into(long, short, run):
        return True
    # A title or a mark may have been added at the cut, so look further in too.
    run = max(run, LONG_RUN)
    spare = len(short) - run
    return spare > 0 and any(short[spare * n // 8 :][:run] in long for n in range(9))


def _runs_into(first: str, second: str, least: int) -> bool:
    """Tell whether the first text ends with at least this much of the second's beginning."""
    at = first.rfind(second[:least])
    return at >= 0 and second.startswith(first[at:])
