"""Runs a command's batch, with a progress bar and a message for each input that fails."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from framefuse.batch import cluster, pool
from framefuse.batch.events import Finished, Found, Job, Progressed
from framefuse.cli.output import tell
from framefuse.errors import AuthenticationError, InputError, NoCatalogError, UsageError
from framefuse.wording import clock

_BAR = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]{postfix}"


class Tally:
    """Tells of each input that failed or was skipped."""

    def __init__(self, count: int) -> None:
        self._unskipped, self.failures = count, 0

    def note(self, finished: Finished[Any]) -> None:
        if finished.is_skipped:
            tell(f"skipped {finished.input.name}: it is no video")
            self._unskipped -= 1
            if not self._unskipped:
                raise InputError("none of the files is a video")
        elif isinstance(finished.error, UsageError | NoCatalogError | AuthenticationError):
            raise finished.error  # It would be the same for every input.
        elif finished.error:
            self.failures += 1
            tell(f"error: {finished.input.name}: {finished.error}")


class Batch[Result](Tally):
    def __init__(self, title: str, jobs: Sequence[Job[Result]], workers: int, scheduler: str | None = None) -> None:
        super().__init__(len(jobs))
        self._title, self._jobs, self._workers, self._scheduler = title, jobs, workers, scheduler

    def __iter__(self) -> Iterator[Found | Finished[Result]]:
        """Leaves out the files that were skipped."""
        from tqdm import tqdm

        jobs = self._jobs
        events = cluster.run(jobs, self._scheduler) if self._scheduler else pool.run(jobs, self._workers)
        shares: dict[int, float] = {}
        count = 0
        with (
            closing(events),
            tqdm(desc=self._title, total=len(jobs), bar_format=_BAR, disable=None, leave=False) as bar,
        ):
            for event in events:
                if isinstance(event, Progressed):
                    read = f", {clock(event.seconds)} read" if event.share is None else ""
                    bar.set_postfix_str(f"{count} of {len(jobs)}{read}", refresh=False)
                    before, shares[event.index] = shares.get(event.index, 0), event.share or 0
                    bar.update(min(shares[event.index] - before, len(jobs) - bar.n))
                    continue
                if isinstance(event, Finished):
                    count += 1
                    self.note(event)
                    if event.is_skipped:
                        continue
                yield event
