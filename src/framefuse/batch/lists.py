"""Reads a list of references: CSV as spreadsheets save it, or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from framefuse import names
from framefuse.batch.inputs import Input
from framefuse.errors import UsageError

_FIELDS = ("source", "id", "collection")
_Rows = Iterator[tuple[int, dict[str, Any]]]


def read_list(path: Path) -> list[Input]:
    """Any field but `source`, `id` and `collection` is a label. Paths count from the list's folder."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        rows = _json_rows(text) if text.lstrip().startswith(("{", "[")) else _csv_rows(text)
        inputs: list[Input] = []
        first_lines: dict[str, int] = {}
        for line, row in rows:
            try:
                inputs.append(_input(row, path.parent))
            except UsageError as error:
                raise UsageError(f"line {line}: {error}") from None
            reference_id = inputs[-1].id or ""
            if (first := first_lines.setdefault(reference_id, line)) != line:
                raise UsageError(f"line {line}: line {first} has the id {reference_id!r} too")
        if not inputs:
            raise UsageError("it lists no source")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: it is not UTF-8; in a spreadsheet, save it as 'CSV UTF-8'") from error
    except (OSError, csv.Error, UsageError) as error:
        raise UsageError(f"{path}: {error.strerror if isinstance(error, OSError) else error}") from error
    return inputs


def _csv_rows(text: str) -> _Rows:
    # The header says what the delimiter is. A title may stand above it.
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader)
        if header := next((row for row in rows if "source" in map(str.lower, row)), None):
            break
    else:
        raise UsageError("no header has a column named 'source'")
    if repeated := [name for name in header if name and list(map(_key, header)).count(_key(name)) > 1]:
        raise UsageError(f"line {reader.line_num}: two columns are named {repeated[0]!r}")
    for row in rows:
        if stray := [cell for n, cell in enumerate(row) if cell and not any(header[n : n + 1])]:
            raise UsageError(f"line {reader.line_num}: {stray[0]!r} is in a column that has no name")
        if any(row) and row != header:
            yield reader.line_num, dict(zip(header, row, strict=False))


def _json_rows(text: str) -> _Rows:
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if content.strip():
            try:
                row = json.loads(content, parse_int=str, parse_float=str)
            except json.JSONDecodeError as error:
                raise UsageError(f"line {line}: {error.msg}; each line must be one JSON object") from error
            if not isinstance(row, dict):
                raise UsageError(f"line {line}: each line must be one JSON object")
            labels = row.pop("labels", None) or {}
            if not isinstance(labels, dict):
                raise UsageError(f"line {line}: 'labels' must be an object")
            yield line, {**row, "": labels}


def _key(name: str) -> str:
    return name.lower() if name.lower() in _FIELDS else name


def _input(row: dict[str, Any], folder: Path) -> Input:
    nested = row.pop("", None) or {}
    fields = {_key(key): value for key, value in row.items() if value not in ("", None)}
    source, reference_id, collection = (fields.pop(name, None) for name in _FIELDS)
    if not isinstance(source, str) or "\0" in source:
        raise UsageError("it has no source" if source is None else f"its source is no path or URL: {source!r}")
    source = source if names.is_url(source) else str(folder.absolute() / Path(source).expanduser())
    labels = {key: json.dumps(value) if isinstance(value, bool) else value for key, value in (fields | nested).items()}
    return Input(
        source,
        names.checked("an id", reference_id or names.default_id(source)),
        collection and names.checked("a collection", collection),
        names.checked_labels({key: value for key, value in labels.items() if value is not None}),
    )
