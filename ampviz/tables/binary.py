"""Parquet and .npy files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ampviz.arrays import Array
from ampviz.tables import cells
from ampviz.tables.source import Batch, Options, Source, chunk_rows, head_rows


def open_parquet(path: Path, options: Options) -> Source:
    def batches(size: int, names: list[str] | None = None) -> Iterator[list[pa.Array]]:
        # Without a buffer size a whole row group is read at once, and that may be the whole file.
        with open(path, "rb") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=2**16)
            for batch in file.iter_batches(size, columns=names, use_threads=False):
                yield [_plain(column) for column in batch.columns]

    with open(path, "rb") as stream:
        metadata = pq.read_metadata(stream)
    names = metadata.schema.to_arrow_schema().names
    if len(set(names)) < len(names):
        raise ValueError("two of its columns have the same name")
    head = next(batches(min(head_rows(len(names)), chunk_rows(len(names)))), None)
    if not head:
        raise ValueError("it has no rows of data")

    def read(chosen: Sequence[int]) -> Iterator[Batch]:
        for columns in batches(chunk_rows(len(chosen)), [names[i] for i in chosen]):
            yield cells.to_batch(columns, options.decimal)

    return Source(names, head, read, metadata.num_rows)


def _plain(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def open_npy(path: Path) -> Source:
    def mapped() -> Array:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        return array[:, None] if array.ndim == 1 else array

    array = mapped()
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise ValueError(
            f"it must be a table of real numbers, not {array.dtype} of shape {array.shape}"
        )
    if not array.size:
        raise ValueError("it has no rows of data")
    (count, width), real = array.shape, np.float32 if array.dtype == np.float32 else np.float64
    step = chunk_rows(width)

    def read(chosen: Sequence[int]) -> Iterator[Batch]:
        columns = slice(None) if list(chosen) == list(range(width)) else list(chosen)
        # Mapped anew for each chunk, or the pages already read would pile up in memory.
        for start in range(0, count, step):
            yield Batch(np.asarray(mapped()[start : start + step, columns], real))

    head = [pa.array(column) for column in np.array(array[: head_rows(width)].T, float, order="C")]
    return Source((), head, read, count)
