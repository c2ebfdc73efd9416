"""Importing csv, JSONL, xlsx, parquet and traces of 20 and 200 MB, each in a process of its own.

python -m benchmarks.large_files [csv] [jsonl] [xlsx] [parquet] [otlp.json] [spans.json] [MB ...]

A workbook is sized by its cells' text, and holds it in shared strings as Excel does. A parquet
file is sized likewise. The traces are one OTLP document on one line, or one array of its spans.
"""

import csv
import io
import json
import random
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

from ragjudge_core.datasets import read
from ragjudge_core.datasets.limits import MAX_CELL, MB
from ragjudge_core.errors import UserError
from ragjudge_core.features.demo import bundled_samples
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import PREVIEW_ROWS
from ragjudge_core.workspace.imports import usable

HEADER = ["id", "query", "llm_answer", "contexts", "reference", "category"]
Record = dict[str, Any]


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s of CPU)"


def records(megabytes: int) -> Iterator[Record]:
    """Rows of about 3 kB with four passages, and one curly quote each so as not to be ASCII."""
    rng, samples = random.Random(0), bundled_samples()
    passages = [x.text for sample in samples for x in sample.contexts or ()]
    size = number = 0
    while size < megabytes * MB * 0.99:
        number, sample = number + 1, rng.choice(samples)
        contexts = [" ".join(rng.sample(passages, 4)) for _ in range(4)]
        answer = f"Here’s what I found.\n{sample.answer}"
        query = f"{sample.query} ({number})"
        values = [str(number), query, answer, contexts, sample.reference, sample.category]
        record = dict(zip(HEADER, values, strict=True))
        size += len(json.dumps(record))
        yield record


def table(rows: Iterator[Record]) -> Iterator[list[str]]:
    yield HEADER
    for row in rows:
        yield [x if isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in row.values()]


def write_csv(path: Path, rows: Iterator[Record]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(table(rows))


def write_jsonl(path: Path, rows: Iterator[Record]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_xlsx(path: Path, rows: Iterator[Record]) -> None:
    import openpyxl
    from openpyxl.xml.constants import ARC_SHARED_STRINGS, SHARED_STRINGS, SHEET_MAIN_NS

    blank, sheet, lines = io.BytesIO(), "xl/worksheets/sheet1.xml", []
    openpyxl.Workbook().save(blank)
    listed = f'<Override PartName="/{ARC_SHARED_STRINGS}" ContentType="{SHARED_STRINGS}"/></Types>'
    with (
        zipfile.ZipFile(blank) as parts,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in {*parts.namelist()} - {sheet, ARC_SHARED_STRINGS}:
            book.writestr(name, parts.read(name).replace(b"</Types>", listed.encode()))
        with io.TextIOWrapper(book.open(ARC_SHARED_STRINGS, "w"), "utf-8") as strings:
            strings.write(f'<sst xmlns="{SHEET_MAIN_NS}">')
            for at, row in enumerate(table(rows)):
                strings.writelines(f"<si><t>{escape(x)}</t></si>" for x in row)
                cells = (f'<c t="s"><v>{at * len(row) + x}</v></c>' for x in range(len(row)))
                lines.append(f"<row>{''.join(cells)}</row>")
            strings.write("</sst>")
        data = f"<sheetData>{''.join(lines)}</sheetData>"
        book.writestr(sheet, f'<worksheet xmlns="{SHEET_MAIN_NS}">{data}</worksheet>')


def write_parquet(path: Path, rows: Iterator[Record]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    batch = pa.Table.from_pylist(list(islice(rows, 1000)))
    with pq.ParquetWriter(path, batch.schema) as file:
        while batch.num_rows:
            file.write_table(batch)
            batch = pa.Table.from_pylist(list(islice(rows, 1000)))


def spans(number: int, row: Record) -> Iterator[Record]:
    """A trace has a chain, a retriever and a model call. Its emoji makes Python's strings wide."""
    documents = enumerate(row["contexts"])
    asked = {"input.value": row["query"]}
    kinds = {
        "RETRIEVER": asked | {f"retrieval.documents.{n}.document.content": x for n, x in documents},
        "LLM": {"llm.model_name": "model 🙂"},
        "CHAIN": asked | {"output.value": row["llm_answer"]},
    }
    for place, (kind, attributes) in enumerate(kinds.items(), 1):
        pairs = (attributes | {"openinference.span.kind": kind}).items()
        yield {
            "traceId": f"{number:032x}",
            "spanId": f"{place:016x}",
            "parentSpanId": "" if kind == "CHAIN" else f"{len(kinds):016x}",
            "startTimeUnixNano": str((1_767_225_600 + number) * 10**9),
            "attributes": [{"key": key, "value": {"stringValue": x}} for key, x in pairs],
        }


def write_spans(path: Path, rows: Iterator[Record], before: str = "", after: str = "") -> None:
    """Write as many bytes as the rows would take, since spans are longer than rows."""
    owed, gap = 0, ""
    with path.open("w", encoding="utf-8") as file:
        file.write(before + "[")
        for number, row in enumerate(rows, 1):
            owed += len(json.dumps(row))
            if owed > 0 or len(row["query"]) > MAX_CELL:
                text = json.dumps(list(spans(number, row)), ensure_ascii=False)[1:-1]
                file.write(gap + text)
                owed, gap = owed - len(text.encode()), ","
        file.write("]" + after)


def write_otlp(path: Path, rows: Iterator[Record]) -> None:
    write_spans(path, rows, '{"resourceSpans": [{"scopeSpans": [{"spans": ', "}]}]}")


def cost(work: Callable[[], object]) -> Cost:
    import resource

    start, cpu = time.perf_counter(), time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = MB if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - start, time.process_time() - cpu, peak / unit)


def with_pandas(path: Path) -> Cost:
    import pandas

    return cost(lambda: pandas.read_csv(path))


def preview(path: Path) -> Cost:
    """Time the provisional rows that the upload page shows first."""
    with path.open("rb") as file:
        reader = partial(read, file, path.name, hasty=True)
        return cost(lambda: list(islice(reader().first_samples(), PREVIEW_ROWS)))


def whole(path: Path) -> Cost:
    with tempfile.TemporaryDirectory() as home, path.open("rb") as file:
        datasets = Workspace(settings=Settings(home=Path(home))).datasets
        return cost(lambda: datasets.add("Large", usable(read(file, path.name))))


def refusal(path: Path) -> Cost:
    def refuse() -> None:
        with path.open("rb") as file, suppress(UserError):
            sum(1 for _ in read(file, path.name))
            raise AssertionError(f"{path.name} was not refused")

    return cost(refuse)


def alone(measure: Callable[[Path], Cost], path: Path) -> Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, path).result()


WRITERS = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "xlsx": write_xlsx,
    "parquet": write_parquet,
    "otlp.json": write_otlp,
    "spans.json": write_spans,
}


def main(suffixes: list[str], sizes: list[int]) -> None:
    too_long = dict.fromkeys(HEADER, "x") | {"query": "a " * MAX_CELL, "contexts": ["x"]}
    for suffix in suffixes:
        write = WRITERS[suffix]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"large.{suffix}"
                write(path, records(size))
                took = alone(whole, path)
                print(f"{size} MB of {suffix}: imported in {took}, peak {took.peak_mb:.0f} MB")
                print(f"  {took.cpu / size * 1000:.0f} ms of CPU for each MB")
                print(f"  first {PREVIEW_ROWS} samples in {alone(preview, path)}")
                if suffix == "csv":
                    base = alone(with_pandas, path)
                    ratios = f"{took.seconds / base.seconds:.1f} ({took.cpu / base.cpu:.1f} by CPU)"
                    print(f"  pandas.read_csv in {base}, a ratio of {ratios}")
                    write(path, (row | {"llm_answer": ""} for row in records(size)))
                    print(f"  with no answers, first samples in {alone(preview, path)}")
                write(path, chain(records(size), [too_long]))
                print(f"  too long a last cell refused in {alone(refusal, path)}", flush=True)


if __name__ == "__main__":
    main(
        [x for x in sys.argv[1:] if x in WRITERS] or list(WRITERS),
        [int(x) for x in sys.argv[1:] if x not in WRITERS] or [20, 200],
    )
