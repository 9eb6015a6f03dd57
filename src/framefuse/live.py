"""Watches a live stream: keeps it connected, and follows each copy from its start to its end."""

import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from framefuse.errors import CatalogError, InputError, UnavailableError
from framefuse.results import Copy, Gap, LiveCopy, LiveEvent, Phase, Ruling, Watched

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0
_REPORT_SECONDS = 5.0


def watch(connect: Callable[[], Generator[Ruling, None, object]]) -> Generator[LiveEvent]:
    """Times are seconds since the first frame, and run on through a gap. Only the first connection must succeed."""
    copies, pause = _Copies(), _FIRST_PAUSE
    origin: float | None = None  # By the monotonic clock.
    reached, reported, cause = 0.0, -_REPORT_SECONDS, ""
    while True:
        offset = None
        try:
            with closing(connect()) as rulings:
                for ruling in rulings:
                    started = time.monotonic() - ruling.seconds
                    if origin is None:
                        origin, offset, least_delay = started, 0.0, started
                    elif offset is None:
                        offset, least_delay, pause = max(reached, started - origin), started, _FIRST_PAUSE
                        yield Gap(round(reached, 3), round(offset, 3), cause, is_over=True)
                    reached, least_delay = offset + ruling.seconds, min(least_delay, started)
                    for start, end in ruling.damaged:
                        yield Gap(round(offset + start, 3), round(offset + end, 3), "frames were lost", is_over=True)
                    yield from copies.follow(ruling, offset)
                    if reached >= reported + _REPORT_SECONDS:
                        reported = reached
                        yield Watched(round(reached, 3), round(started - least_delay, 3), ruling.generation)
            return
        except (InputError, UnavailableError, CatalogError) as error:
            if origin is None:
                raise
            cause = str(error)
        yield from copies.end_all()
        yield Gap(round(reached, 3), round(max(reached, time.monotonic() - origin), 3), cause, is_over=False)
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


class _Copies:
    """Gives each copy an id that stays while the verifier revises it."""

    def __init__(self) -> None:
        self._open: dict[str, Copy] = {}

    def follow(self, ruling: Ruling, offset: float) -> Iterator[LiveCopy]:
        unclaimed, self._open = self._open, {}
        for number, copy in enumerate([*ruling.complete, *ruling.ongoing]):
            is_complete = number < len(ruling.complete)
            copy = replace(
                copy, query_start=round(copy.query_start + offset, 3), query_end=round(copy.query_end + offset, 3)
            )
            copy_id = _likeliest(copy, list(unclaimed.items()))
            if copy_id is None:
                copy_id = uuid.uuid4().hex
                yield LiveCopy(copy_id, Phase.STARTED, copy)
            elif unclaimed.pop(copy_id) != copy and not is_complete:
                yield LiveCopy(copy_id, Phase.UPDATED, copy)
            if is_complete:
                yield LiveCopy(copy_id, Phase.ENDED, copy)
            else:
                self._open[copy_id] = copy
        yield from (LiveCopy(copy_id, Phase.ENDED, copy, is_withdrawn=True) for copy_id, copy in unclaimed.items())

    def end_all(self) -> Iterator[LiveCopy]:
        ended, self._open = self._open, {}
        return (LiveCopy(copy_id, Phase.ENDED, copy) for copy_id, copy in ended.items())


def _likeliest(copy: Copy, known: Sequence[tuple[str, Copy]]) -> str | None:
    """The same reference may be on screen twice, so the place decides among those that overlap in time."""
    overlapping = [
        (copy.query_region.overlap(other.query_region), -other.query_start, copy_id)
        for copy_id, other in known
        if other.reference == copy.reference
        and max(copy.query_start, other.query_start) < min(copy.query_end, other.query_end)
    ]
    return max(overlapping)[2] if overlapping else None
