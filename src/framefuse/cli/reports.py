"""The results of `detect`, in each format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

from framefuse.batch.events import Finished
from framefuse.cli import output
from framefuse.errors import DamagedError
from framefuse.results import Copy, Outcome, Region, Verdict

_WHOLE_SHARE = 0.85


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
        verdict = Verdict.MATCH if copies else finished.result and finished.result.verdict
        entry: dict[str, Any] = {"query": finished.input.name, "verdict": verdict, "copies": list(map(asdict, copies))}
        if finished.result:
            entry |= {"seconds": finished.result.seconds, "generation": finished.result.generation}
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
        in_query = f"{output.clock(copy.query_start)}-{output.clock(copy.query_end)}"
        in_reference = f"{output.clock(copy.reference_start)}-{output.clock(copy.reference_end)}"
        self._rows.append(
            (copy.query_start, [in_query, copy.reference, in_reference, f"{copy.score:.2f}", edits(copy)])
        )

    def finish_query(self, finished: Finished[Outcome]) -> None:
        rows, self._rows = [row for _, row in sorted(self._rows)], []
        outcome = finished.result.verdict if finished.result else ("match, but not read in full" if rows else "failed")
        output.write(f"{output.safe(finished.input.name)}: {outcome}")
        if rows:
            output.write_columns([["IN QUERY", "REFERENCE", "IN REFERENCE", "SCORE", "EDITS"], *rows], indent="  ")


def edits(copy: Copy) -> str:
    shown, placed = copy.reference_region, copy.query_region
    noted = {
        f"speed {copy.speed:g}x": abs(copy.speed - 1) > 0.025,
        "mirrored": copy.mirrored,
        f"rotated {copy.rotation:g} degrees": abs(copy.rotation) > 2,
        f"shows {shown.area:.0%} of the original": shown.area < _WHOLE_SHARE,
        f"fills {placed.area:.0%} of the picture": placed.area < _WHOLE_SHARE,
        "moves": copy.moves,
    }
    return ", ".join(edit for edit, applies in noted.items() if applies) or "-"


REPORTS: dict[str, Callable[[], Report]] = {"table": Table, "jsonl": JsonLines, "json": Json, "csv": Csv}
