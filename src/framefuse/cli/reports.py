"""The results of `detect`, in each format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

from framefuse import wording
from framefuse.batch.events import Finished
from framefuse.cli import output
from framefuse.errors import DamagedError
from framefuse.results import Copy, Outcome, Region, Verdict


class Report(ABC):
    @abstractmethod
    def copy(self, query: str, copy: Copy) -> None: ...

    def finish_query(self, finished: Finished[Outcome]) -> None:
        """A format that has no place for a verdict must still not pass a blank video as clean."""
        if finished.result and finished.result.verdict is Verdict.TOO_LITTLE_PICTURE:
            output.tell(f"{finished.input.name}: {finished.result.verdict}")

    def close(self) -> None:  # noqa: B027 - optional
        """Most formats have no ending."""


class JsonLines(Report):
    def copy(self, query: str, copy: Copy) -> None:
        output.write_json_line({"query": query, **asdict(copy)})


class Json(Report):
    def __init__(self) -> None:
        self._array = output.JsonArray()
        self._copies: list[Copy] = []

    def copy(self, query: str, copy: Copy) -> None:
        self._copies.append(copy)

    def finish_query(self, finished: Finished[Outcome]) -> None:
        copies, self._copies = sorted(self._copies, key=lambda copy: copy.query_start), []
        verdict = Verdict.MATCH if any(not copy.waived for copy in copies) else None
        entry: dict[str, Any] = {"query": finished.input.name, "verdict": verdict, "copies": list(map(asdict, copies))}
        if finished.result:
            entry |= asdict(finished.result)
        if finished.error:
            entry["error"] = str(finished.error)
        if isinstance(finished.error, DamagedError):
            entry["unread_seconds"] = finished.error.unread_seconds
        self._array.add(entry)

    def close(self) -> None:
        self._array.close()


class Csv(Report):
    def __init__(self) -> None:
        header = ["query"]
        for each in fields(Copy):
            header += [f"{each.name}_{side.name}" for side in fields(Region)] if each.type is Region else [each.name]
        output.write_csv_row(header)

    def copy(self, query: str, copy: Copy) -> None:
        cells: list[object] = [query]
        for value in asdict(copy).values():
            cells += value.values() if isinstance(value, dict) else [value]
        output.write_csv_row(cells)


class Table(Report):
    def __init__(self) -> None:
        self._rows: list[tuple[float, list[str]]] = []

    def copy(self, query: str, copy: Copy) -> None:
        spans = wording.span(copy.query_start, copy.query_end), wording.span(copy.reference_start, copy.reference_end)
        edits = (wording.edits(copy) or "-") + (f" ({copy.waived})" if copy.waived else "")
        self._rows.append((copy.query_start, [spans[0], copy.reference, spans[1], f"{copy.score:.2f}", edits]))

    def finish_query(self, finished: Finished[Outcome]) -> None:
        rows, self._rows = [row for _, row in sorted(self._rows)], []
        outcome = finished.result.verdict if finished.result else ("match, but not read in full" if rows else "failed")
        action = f" ({finished.result.action})" if finished.result and finished.result.coverage else ""
        output.write(f"{wording.safe(finished.input.name)}: {outcome}{action}")
        if rows:
            output.write_columns([["IN QUERY", "REFERENCE", "IN REFERENCE", "SCORE", "EDITS"], *rows], indent="  ")


REPORTS: dict[str, Callable[[], Report]] = {"table": Table, "jsonl": JsonLines, "json": Json, "csv": Csv}
