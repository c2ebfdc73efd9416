"""The fitting of the classifier that tells claims from refusals, courtesies and so on.

    python benchmarks/fit_sentence_kinds.py [--cross-validate]

It reads ragjudge_core/metrics/kinds/examples and writes each suite's weights beside them.
"""

import argparse
import hashlib
import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from ragjudge_core.metrics.kinds import classifier
from ragjudge_core.metrics.kinds.classifier import KINDS, Head, Kind, clauses, ngrams
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL, Suite

C = 10  # The inverse of the penalty on large weights.
NGRAM_SCALE = 2  # How much the n-grams count beside the embedding.
MIN_COUNT = 2  # An n-gram that is in fewer examples gets no weight.
JOINS = 2  # How many claims each opening or closing clause is joined to.
MAX_PHRASE = 16  # Characters. The English suite meets no longer text in another language.
FILLS = 6  # How many claims are put in each gap.
GAP = "…"
MARKS = tuple(",;:、，：")


class Example(NamedTuple):
    text: str
    kind: Kind
    language: str


def examples(suite: Suite | None) -> list[Example]:
    found = []
    for path in sorted(classifier.FOLDER.glob("examples/*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                kind = KINDS[KINDS.index(line.strip("[]"))]
            elif line and not line.startswith("#"):
                found.append(Example(line, kind, path.stem))
    return [x for x in found if suite != ENGLISH or x.language == "en" or len(x.text) <= MAX_PHRASE]


def expanded(written: list[Example]) -> list[tuple[str, Kind]]:
    """Add each example's clauses, and sentences that mix a claim with a clause of another kind."""
    written = list(_filled(written))
    found = [(x.text, x.kind) for x in written]
    found += [(clause.marked, x.kind) for x in written for clause in clauses(x.text)[1:]]
    # An opening such as "Sorry," has its own kind, whatever follows it.
    listed = {x.text for x in written}
    openings = [(clauses(x.text)[0].marked, x.kind) for x in written]
    found += [(text, kind) for text, kind in openings if text not in listed]
    found += [(text, "claim") for text in _mixed(written)]
    return list(dict.fromkeys(found))


def _filled(written: list[Example]) -> Iterator[Example]:
    """Put claims in each gap, so that a wording is learned apart from any topic."""
    for example in written:
        if GAP not in example.text:
            yield example
            continue
        claims = [x for x in _claims(written, example.language) if len(clauses(x)) == 1]
        claims = [x.rstrip(".。") for x in claims if x.endswith((".", "。")) and x[0] not in MARKS]
        for claim in random.Random(example.text).sample(claims, min(FILLS, len(claims))):
            yield example._replace(text=example.text.replace(GAP, claim))


def _claims(written: list[Example], language: str) -> list[str]:
    claims = [x.text for x in written if (x.kind, x.language) == ("claim", language)]
    return [claim for claim in claims if GAP not in claim]


def _mixed(written: list[Example]) -> Iterator[str]:
    for text, kind, language in written:
        if kind == "claim" or not (text.startswith(MARKS) or text.endswith(MARKS)):
            continue
        claims = _claims(written, language)
        space = "" if language in ("ja", "zh") else " "
        for claim in random.Random(text).sample(claims, min(JOINS, len(claims))):
            if text.startswith(MARKS):
                yield claim.rstrip(".。") + text
            elif claim.startswith(MARKS):
                yield text[:-1] + claim
            else:
                yield text + space + claim
                yield text[-1] + space + claim


def fingerprint(suite: Suite | None) -> str:
    """Sum up all that a suite's weights are fitted from."""
    texts = [(text, kind, ngrams(text)) for text, kind in expanded(examples(suite))]
    inputs = (texts, suite and suite.embedder.revision, C, NGRAM_SCALE, MIN_COUNT)
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def fit(written: list[Example], models: Models | None) -> Head:
    texts, kinds = zip(*expanded(written), strict=True)
    counts = Counter(name for example in written for name in ngrams(example.text))
    vocabulary = {name for name, count in counts.items() if count >= MIN_COUNT}
    # A stock phrase such as "Bedankt!" is worth knowing though it is listed only once.
    stock = [x.text for x in written if x.kind != "claim" and len(x.text) <= MAX_PHRASE]
    vocabulary.update(*map(ngrams, stock))
    vectoriser, vectors = DictVectorizer(), np.array([classifier.vector_of(x, models) for x in texts])
    wordings = vectoriser.fit_transform(classifier.known(ngrams(x), vocabulary) for x in texts)
    features = sparse.hstack([sparse.csr_matrix(vectors), wordings * NGRAM_SCALE])
    model = LogisticRegression(C=C, max_iter=2000).fit(features, [KINDS.index(x) for x in kinds])
    embedding, wording = np.split(model.coef_.T, [vectors.shape[1]])
    named = dict(zip(vectoriser.feature_names_, wording * NGRAM_SCALE, strict=True))
    return Head(model.intercept_, embedding, named)


def save(head: Head, suite: Suite | None) -> None:
    np.savez_compressed(
        classifier.weights_file(suite),
        bias=head.bias.astype(np.float16),
        embedding=head.embedding.astype(np.float16),
        wording=np.array(list(head.ngrams.values()), np.float16),
        ngrams=list(head.ngrams),
        fingerprint=fingerprint(suite),
    )


def cross_validate(written: list[Example], models: Models | None) -> None:
    """Print how the examples are classified by heads that were fitted without them."""
    results = []
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for train, test in folds.split(written, [x.kind for x in written]):
        head = fit([written[i] for i in train], models)
        for text, kind, _ in (written[i] for i in test if GAP not in written[i].text):
            chances = head.probabilities(text, classifier.vector_of(text, models))
            results.append((kind, classifier.decide(chances)))
    claims = [found == "claim" for kind, found in results if kind == "claim"]
    others = [found != "claim" for kind, found in results if kind != "claim"]
    print(
        f"{classifier.weights_file(models and models.suite).stem}: {np.mean([kind == found for kind, found in results]):.1%} of"
        f" {len(results)} examples get their kind. {np.mean(claims):.1%} of claims are called"
        f" claims, and {np.mean(others):.1%} of the rest are not."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="measure, and save nothing")
    arguments = parser.parse_args()
    for suite in (ENGLISH, MULTILINGUAL, None):
        written, models = examples(suite), suite and Models(suite=suite)
        if arguments.cross_validate:
            cross_validate(written, models)
        else:
            save(fit(written, models), suite)


if __name__ == "__main__":
    main()
