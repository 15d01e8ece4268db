"""CSV and TSV files, plain or gzipped. DuckDB splits them into cells, which are read as text."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ampviz.arrays import Array
from ampviz.tables import cells
from ampviz.tables.layout import Row, find_layout, shown
from ampviz.tables.source import MAX_COLUMNS, Batch, Options, Source, chunk_rows, head_rows

_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "128MB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# Every row is delivered, however short: left to itself DuckDB skips those that do not fit.
_EVERY_ROW: dict[str, Any] = {
    "header": False,
    "auto_detect": False,
    "null_padding": True,
    "strict_mode": False,
    "parallel": False,
    "quotechar": '"',
    "escapechar": '"',
    "hive_partitioning": False,
    "buffer_size": 2**22,
}


def open_delimited(path: Path, options: Options, gzipped: bool) -> Source:
    reading = {"encoding": options.encoding, "compression": "gzip" if gzipped else "none"}
    separator, rows = _split_head(path, options, reading)
    layout = find_layout(rows, options.header)
    body = [row[: layout.width] for row in rows[layout.start :]]
    if not body:
        raise ValueError("it has no rows of data")
    decimal = options.decimal or cells.decimal_mark(
        (cell for row in body for cell in row), point_is_usual=separator != ";"
    )
    skipped = [row for i, row in enumerate(rows[: layout.start]) if i != layout.header]
    notes = [f"Skipped {shown(row)}, above the data." for row in skipped]
    notes += ["Read with decimal commas."] * (decimal == ",")
    names = [] if layout.header is None else _names(rows[layout.header], separator, layout.width)
    notes += ["Found no header, so the first row is data."] * (not names)

    def read(chosen: Sequence[int]) -> Iterator[Batch]:
        count, total, last = 0, np.zeros(len(chosen)), np.zeros(len(chosen))
        # One column more than the table has, to notice a row that is too long.
        for batch in _batches(path, {**reading, "sep": separator}, layout.width + 1, layout.start):
            if not (short := _blank(batch.columns[-1])).all():
                row = count + short.argmin() + 1
                raise ValueError(f"data row {row:,} has more than {layout.width} values")
            numbers = cells.to_batch([batch.column(i) for i in chosen], decimal)
            yield numbers
            count, total, last = count + len(batch), total + numbers.rows.sum(0), numbers.rows[-1]
        if count > 5 and last.any() and np.allclose(total - last, last, rtol=1e-3, atol=0):
            raise ValueError(f"data row {count:,} is the total of the rows above it; remove it")

    row_bytes = np.mean([len(separator.join(row).encode()) + 1 for row in body])
    expected = None if gzipped else int(path.stat().st_size / row_bytes)
    head = [pa.array(column) for column in zip(*body, strict=True)]
    return Source(names, head, read, expected, notes)


def _split_head(path: Path, options: Options, reading: dict[str, Any]) -> tuple[str, list[Row]]:
    """The separator, and the top rows that are not blank.

    DuckDB's own guess splits "1,5;2,5" at the commas. So each separator that the file holds is
    tried, and the one that puts the most digits in cells that are numbers is taken.
    """
    if len(options.separator or ";") != 1:
        raise ValueError(f"the separator must be one character, got {options.separator!r}")
    lines = [row[0] for row in _head(path, {**reading, "sep": "\x1f", "quotechar": ""}, 1)]
    tried = []
    for mark in options.separator or ";,\t| ":
        counts = [line.count(mark) for line in lines]
        if mark == (options.separator or ";") or (any(counts) and mark != options.decimal):
            rows = _head(path, {**reading, "sep": mark}, min(max(counts), MAX_COLUMNS) + 1)
            numbers = "".join(cell for row in rows[-10:] for cell in row if cells.is_number(cell))
            tried.append((sum(map(str.isdigit, numbers)), np.median(counts) > 0, mark, rows))
    return max(tried, key=lambda attempt: attempt[:2])[2:]


def _head(path: Path, reading: dict[str, Any], width: int) -> list[Row]:
    wanted = head_rows(width)
    with _relation(path, reading, width) as relation:
        found = relation.limit(2 * wanted).fetchall()
    rows: list[Row] = [[(cell or "").strip() for cell in row] for row in found]
    if not any(map(any, rows)):
        raise ValueError("it is empty")
    return [row for row in rows if any(row)][:wanted]


def _names(header: Row, separator: str, width: int) -> list[str]:
    """NumPy's savetxt starts the header with "# "."""
    if separator == " " and header[0] == "#":
        return [*header[1:width], ""]
    return [header[0].removeprefix("# "), *header[1:width]]


def _batches(path: Path, reading: dict[str, Any], width: int, skip: int) -> Iterator[Any]:
    """Record batches of text, without blank rows and without the first `skip` others."""
    with _relation(path, reading, width) as relation:
        for batch in relation.to_arrow_reader(max(chunk_rows(width) // 2, 1)):
            blank = np.ones(len(batch), bool)
            for column in batch.columns:
                blank &= _blank(column)
                if not blank.any():
                    break
            else:
                batch = batch.filter(~blank)
            if len(batch) > skip:
                yield batch.slice(skip)
            skip = max(skip - len(batch), 0)


def _blank(column: pa.Array) -> Array:
    empty = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
    return empty.to_numpy(zero_copy_only=False)


@contextmanager
def _relation(path: Path, reading: dict[str, Any], width: int) -> Iterator[Any]:
    settings = {**_EVERY_ROW, **reading, "columns": {f"c{i}": "VARCHAR" for i in range(width)}}
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute("SET enable_progress_bar = false")
            # An absolute, escaped path is neither an address nor a pattern.
            yield connection.read_csv(glob.escape(str(path.absolute())), **settings)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise ValueError(_cause(str(error), reading["encoding"])) from None


def _cause(message: str, encoding: str) -> str:
    if "unicode" in message.lower() or "encoded" in message:
        return f"it is not {encoding} text; save it as CSV UTF-8, or name its --encoding"
    lines = [line for line in message.splitlines() if not line.startswith("Original Line")]
    return f"it cannot be read as CSV: {' '.join(lines[:2])[:300]}"
