"""The fitting of the classifier that tells claims from refusals, courtesies and so on.

    python benchmarks/fit_sentence_kinds.py [--cross-validate] [--only {assistant,customer}]

It reads the examples under ragjudge_core/metrics/kinds and writes each suite's weights beside them.
"""

import argparse
import hashlib
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from ragjudge_core.metrics.kinds import classifier
from ragjudge_core.metrics.kinds.classifier import CUSTOMER, FOLDER, Head, Kind, clauses, ngrams
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL, Suite

SPEAKERS = {"assistant": FOLDER, "customer": CUSTOMER}
KINDS = {FOLDER: get_args(Kind), CUSTOMER: ("objection", "handoff", "other")}
SUITES = {FOLDER: (ENGLISH, MULTILINGUAL, None), CUSTOMER: (ENGLISH, MULTILINGUAL)}
C = 20  # The inverse of the penalty on large weights.
NGRAM_SCALE = 2  # How much the n-grams count beside the embedding.
MIN_COUNT = 2  # An n-gram that is in fewer examples gets no weight.
JOINS = 2  # How many claims each opening or closing clause is joined to.
MAX_PHRASE = 16  # Characters. The English suite meets no longer text in another language.
CLAIM_GAP, CLAIM_FILLS = "…", 4
TOPIC_GAP, TOPIC_FILLS = "<topic>", 2
STEP = 1 / 64  # The n-grams' weights are rounded to this, so that the files compress well.
MARKS = tuple(",;:、，：")


class Example(NamedTuple):
    text: str
    kind: str
    language: str


@cache
def _sections(language: str, folder: Path = FOLDER) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    path = folder / "examples" / f"{language}.txt"
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            lines = sections.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            lines.append(line)
    if unknown := sections.keys() - {*KINDS[folder], "topic"}:
        raise ValueError(f"{path.name} has sections of no known kind: {sorted(unknown)}")
    return sections


def examples(suite: Suite | None, folder: Path) -> list[Example]:
    return [
        Example(text, kind, path.stem)
        for path in sorted(folder.glob("examples/*.txt"))
        for kind in KINDS[folder]
        for text in _sections(path.stem, folder).get(kind, [])
        if suite != ENGLISH or path.stem == "en" or (len(text) <= MAX_PHRASE and not _has_gap(text))
    ]


def expanded(written: list[Example], folder: Path) -> list[tuple[str, str]]:
    """Add each example's clauses, and sentences that mix a claim with a clause of another kind."""
    claims = _claims(written)
    filled = [each for example in written for each in filled_in(example, claims)]
    found = [(text, kind) for text, kind, _ in filled]
    if folder == CUSTOMER:  # A clause of an objection, such as "No,", need not object.
        return found
    found += [(clause.marked, kind) for text, kind, _ in filled for clause in clauses(text)[1:]]
    # An opening such as "Sorry," has its own kind, whatever follows it.
    listed = {example.text for example in filled}
    openings = [(clauses(text)[0].marked, kind) for text, kind, _ in filled]
    found += [(text, kind) for text, kind in openings if text not in listed]
    found += [(text, "claim") for text in _mixed(filled, claims)]
    return list(dict.fromkeys(found))


def _has_gap(text: str) -> bool:
    return CLAIM_GAP in text or TOPIC_GAP in text


def _claims(written: list[Example]) -> dict[str, list[str]]:
    """List each language's claims that have no gap."""
    claims = defaultdict(list)
    for text, kind, language in written:
        if kind == "claim" and not _has_gap(text):
            claims[language].append(text)
    return claims


def filled_in(example: Example, claims: dict[str, list[str]]) -> Iterator[Example]:
    """Fill the gaps in several ways, so that a wording is learned apart from any topic."""
    chance = random.Random(example.text)
    if CLAIM_GAP in example.text:
        whole = [claim for claim in claims[example.language] if _is_one_clause(claim)]
        for claim in chance.sample(whole, min(CLAIM_FILLS, len(whole))):
            yield example._replace(text=example.text.replace(CLAIM_GAP, claim.rstrip(".。")))
    elif TOPIC_GAP in example.text:
        for _ in range(TOPIC_FILLS):
            text = example.text
            for topic in chance.sample(_sections(example.language)["topic"], text.count(TOPIC_GAP)):
                text = text.replace(TOPIC_GAP, topic, 1)
            yield example._replace(text=text)
    else:
        yield example


def _is_one_clause(claim: str) -> bool:
    return claim.endswith((".", "。")) and not claim.startswith(MARKS) and len(clauses(claim)) == 1


def _mixed(written: list[Example], claims: dict[str, list[str]]) -> Iterator[str]:
    for text, kind, language in written:
        if kind == "claim" or not (text.startswith(MARKS) or text.endswith(MARKS)):
            continue
        space = "" if language in ("ja", "zh") else " "
        for claim in random.Random(text).sample(
            claims[language], min(JOINS, len(claims[language]))
        ):
            if text.startswith(MARKS):
                yield claim.rstrip(".。") + text
            elif claim.startswith(MARKS):
                yield text[:-1] + claim
            else:
                yield text + space + claim
                yield text[-1] + space + claim


def fingerprint(suite: Suite | None, folder: Path) -> str:
    """Sum up all that a suite's weights are fitted from."""
    texts = [(text, kind, ngrams(text)) for text, kind in expanded(examples(suite, folder), folder)]
    inputs = (texts, suite and suite.embedder.revision, C, NGRAM_SCALE, MIN_COUNT, STEP)
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def fit(written: list[Example], suite: Suite | None, folder: Path) -> Head:
    texts, kinds = zip(*expanded(written, folder), strict=True)
    counts = Counter(name for example in written for name in ngrams(example.text))
    vocabulary = {name for name, count in counts.items() if count >= MIN_COUNT}
    # A stock phrase such as "Bedankt!" is worth knowing though it is listed only once.
    stock = [text for text, kind, _ in written if kind != "claim" and len(text) <= MAX_PHRASE]
    vocabulary.update(*map(ngrams, stock))
    vectors = np.array([_vector_of(text, suite) for text in texts])
    vectoriser = DictVectorizer()
    wordings = vectoriser.fit_transform(
        classifier.known(ngrams(text), vocabulary) for text in texts
    )
    features = sparse.hstack([sparse.csr_matrix(vectors), wordings * NGRAM_SCALE])
    labels = [KINDS[folder].index(kind) for kind in kinds]
    model = LogisticRegression(C=C, max_iter=2000).fit(features, labels)
    embedding, wording = np.split(model.coef_.T, [vectors.shape[1]])
    rounded = np.round(wording * NGRAM_SCALE / STEP) * STEP
    named = dict(zip(vectoriser.feature_names_, rounded, strict=True))
    return Head(list(KINDS[folder]), model.intercept_, embedding, named)


@cache
def _vector_of(text: str, suite: Suite | None) -> NDArray[np.float32]:
    return classifier.vector_of(text, suite and Models(suite=suite))


def save(head: Head, suite: Suite | None, folder: Path) -> None:
    np.savez_compressed(
        classifier.weights_file(suite, folder),
        kinds=head.kinds,
        bias=head.bias.astype(np.float16),
        embedding=head.embedding.astype(np.float16),
        wording=np.array(list(head.ngrams.values()), np.float16),
        ngrams=list(head.ngrams),
        fingerprint=fingerprint(suite, folder),
    )


def cross_validate(written: list[Example], suite: Suite | None) -> None:
    """Print how the examples are classified by heads that were fitted without them."""
    results = []
    fillers = _claims(written)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for train, test in folds.split(written, [example.kind for example in written]):
        head = fit([written[index] for index in train], suite, FOLDER)
        for text, kind, _ in (next(filled_in(written[index], fillers)) for index in test):
            chances = head.probabilities(text, _vector_of(text, suite))
            results.append((kind, classifier.decide(chances)))
    exact = [found == kind for kind, found in results]
    claims = [found == "claim" for kind, found in results if kind == "claim"]
    others = [found != "claim" for kind, found in results if kind != "claim"]
    print(
        f"{classifier.weights_file(suite).stem}: {np.mean(exact):.1%} of {len(results)} examples"
        f" get their kind. {np.mean(claims):.1%} of claims are called claims,"
        f" and {np.mean(others):.1%} of the rest are not."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="measure, and save nothing")
    parser.add_argument("--only", choices=SPEAKERS, help="fit only the heads for this speaker")
    arguments = parser.parse_args()
    if arguments.cross_validate:  # benchmarks/objections.py measures the customers' heads.
        for suite in SUITES[FOLDER]:
            cross_validate(examples(suite, FOLDER), suite)
        return
    for folder in [SPEAKERS[arguments.only]] if arguments.only else SPEAKERS.values():
        for suite in SUITES[folder]:
            save(fit(examples(suite, folder), suite, folder), suite, folder)


if __name__ == "__main__":
    main()
