"""Writes results to standard output in each format, and messages to standard error."""

import csv
import io
import json
import logging
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from framefuse.wording import safe

Row = Mapping[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(text: str, end: str = "\n") -> None:
    _write(text, sys.stdout, end)


def tell(message: str) -> None:
    _write(safe(message), sys.stderr)


def _write(text: str, stream: TextIO, end: str = "\n") -> None:
    from tqdm import tqdm  # Slow to import, and --help does without it.

    tqdm.write(text, stream, end)
    stream.flush()


class Warnings(logging.Handler):
    """Writes the library's above the progress bar, and once: each worker may have the same to say."""

    def __init__(self) -> None:
        super().__init__()
        self._told: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._told:
            self._told.add(message)
            tell(message)


def write_json_line(row: Row) -> None:
    write(json.dumps(row, default=str))


class JsonArray:
    """Writes an entry at a time, so that memory does not grow with the batch."""

    def __init__(self) -> None:
        self._opening = "["

    def add(self, row: Row) -> None:
        write(f"{self._opening}\n{json.dumps(row, default=str, indent=2)}", end="")
        self._opening = ","

    def close(self) -> None:
        write("[]" if self._opening == "[" else "\n]")


def write_csv_row(cells: Iterable[object]) -> None:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_csv_cell, cells))
    write(line.getvalue(), end="")


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):  # A spreadsheet would run a formula, quoted or not.
        is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
        return "'" * is_formula + safe(value)
    return value


def write_columns(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    cells = [[safe(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        write(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
