"""Cuts a file into parts that can be read apart.

Each part reads the packets from the file's start, which is cheap beside decoding. So all have the same clock, in any
container, and agree on the key frames at which one hands over to the next.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from math import inf

from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.spans import Pair
from framefuse.video import watchdog
from framefuse.video.container import open_container
from framefuse.video.damage import Damage
from framefuse.video.packets import Packets, Slot

OVERLAP = 20.0
"""Seconds that two parts both decode. Each answers for its half, and knows what lies to either side of that."""

_PROBED_PACKETS = 16


def divisible_seconds(source: Source, limits: Limits) -> float:
    """The length that a video states. 0 for anything else, and if its frames can be timed only by counting them."""
    with suppress(InputError), watchdog.watching(limits.max_stall + 1), open_container(source, limits) as opened:
        packets = Packets(opened, limits, Damage())
        if list(islice(packets, _PROBED_PACKETS)) and packets.in_display_order:
            return packets.stated_seconds or 0.0
    return 0.0


class Cut:
    """From the first key frame at `start` or later, to the overlap after the first at `stop` or later."""

    def __init__(self, start: float, stop: float) -> None:
        self._start, self._stop = start, stop
        self._taken_over, self._handed_over = inf if start else -inf, inf

    @property
    def is_first(self) -> bool:
        return not self._start

    @property
    def own(self) -> Pair:
        """The span that this part answers for. It is known once the part has been read."""
        return self._taken_over + OVERLAP / 2, self._handed_over + OVERLAP / 2

    def of(self, slots: Iterable[Slot]) -> Iterator[Slot]:
        for slot in slots:
            if slot.is_key and slot.is_shown:
                if self._taken_over == inf and slot.time >= self._start:
                    self._taken_over = slot.time
                if self._handed_over == inf and slot.time >= self._stop:
                    self._handed_over = slot.time
            if slot.time > self._handed_over + OVERLAP:
                return
            if self._taken_over < inf:
                yield slot
