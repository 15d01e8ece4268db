"""Split a text file into cells: its top rows to work out the dialect, and the rest with Arrow."""

import csv
import gzip
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ampviz.tables import cells
from ampviz.tables.layout import Row, shown
from ampviz.tables.source import Options, chunk_rows, head_rows

_BLOCK_CHARACTERS = 2**23
_LONGEST_LINE = 2**20


@dataclass(frozen=True)
class Record:
    """A row near the top of the file, and the number of lines before it."""

    cells: Row
    lines_before: int


@dataclass(frozen=True)
class TextFile:
    path: Path
    gzipped: bool
    encoding: str

    def blocks(self) -> Iterator[str]:
        """The text, some megabytes of whole rows at a time, with every line ended by "\\n"."""
        opener: Any = gzip.open if self.gzipped else open
        try:
            with opener(self.path, "rt", encoding=self.encoding) as file:
                while block := file.read(_BLOCK_CHARACTERS):
                    if block[:100].count("\0") > 2:  # UTF-16, or no text at all
                        raise UnicodeError
                    yield block.removeprefix("\ufeff") + _rest_of_row(block, file)
        except UnicodeError:
            raise ValueError(
                f"it is not {self.encoding} text; save it as UTF-8, or give --encoding"
            ) from None
        except LookupError:
            raise ValueError(f"there is no encoding called {self.encoding!r}") from None

    def top(self, options: Options) -> tuple[str, list[Record]]:
        """The separator, and the top rows that are not blank.

        Dialect sniffers split "1,5;2,5" at its commas. So each separator is tried, and the one
        that puts the most digits in cells that are numbers is taken.
        """
        if len(options.separator or ";") != 1:
            raise ValueError(f"the separator must be one character, got {options.separator!r}")
        lines = [f"{line}\n" for line in next(self.blocks(), "").split("\n", 2000)[:2000]]
        tried = []
        for mark in options.separator or ";,\t| ".replace(options.decimal or ".", ""):
            if records := _records(lines, mark):
                last = [record.cells for record in records[-10:]]
                numbers = "".join(cell for row in last for cell in row if cells.is_number(cell))
                splits = median_high(map(len, last)) > 1
                tried.append((sum(map(str.isdigit, numbers)), splits, mark, records))
        if not tried:
            raise ValueError("it is empty")
        return max(tried, key=lambda attempt: attempt[:2])[2:]

    def batches(self, separator: str, fields: int, skip: int) -> Iterator[pa.RecordBatch]:
        """The rows after the first `skip` lines, each as `fields` cells of text."""
        lines_before = skip
        for number, block in enumerate(self.blocks()):
            rows = block if number else block.split("\n", skip)[-1]
            yield from _parsed(rows, separator, fields, lines_before)
            lines_before += rows.count("\n")


def _rest_of_row(block: str, file: io.TextIOBase) -> str:
    """Read on to the end of the line, and further while a quote is open."""
    rest = file.readline(_LONGEST_LINE)
    if len(rest) == _LONGEST_LINE:
        raise ValueError("it has a line of over a megabyte")
    quotes = block.count('"') + rest.count('"')
    while quotes % 2 and len(rest) < _LONGEST_LINE // 8 and (line := file.readline(_LONGEST_LINE)):
        rest, quotes = rest + line, quotes + line.count('"')
    return rest


def _records(lines: Sequence[str], separator: str) -> list[Record]:
    reader = csv.reader(lines, delimiter=separator)
    records: list[Record] = []
    lines_before = widest = 0
    try:
        for row in reader:
            if any(stripped := [cell.strip() for cell in row]):
                records.append(Record(stripped, lines_before))
            lines_before, widest = reader.line_num, max(widest, len(row))
            if len(records) >= min(head_rows(widest), chunk_rows(widest)):
                break
    except csv.Error:  # an enormous cell: the wrong separator, or a quote that is reported later
        pass
    return records


def _parsed(text: str, separator: str, fields: int, lines_before: int) -> list[pa.RecordBatch]:
    """Arrow's own streaming reader is not used: stopped early, its threads can hang the exit."""
    faults = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        place = f"line {lines_before + row.number:,}, {shown([row.text])},"
        faults.append(f"{place} should have {fields} values, but has {row.actual_columns}")
        return "error"

    names = [str(i) for i in range(fields)]
    data = pa.BufferOutputStream()
    data.write(text.encode())
    reading = pyarrow.csv.ReadOptions(
        use_threads=False, block_size=data.tell() + 1, column_names=names
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator, ignore_empty_lines=False, invalid_row_handler=on_ragged
    )
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    try:
        return pyarrow.csv.read_csv(data.getvalue(), reading, parsing, as_text).to_batches()
    except pa.ArrowInvalid as error:
        raise ValueError(faults[0] if faults else error) from None
