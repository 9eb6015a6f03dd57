"""The truth file and the detections file."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from framefuse.errors import UsageError
from framefuse.evaluation.scoring import Query, Span


def write_truth(path: Path, truth: Sequence[Query]) -> None:
    rows = [
        {
            "query": query.name,
            "edit": query.edit,
            "seconds": query.seconds,
            "copies": [dict(zip(Span._fields[:5], copy[:5], strict=True)) for copy in query.copies],
        }
        for query in truth
    ]
    path.write_text(json.dumps(rows, indent=1), "utf-8")


def read_truth(path: Path) -> list[Query]:
    with _faults(str(path)):
        rows, truth = json.loads(path.read_text("utf-8-sig")), {}
        if not isinstance(rows, list) or not rows:
            raise ValueError("it must be a JSON list with an entry for each query")
    for number, row in enumerate(rows, 1):
        with _faults(f"{path}: entry {number}"):
            copies = [_span(each) for each in row["copies"]]
            query = Query(str(row["query"]), str(row.get("edit", "any")), float(row["seconds"]), copies)
            if (
                query.name in truth
                or not query.seconds > 0
                or not all(each.meets(each, side) for each in copies for side in (0, 1))
            ):
                raise ValueError("a query must come once, and it and its copies must last longer than 0 s")
            truth[query.name] = query
    return list(truth.values())


def read_detections(path: Path, truth: Sequence[Query]) -> dict[str, list[Span]]:
    """JSON Lines, as `framefuse detect --format jsonl` prints them."""
    with _faults(str(path)):
        lines = path.read_text("utf-8-sig").split("\n")
    results: dict[str, list[Span]] = defaultdict(list)
    queries, references = {query.name for query in truth}, references_of(truth)
    for number, line in enumerate(lines, 1):
        if line.strip():
            with _faults(f"{path}: line {number}"):
                row = json.loads(line)
                if (query := known_as(str(row["query"]), queries)) not in queries:
                    raise ValueError(f"the truth has no query {row['query']!r}")
                span = _span(row)
                results[query].append(span._replace(reference=known_as(span.reference, references)))
    return results


def references_of(truth: Sequence[Query]) -> set[str]:
    return {copy.reference for query in truth for copy in query.copies}


def known_as(name: str, known: Collection[str]) -> str:
    """The truth may leave out a file's folders and its suffix."""
    parts = PurePosixPath(name).parts
    endings = (PurePosixPath(*parts[first:]) for first in range(len(parts)))
    spellings = (str(each) for ending in endings for each in (ending, ending.parent / ending.stem))
    return name if name in known else next((each for each in spellings if each in known), name)


def _span(row: dict[str, Any]) -> Span:
    numbers = [float(row[name]) for name in Span._fields[1:5]] + [float(row.get("score", 0))]
    if not all(map(math.isfinite, numbers)) or numbers[0] > numbers[1] or numbers[2] > numbers[3]:
        raise ValueError("times and scores must be finite, and no span may end before it starts")
    return Span(str(row["reference"]), *numbers)


@contextmanager
def _faults(where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UsageError(f"{where}: it lacks {error}") from error
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"{where}: {error.strerror if isinstance(error, OSError) else error}") from error
