"""What masking adds to an import, how it grows on hostile text, and what it masks in given files.

python -m benchmarks.masking [FILE ...]
"""

import io
import json
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.runs import new_home
from ragjudge_core.datasets.masking import Masker
from ragjudge_core.datasets.personal_data import details_in
from ragjudge_core.errors import UserError
from ragjudge_core.records import ReadOptions
from ragjudge_core.workspace.imports import DatasetFile

ROWS, TIMES = 20_000, 4
PROSE = "Plans renew on the day that they began, and an invoice of $1,299.00 follows by email. " * 6


def log(every):
    """Every row has an order number and a date, and some have a customer's email and phone."""

    def row(n):
        own = f" I am c{n}@example.com, on +1 415 555 {n % 10_000:04}." * (n % every == 0)
        return {
            "query": f"Where is order {80_000_000 + n}, of 2026-03-02?{own}",
            "answer": f"It left on 2026-03-04. {PROSE[:200]}",
            "contexts": [f"{n} {PROSE}", PROSE, f"{PROSE} Write to support@acme.example."],
        }

    return "\n".join(json.dumps(row(n)) for n in range(ROWS)).encode()


def seconds(act):
    began = time.process_time()
    act()
    return time.process_time() - began


def cost(every):
    workspace, data, taken = new_home(), log(every), Counter()
    for treatment in ["kept", "masked"] * TIMES:
        options = ReadOptions(personal_data=treatment)
        file = DatasetFile.of_stream("log.jsonl", io.BytesIO(data), options)
        taken[treatment] += seconds(partial(workspace.imports.store, "Log", file))
    print(f"Details in 1 row of {every}: {taken['masked'] / taken['kept']:.2f} times as long")


def growth():
    for unit in ("1", "1 ", "1-", "@", "a@", "a@a.", "+1", "sk-", "4111 "):
        short, long = (seconds(partial(details_in, unit * n)) for n in (100_000, 400_000))
        print(f"{unit!r} four times as often: {long / short:.1f} times as long, {long:.2f} s")


def changes(paths):
    rows = changed = 0
    for path in paths:
        masker = Masker()
        try:
            file = DatasetFile(path.name, partial(path.open, "rb")).treating("kept")
            for sample in file.samples():
                rows, before = rows + 1, masker.counts.copy()
                if masker.sample(sample) != sample:
                    changed += 1
                    print(f"{path.name}, row {sample.row}: {dict(masker.counts - before)}")
        except UserError as error:
            print(f"{path.name} was left out: {str(error)[:80]}")
    print(f"{changed:,} of {rows:,} rows were changed.")


if __name__ == "__main__":
    if sys.argv[1:]:
        changes(map(Path, sys.argv[1:]))
    else:
        cost(100)
        cost(10)
        growth()
