"""What tuning the embedded judge to 30 or 100 marks does, on rows that were not marked.

    python benchmarks/tuning.py FOLDER

FOLDER holds mtrag_rated.jsonl and jhars.jsonl, as for answer_quality.py. Their annotators' labels
stand in for marks. The marks come from some groups of rows, and the trial is on all the others.
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from answer_quality import read, sample_of
from judge_quality import scorer

from ragjudge_core.features.review.tuning import Mistakes, fit, flags
from ragjudge_core.metrics import catalogue
from ragjudge_core.records import EMBEDDED, Check, Mark, Row
from ragjudge_core.records.runs import DEFAULT_METRICS
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.deciding import with_tuning

DRAWS = 200
CHECKS = [
    Check(metric=x, judge=EMBEDDED) for x in catalogue.built_in() if x.name in DEFAULT_METRICS
]


def marked_rows(path: Path) -> list[Row]:
    score, rows = scorer("embedded", None), []
    for line in (each for each in read(path, None) if each["label"] is not None):
        sample = sample_of(line).replace(category=line["group"])
        scores = {check.metric.name: score(check.metric.name, sample) for check in CHECKS}
        row = Row(position=len(rows), sample=sample, scores=scores)
        mark = Mark(opinion="good" if line["label"] else "bad")
        rows.append(row.replace(verdict=Finding(CHECKS, row).verdict.replace(mark=mark)))
    return [row for row in rows if row.verdict.judged != "unjudged"]


def draw(rows: Sequence[Row], count: int, seed: int) -> tuple[list[Row], list[Row]]:
    groups = sorted({row.sample.category for row in rows})
    random.Random(seed).shuffle(groups)
    ordered = sorted(rows, key=lambda row: groups.index(row.sample.category))
    seen = {row.sample.category for row in ordered[:count]}
    return ordered[:count], [row for row in rows if row.sample.category not in seen]


def measure(rows: Sequence[Row], count: int) -> str:
    flagged_share, found, offered = flags(CHECKS, rows).mean(), [], []
    for seed in range(DRAWS):
        marked, rest = draw(rows, count, seed)
        tuning = fit(CHECKS, marked, flagged_share).tuning
        bad = np.array([row.verdict.mark.opinion == "bad" for row in rest])
        both = [Mistakes.of(flags(with_tuning(CHECKS, x), rest), bad) for x in (None, tuning)]
        found.append(np.array(both) / [(~bad).sum(), bad.sum() or np.nan])
        offered += [sum(both[1]) - sum(both[0])] if tuning else []
    (alarms, misses), (alarms_after, misses_after) = np.nanmean(found, axis=0)
    helped = f"{fmean(x < 0 for x in offered):.0%}" if offered else "none"
    harmed = f"{fmean(x > 0 for x in offered):.0%}" if offered else "none"
    return (
        f"offered in {len(offered) / DRAWS:.0%} of draws ({helped} helped, {harmed} harmed); false "
        f"alarms {alarms:.1%} to {alarms_after:.1%}, misses {misses:.1%} to {misses_after:.1%}"
    )


if __name__ == "__main__":
    for name in ("mtrag_rated", "jhars"):
        rows = marked_rows(Path(sys.argv[1]) / f"{name}.jsonl")
        for count in (30, 100):
            print(f"{name}, {count} marks of {len(rows)}: {measure(rows, count)}", flush=True)
