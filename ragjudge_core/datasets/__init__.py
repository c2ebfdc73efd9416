"""Files to samples, in one direction, and samples to files.

1. `files` and `formats` turn bytes into `Records`.
2. The readers in `registry.READERS` regroup those, and split each record into rows.
3. `cells` makes a sample of each row, and `log_fields` adds what only the whole file shows.

`reading` takes a file through those steps.
"""

from pathlib import Path

from ragjudge_core.datasets.columns import FIELDS
from ragjudge_core.datasets.reading import DatasetReader, UnmappedColumns, read
from ragjudge_core.records import ReadOptions

SAMPLE = Path(__file__).parent / "samples" / "support.jsonl"
SAMPLE_B = SAMPLE.with_stem("support_b")

__all__ = ["FIELDS", "DatasetReader", "ReadOptions", "UnmappedColumns", "read"]
