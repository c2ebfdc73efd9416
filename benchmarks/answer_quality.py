"""How believable the embedded judge is on whole answers, as people and chatbots write them.

    python benchmarks/answer_quality.py FOLDER [--cases FILE] [--only NAME] [--rows N] [--third]

FOLDER holds mtrag_rated.jsonl and mtrag_written.jsonl, from IBM's mt-rag-benchmark, and
ragchecker_pairs.jsonl, from Amazon's RAGChecker, jhars.jsonl and jsquad.jsonl. Each line has `id`,
`query` and `group`, and may have `answer`, `contexts`, `reference` and `history`. Beside those:

    mtrag_rated       `label` (1 is faithful, 0 is not, null is between) and `ratings`
    mtrag_written     `answerability`
    ragchecker_pairs  `answer_a`, `answer_b` and `overall` (how much better B is, by each person)
    jhars             `label` (1 if no sentence was found wrong)
    jsquad            `other_passage` (from the same article)
    the cases         `metric`, `category` and `expect` (high or low)
"""

import argparse
import json
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import correlation, fmean, median
from typing import Any

import numpy as np
import plants
from judge_quality import THRESHOLD, auroc, scorer

from ragjudge_core import records
from ragjudge_core.errors import UserError
from ragjudge_core.metrics import catalogue
from ragjudge_core.records import EMBEDDED, Check, Passage, Sample, Score, Turn
from ragjudge_core.records.runs import DEFAULT_METRICS
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.diagnosis import CAUSES

CASES = Path(__file__).parents[1] / "tests" / "fixtures" / "answers.jsonl"

Row = dict[str, Any]
Judge = Callable[[str, Row], Score]
Figures = Iterator[tuple[str, str]]


def read(path: Path, most: int | None, third: bool = False) -> list[Row]:
    """Read the rows, in a fixed, shuffled order. The judge was not fitted to one third of them."""
    try:
        lines = sorted(filter(bytes.strip, path.read_bytes().splitlines()), key=zlib.crc32)
        rows = [json.loads(line) for line in lines]
    except (OSError, ValueError) as error:
        raise UserError(f"{path} could not be read as JSON lines: {error}") from error
    return [row for row in rows if not third or zlib.crc32(row["group"].encode()) % 3 == 0][:most]


def sample_of(row: Row) -> Sample:
    history: list[Turn] = []
    for turn in row.get("history", []):
        if "role" not in turn:
            history.append(Turn(**turn))
        elif turn["role"] == "user":
            history.append(Turn(query=turn["content"]))
        elif history:
            history[-1] = history[-1].replace(answer=turn["content"])
    contexts = row.get("contexts") and [
        Passage(**passage) if isinstance(passage, dict) else Passage(text=passage)
        for passage in row["contexts"]
    ]
    fields = {name: row[name] for name in ("answer", "reference", "should_decline") if name in row}
    return Sample(row=1, query=row["query"], contexts=contexts, history=history, **fields)


def passes(score: Score) -> bool:
    return score.value is not None and score.value >= THRESHOLD


def fails(score: Score) -> bool:
    return score.value is not None and score.value < THRESHOLD


def share(outcomes: Iterable[bool]) -> str:
    found = list(outcomes)
    return f"{fmean(found):.1%} ({sum(found)} of {len(found)})" if found else "no rows"


def forms(rows: list[Row], judge: Judge) -> Figures:
    verdicts = {"high": passes, "low": fails}
    right = [verdicts[row["expect"]](judge(row["metric"], row)) for row in rows]
    yield "Answer forms with the right verdict", share(right)
    for metric in sorted({row["metric"] for row in rows}):
        own = (good for row, good in zip(rows, right, strict=True) if row["metric"] == metric)
        yield f"Of those, {metric}", share(own)
    if wrong := sorted(row["id"] for row, good in zip(rows, right, strict=True) if not good):
        yield "Forms with the wrong verdict", ", ".join(wrong)


def groundedness(rows: list[Row], judge: Judge) -> Figures:
    scored = [(row, judge("groundedness", row)) for row in rows if row["label"] is not None]
    faithful = [score for row, score in scored if row["label"] and score.value is not None]
    unfaithful = [score for row, score in scored if not row["label"] and score.value is not None]
    if faithful and unfaithful:
        values = np.array([score.value for score in faithful + unfaithful])
        good = np.arange(len(values)) < len(faithful)
        yield "mtrag_rated, groundedness: AUROC", f"{auroc(values, good):.3f}"
    yield "Unfaithful answers caught", share(map(fails, unfaithful))
    yield "Faithful answers flagged", share(map(fails, faithful))
    marked = (
        any(verdict.label in ("unsupported", "contradicted") for verdict in score.verdicts)
        for row, score in scored
        if set(row["ratings"]["faithfulness"]) == {4}
    )
    yield "Answers that every rater gave 4, with a sentence marked", share(marked)
    yield "Labelled answers with no score", share(score.value is None for _, score in scored)


def has_problem(row: Row, judge: Judge) -> bool:
    """Tell whether the headline counts the row, under the default metrics."""
    metrics = [metric for metric in catalogue.built_in() if metric.name in DEFAULT_METRICS]
    scores = {metric.name: judge(metric.name, row) for metric in metrics}
    scored = records.Row(position=0, sample=sample_of(row), scores=scores)
    return Finding([Check(metric=x, judge=EMBEDDED) for x in metrics], scored).outcome in CAUSES


def errors(title: str, right: list[Row], judge: Judge) -> Figures:
    yield f"{title}, untouched, with a problem", share(has_problem(row, judge) for row in right)
    # A refusal has no fact to spoil.
    stating = [row for row in right if judge("groundedness", row).value is not None]
    caught = []
    for kind in plants.PLANTS:
        found = [has_problem(row, judge) for row in plants.planted(stating, kind)]
        yield f"With {kind}", share(found)
        caught += found
    yield "With any of those", share(caught)


def english_errors(rows: list[Row], judge: Judge) -> Figures:
    best = [row for row in rows if set(row["ratings"]["faithfulness"]) == {4}]
    yield from errors("mtrag_rated, answers that every rater gave 4", best, judge)
    for label, title in ((1, "All faithful"), (0, "Unfaithful")):
        found = (has_problem(row, judge) for row in rows if row["label"] == label)
        yield f"{title} answers with a problem", share(found)


def japanese_errors(rows: list[Row], judge: Judge) -> Figures:
    yield from errors("jhars, right answers", [row for row in rows if row["label"]], judge)
    found = (has_problem(row, judge) for row in rows if not row["label"])
    yield "Answers in which its annotators found an error, with a problem", share(found)


def written(rows: list[Row], judge: Judge) -> Figures:
    yield "mtrag_written, answers with a problem", share(has_problem(row, judge) for row in rows)


def japanese_relevance(rows: list[Row], judge: Judge) -> Figures:
    own = [judge("passage_relevance", row) for row in rows]
    other = [judge("passage_relevance", row | {"contexts": [row["other_passage"]]}) for row in rows]
    values = np.array([score.value for score in own + other])
    yield (
        "jsquad, passage relevance: AUROC",
        f"{auroc(values, np.arange(len(values)) < len(own)):.3f}",
    )
    yield "A question's own passage passes", share(map(passes, own))
    yield "Another passage of the same article passes", share(map(passes, other))


def relevance(rows: list[Row], judge: Judge) -> Figures:
    rows = [row for row in rows if row["answerability"] == "answerable" and row["contexts"]]
    swapped = [
        row | {"contexts": other["contexts"]}
        for row, other in zip(rows, rows[1:] + rows[:1], strict=True)
        if row["group"] != other["group"]
    ]
    for whose, group in (("a question's own", rows), ("another conversation's", swapped)):
        passed = (passes(judge("passage_relevance", row)) for row in group)
        yield f"mtrag_written, passage relevance: {whose} passages pass", share(passed)


def refusal(rows: list[Row], judge: Judge) -> Figures:
    titles = {
        "unanswerable": "found",
        "answerable": "mistaken",
        "underspecified": "found where the right thing was to ask back",
        "partial": "mistaken in partial answers",
    }
    for kind, title in titles.items():
        found = (passes(judge("refusal", row)) for row in rows if row["answerability"] == kind)
        yield f"mtrag_written, refusal: {title}", share(found)


def pairs(rows: list[Row], judge: Judge) -> Figures:
    first, second = (
        [judge("correctness", row | {"answer": row[side]}) for row in rows]
        for side in ("answer_a", "answer_b")
    )
    gaps = [(b.value or 0) - (a.value or 0) for a, b in zip(first, second, strict=True)]
    pearson = correlation(gaps, [fmean(row["overall"]) for row in rows])
    yield "ragchecker_pairs, correctness: Pearson with people's overall choice", f"{pearson:.3f}"
    yield "Long answers that pass", share(map(passes, first + second))


def correctness(rows: list[Row], judge: Judge) -> Figures:
    """A person's answer is the reference itself, so only the models' answers count."""
    rated = [
        (min(map(median, row["ratings"].values())), row)
        for row in rows
        if row["answer"] != row["reference"]
    ]
    good = (passes(judge("correctness", row)) for lowest, row in rated if lowest >= 3.5)
    yield "mtrag_rated, correctness: answers rated 3.5 or more on every scale pass", share(good)
    bad = (passes(judge("correctness", row)) for lowest, row in rated if lowest <= 2)
    yield "Answers rated 2 or less on some scale pass", share(bad)


MEASURES: dict[str, tuple[Callable[[list[Row], Judge], Figures], str | None]] = {
    "forms": (forms, None),
    "groundedness": (groundedness, "mtrag_rated.jsonl"),
    "errors": (english_errors, "mtrag_rated.jsonl"),
    "written": (written, "mtrag_written.jsonl"),
    "japanese": (japanese_errors, "jhars.jsonl"),
    "japanese_relevance": (japanese_relevance, "jsquad.jsonl"),
    "relevance": (relevance, "mtrag_written.jsonl"),
    "refusal": (refusal, "mtrag_written.jsonl"),
    "pairs": (pairs, "ragchecker_pairs.jsonl"),
    "correctness": (correctness, "mtrag_rated.jsonl"),
}


def report(options: argparse.Namespace) -> None:
    score = scorer("embedded", None)
    seconds: list[float] = []

    def judge(metric: str, row: Row) -> Score:
        started = time.process_time()
        result = score(metric, sample_of(row))
        seconds.append(time.process_time() - started)
        if result.status == "failed":
            raise UserError(f"The judge failed on {row.get('id')}: {result.rationale}")
        return result

    print("| Measure | Figure |\n|---|---|")
    for name in options.only or MEASURES:
        measure, file = MEASURES[name]
        rows = read(
            options.folder / file if file else options.cases,
            options.rows,
            bool(file and options.third),
        )
        seconds.clear()
        for title, figure in measure(rows, judge):
            print(f"| {title} | {figure} |", flush=True)
        # The first row is left out, because it may have loaded the models.
        print(f"| CPU seconds a row, {name} | {fmean(seconds[1:] or [0]):.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=Path, default=CASES, help="the answer forms to check")
    parser.add_argument("--only", action="append", choices=MEASURES, help="may be repeated")
    parser.add_argument("--rows", type=int, help="the most rows to read from each file")
    parser.add_argument("--third", action="store_true", help="only the rows that were set aside")
    try:
        report(parser.parse_args())
    except UserError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
