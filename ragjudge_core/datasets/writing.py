"""Writing samples, in the formats that features offer."""

import pkgutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ragjudge_core import registry
from ragjudge_core.records import Sample

Samples = Callable[[], Iterator[Sample]]  # Each call starts again from the first.


class DatasetFormat(NamedTuple):
    title: str
    extension: str
    write: Callable[[Samples], bytes]


def write(samples: Iterable[Sample], format: str) -> bytes:
    with spooled(samples) as again:  # The columns or the shape depend on them all.
        return formats()[format].write(again)


@contextmanager
def spooled(samples: Iterable[Sample]) -> Iterator[Samples]:
    """Keep samples on disk, to go through them more than once."""
    with tempfile.TemporaryFile() as spool:
        for sample in samples:
            spool.write(sample.model_dump_json(exclude_defaults=True).encode() + b"\n")

        def again() -> Iterator[Sample]:
            spool.seek(0)
            yield from map(Sample.model_validate_json, spool)

        yield again


def formats() -> dict[str, DatasetFormat]:
    return {
        name: format
        for entry in registry.WRITERS
        for name, format in pkgutil.resolve_name(entry).items()
    }
