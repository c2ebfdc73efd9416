"""The metrics that need no model, on 1,000 rows of seeded random words.

A row has a 60-word answer, a 40-word reference, five passages of 100 words, and two reference
passages that are cut at other places. Only scoring is timed, not reading or storing.

python -m benchmarks.code_metrics
"""

import random
import string
import time
from statistics import median

from ragjudge_core.metrics import catalogue, custom, scoring
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import CODE, Check, Metric, Passage, Rule, Sample

RULES = [
    Rule(kind="contains", phrases=["refund", "thank you"]),
    Rule(kind="does_not_contain", phrases=["guarantee"]),
    Rule(kind="regex", pattern=r"\b[\w.]+@\w+\.\w+"),
    Rule(kind="length", most=80),
    Rule(kind="json"),
]


def samples(vocabulary, space):
    for row in range(1000):
        words = random.choices(vocabulary, k=700)

        def text(start, size, words=words):
            return space.join(words[start : start + size]) + "."

        yield Sample(
            row=row,
            query=text(0, 10),
            answer=text(100, 60),
            reference=text(130, 40),
            contexts=[Passage(text=text(start, 100)) for start in range(0, 500, 100)],
            reference_contexts=[Passage(text=text(start, 100)) for start in (130, 600)],
        )


def timed(checks, rows):
    wall, cpu, models = time.perf_counter(), time.process_time(), Models()
    scores = [scoring.score(check, row, models) for row in rows for check in checks]
    assert all(score.status == "scored" for score in scores)
    return time.perf_counter() - wall, time.process_time() - cpu


random.seed(0)
metrics = [metric for metric in catalogue.built_in() if metric.method in scoring.CODE_METHODS]
metrics += [custom.finish(Metric(name=x.kind, title=x.kind, rule=x)) for x in RULES]
checks = [Check(metric=metric, judge=CODE) for metric in metrics]
han = [chr(code) for code in range(0x4E00, 0x5600)]
scripts = {"Latin": (string.ascii_lowercase, 8, " "), "Chinese": (han, 2, "")}
for name, (letters, longest, space) in scripts.items():
    words = ["".join(random.choices(letters, k=random.randint(1, longest))) for _ in range(3000)]
    rows = list(samples(words, space))
    wall, cpu = map(median, zip(*(timed(checks, rows) for _ in range(3)), strict=True))
    print(f"{name} script, {len(checks)} metrics together: {wall:.2f} s ({cpu:.2f} s of CPU).")
