"""Runs jobs in a pool of processes on this machine."""

import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import DupFd
from typing import TYPE_CHECKING, Any

from framefuse import names
from framefuse.batch import worker
from framefuse.batch.events import Event, Finished, Found, Job, Progressed
from framefuse.errors import FramefuseError, InputError, LimitError
from framefuse.results import Copy

if TYPE_CHECKING:  # It is slow to import, and most commands start no worker.
    from pebble import ProcessPool

_GRACE = 120.0  # Seconds past `max_time`, at which a worker stops by itself. It may have had to compile.
_QUEUED = 4  # For each worker.


def run[Result](jobs: Sequence[Job[Result]], workers: int) -> Generator[Event[Result]]:
    """A worker that hangs or crashes costs its one input. Closing the iterator ends all workers at once."""
    workers = max(1, min(workers, len(jobs)))
    with _pool(workers) as (pool, messages, reports):
        waiting = iter(enumerate(jobs))
        futures: dict[int, Future[Result]] = {}
        copies: dict[int, list[Copy]] = defaultdict(list)
        done: set[int] = set()

        def schedule_next() -> None:
            for index, job in waiting:
                futures[index] = _schedule(pool, index, job)
                # By way of the pipe, so that it comes after all that the worker sent.
                futures[index].add_done_callback(partial(_report_done, reports, index))
                return

        for _ in range(_QUEUED * workers):
            schedule_next()
        for index, job in enumerate(jobs):
            while True:
                yield from (Found(job.input, copy) for copy in copies.pop(index, ()))
                if index in done:
                    break
                match messages.get():
                    case Progressed() as progressed:
                        yield progressed
                    case str() as warning:
                        logging.getLogger("framefuse").warning("%s", warning)
                    case (int() as sender, Copy() as copy):
                        copies[sender].append(copy)
                    case int() as sender:
                        done.add(sender)
                        yield Progressed(sender, 1, 0)
                        schedule_next()
            done.remove(index)
            yield _finished(job, futures.pop(index))


@contextmanager
def _pool(workers: int) -> Iterator[tuple[ProcessPool, queue.SimpleQueue[object], Connection]]:
    import pebble

    pebble.CONSTS.sleep_unit = 0.02  # Its threads poll, and stopping waits for each.
    context = multiprocessing.get_context("spawn")
    # Messages are below the size up to which a pipe's writes are atomic. So the workers share it with
    # no lock, which a killed one could leave held.
    receiver, reports = context.Pipe(duplex=False)
    messages: queue.SimpleQueue[object] = queue.SimpleQueue()

    def receive() -> None:  # In a thread, so that a slow consumer never stalls a worker.
        with receiver, suppress(EOFError, OSError):
            while True:
                messages.put(receiver.recv())

    threading.Thread(target=receive, daemon=True).start()
    pool = pebble.ProcessPool(workers, initializer=worker.start, initargs=(reports,), context=context)
    try:
        yield pool, messages, reports
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()
        reports.close()


def _schedule[Result](pool: ProcessPool, index: int, job: Job[Result]) -> Future[Result]:
    try:
        arguments = (index, job, _descriptor_of(job.input.source))
    except OSError as error:
        failed: Future[Result] = Future()
        failed.set_exception(InputError(error.strerror))
        return failed
    return pool.schedule(worker.work, arguments, timeout=job.limits.max_time + _GRACE)


def _descriptor_of(source: str) -> Any:
    if source == names.STANDARD_INPUT:
        return DupFd(0)
    if not names.is_stream(source):
        return None
    with open(source, "rb", 0) as file:
        return DupFd(file.fileno())


def _report_done(reports: Connection, index: int, _: object) -> None:
    with suppress(OSError):  # The caller has stopped listening.
        reports.send(index)


def _finished[Result](job: Job[Result], future: Future[Result]) -> Finished[Result]:
    from pebble import ProcessExpired

    try:
        return Finished(job.input, future.result())
    except FramefuseError as error:
        return Finished(job.input, None, error)
    except TimeoutError:
        return Finished(job.input, None, job.limits.too_slow())
    except ProcessExpired as death:
        if death.exitcode == -signal.SIGALRM:
            stall = f"reading it made no progress for {job.limits.max_stall:g} s (max_stall)"
            return Finished(job.input, None, LimitError(stall))
        cause = signal.strsignal(-death.exitcode) if death.exitcode < 0 else f"exit status {death.exitcode}"
        return Finished(job.input, None, InputError(f"the worker that read it died ({cause})"))


def default_workers() -> int:
    """The cores that this process may use, within its container's quota."""
    cores = os.process_cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, -(-quota // period))
    return cores
