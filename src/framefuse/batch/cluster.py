"""Runs jobs on a Dask cluster, whose workers must reach the sources and the catalog under the same names."""

import itertools
from collections.abc import Generator, Sequence
from typing import Any

from framefuse import names
from framefuse.batch import worker
from framefuse.batch.events import Event, Finished, Job, Listener, Progressed
from framefuse.errors import FramefuseError, InputError, UsageError

_IN_FLIGHT = 2000


def run[Result](jobs: Sequence[Job[Result]], scheduler: str) -> Generator[Event[Result]]:
    """Dask runs the job of a lost worker again, which is safe: adding a video twice changes nothing."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise UsageError("a scheduler needs the extra: pip install 'framefuse[dask]'") from error
    if any(names.is_stream(job.input.source) for job in jobs):
        raise UsageError("a cluster cannot read this process's standard input")
    try:
        client: Any = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FramefuseError(f"the scheduler at {scheduler} cannot be reached: {error}") from error
    with client:
        waiting = iter(enumerate(jobs))
        running: Any = as_completed(loop=client.loop)
        indexes: dict[str, int] = {}
        finished: dict[int, Finished[Result]] = {}

        def submit(count: int) -> None:
            for index, job in itertools.islice(waiting, count):
                future = client.submit(_work, _Opaque(job), pure=False)
                indexes[future.key] = index
                running.add(future)

        submit(_IN_FLIGHT)
        for index in range(len(jobs)):
            while index not in finished:
                future = next(running)
                done = indexes.pop(future.key)
                try:
                    finished[done] = future.result()
                except KilledWorker:
                    finished[done] = Finished(jobs[done].input, None, InputError("every worker that read it died"))
                except Exception as error:  # Dask raises what it likes: the worker's own error, or its cancellation.
                    raise FramefuseError(f"the cluster failed: {type(error).__name__}: {error}") from error
                yield Progressed(done, 1, 0)
                submit(1)
            yield finished.pop(index)


class _Opaque:
    """Dask would take a dataclass apart, in search of futures."""

    def __init__(self, job: Job[Any]) -> None:
        self.job = job


def _work(opaque: _Opaque) -> Finished[Any]:
    job = opaque.job
    try:
        return Finished(job.input, worker.guarded(job, job.input.source, Listener()))
    except FramefuseError as error:
        return Finished(job.input, None, error)
