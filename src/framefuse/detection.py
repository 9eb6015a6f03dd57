"""A query's answer, as it comes."""

from collections import deque
from collections.abc import Generator, Iterator

from framefuse.errors import UsageError
from framefuse.results import Copy, Outcome, Ruling, Verdict


class Detection(Iterator[Copy]):
    """Yields a query's copies while the video is being read.

    If part of the video cannot be read, the copies in the rest come first, and then a `DamagedError`.
    """

    def __init__(self, rulings: Generator[Ruling, None, Outcome]) -> None:
        self._rulings = rulings
        self._ready: deque[Copy] = deque()
        self._outcome: Outcome | None = None

    def __next__(self) -> Copy:
        try:
            while not self._ready:
                self._ready += next(self._rulings).complete
            return self._ready.popleft()
        except StopIteration as end:
            self._outcome = self._outcome or end.value
            raise

    @property
    def outcome(self) -> Outcome:
        """Known once the iteration has ended without an error."""
        if self._outcome is None:
            raise UsageError("there is no verdict before the whole query has been read without an error")
        return self._outcome

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict

    def close(self) -> None:
        """Stops reading."""
        self._rulings.close()
