"""Keeps count of what could not be read."""

from framefuse.errors import DamagedError

_MOST_SPANS = 200
_CLOSE = 0.1  # Seconds between two spans that count as one.


class Damage:
    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []
        self._stop: tuple[float, float | None, str] | None = None

    def note(self, start: float, end: float) -> None:
        """The frames in this span are missing or spoilt."""
        merged: list[tuple[float, float]] = []
        for first, last in sorted([*self._spans, (start, end)]):
            if merged and (first <= merged[-1][1] + _CLOSE or len(merged) == _MOST_SPANS):
                merged[-1] = (merged[-1][0], max(merged[-1][1], last))
            else:
                merged.append((first, last))
        self._spans = merged

    def stop(self, time: float, stated_seconds: float | None, cause: str) -> None:
        """Nothing after `time` could be read."""
        if self._stop is None:
            rest = stated_seconds - time if stated_seconds and stated_seconds > time else None
            self._stop = (time, rest, cause)

    def absorb(self, other: Damage, within: tuple[float, float]) -> None:
        for start, end in other._spans:
            if (start := max(start, within[0])) < (end := min(end, within[1])):
                self.note(start, end)
        self._stop = self._stop or other._stop

    def take_spans(self) -> list[tuple[float, float]]:
        spans, self._spans = self._spans, []
        return spans

    def forgive_last_frame(self, end: float, frame_seconds: float) -> None:
        """A recording of a broadcast stops where it likes. With reordering, its last frame is not the last shown."""
        if len(self._spans) == 1:
            start, stop = self._spans[0]
            if stop - start < 1.5 * frame_seconds and start > end - 5 * frame_seconds:
                self._spans = []

    def error(self) -> DamagedError | None:
        unread: float | None = sum(end - start for start, end in self._spans)
        parts = []
        if self._spans:
            parts.append(f"{unread:.2f} s could not be decoded, starting at {self._spans[0][0]:.2f} s")
        if self._stop:
            time, rest, cause = self._stop
            amount = "whatever follows" if rest is None else f"the {rest:.2f} s after"
            parts.append(f"{amount} {time:.2f} s could not be read ({cause})")
            unread = None if rest is None else (unread or 0) + rest
        return DamagedError("it is damaged: " + ", and ".join(parts), unread) if parts else None
