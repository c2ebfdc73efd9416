"""The records of a parquet file, a batch at a time."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ragjudge_core.datasets.files import InputFile
from ragjudge_core.datasets.limits import check_unpacked, check_width
from ragjudge_core.datasets.records import RawRow, RawRows, Records
from ragjudge_core.errors import UserError

_BATCH = 256
_VALUE_BYTES = 16  # Even a missing value takes memory once it is read.


def read(file: InputFile) -> Records:
    import pyarrow as pa
    import pyarrow.parquet as pq

    done, total = 0, 1

    def rows() -> RawRows:
        nonlocal done, total
        try:
            parquet = pq.ParquetFile(pa.BufferReader(file.data))
            names = [
                name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")
            ]
            check_width(len(names))
            for size in accumulate(_sizes(file, parquet.metadata)):
                check_unpacked(size)
            total = parquet.metadata.num_rows
            for batch in parquet.iter_batches(_BATCH, columns=names, use_threads=False):
                for record in batch.select(names).to_pylist(maps_as_pydicts="lossy"):
                    yield RawRow(done := done + 1, {x: _unpadded(record[x]) for x in record})
        except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
            raise UserError(
                f"{file.name} is damaged or cut off, and cannot be read as parquet."
                " Export it again."
            ) from error

    return Records(file.name, "Parquet", "Record", rows(), lambda: done / max(done, total, 1))


def _unpadded(value: Any) -> Any:
    """Drop the nulls with which parquet gives each object of a column the keys of all."""
    if isinstance(value, dict):
        return {key: _unpadded(each) for key, each in value.items() if each is not None}
    return list(map(_unpadded, value)) if isinstance(value, list) else value


def _sizes(file: InputFile, metadata: Any) -> Iterator[int]:
    """Give the sizes that the file states, and then those of the texts that it stores only once."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    def text_bytes(array: Any) -> int:
        if pa.types.is_dictionary(array.type):
            return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
        if pa.types.is_struct(array.type):
            return sum(map(text_bytes, array.flatten()))
        return text_bytes(array.values) if pa.types.is_nested(array.type) else 0

    texts = []
    for at in range(metadata.num_row_groups):
        group = metadata.row_group(at)
        for chunk in map(group.column, range(group.num_columns)):
            yield max(chunk.total_uncompressed_size, chunk.num_values * _VALUE_BYTES)
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                texts.append((at, chunk.path_in_schema))
    shared = pq.ParquetFile(pa.BufferReader(file.data), read_dictionary=[path for _, path in texts])
    for at, path in texts:
        for column in shared.read_row_group(at, [path], use_threads=False).columns:
            yield sum(map(text_bytes, column.chunks))
