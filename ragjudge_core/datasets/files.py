"""A file's bytes, within the size limit, unpacked and decoded, and samples that wait on disk."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from ragjudge_core.datasets import columns
from ragjudge_core.datasets.limits import MAX_FILE, MB, storable_text
from ragjudge_core.errors import UserError
from ragjudge_core.records import ReadOptions, Sample

SAVE_AS = "Save the table as csv, xlsx or JSONL."
GZIP = b"\x1f\x8b"


class InputFile:
    """A file's contents, and the options to read it with."""

    def __init__(self, stream: BinaryIO, name: str, options: ReadOptions) -> None:
        self.name = name = storable_text(name)
        self.options = options
        self.chosen = columns.by_field(options.mapping)
        if stream.seek(0, io.SEEK_END) > MAX_FILE:
            raise UserError(f"{name} is larger than the limit of {MAX_FILE // MB} MB. Split it.")
        stream.seek(0)
        data = stream.read()
        self.data = _unpacked(data, name) if data.startswith(GZIP) else data
        self._encoding: str | None = None

    def text(self) -> TextIO:
        """Open the file as text, from its beginning."""
        text = open_text(self.data, self.name, self._encoding)
        self._encoding = text.encoding
        return text

    def share_read(self, text: TextIO) -> float:
        return text.buffer.tell() / len(self.data)


def open_text(data: bytes, name: str, encoding: str | None = None) -> TextIO:
    if (encoding := encoding or detect_encoding(data)) is None:
        raise UserError(f"{name} is not text or a workbook. {SAVE_AS}")
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")


def detect_encoding(data: bytes) -> str | None:
    import chardet

    # With DOS and Mac encodings in the running, a lone curly quote or pound sign is misread.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, max_bytes=len(data) + 1, encoding_era=era, prefer_superset=True)
    return found["encoding"]


def _unpacked(packed: bytes, name: str) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_FILE + 1)
    except (OSError, EOFError, zlib.error):
        raise UserError(f"{name} is damaged or cut off, and cannot be unpacked.") from None
    if len(data) > MAX_FILE:
        raise UserError(f"{name} unpacks to more than the limit of {MAX_FILE // MB} MB. Split it.")
    return data


Samples = Callable[[], Iterator[Sample]]  # Each call starts again from the first.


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
