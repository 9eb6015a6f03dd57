"""The inside of a worker process."""

import gc
import logging
import multiprocessing
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any

from framefuse.batch.events import Job, Listener, Progressed
from framefuse.errors import FramefuseError, InputError, LimitError
from framefuse.names import Source
from framefuse.results import Copy
from framefuse.video import watchdog

_PROGRESS_SECONDS = 0.2
_LOADING_SECONDS = 1.5
_LONGEST_WARNING = 900  # Characters, so that it goes through the pipe in one piece.

_send: Callable[[object], None]


def start(reports: Connection) -> None:
    global _send
    _send = reports.send
    logging.getLogger("framefuse").addHandler(_ToParent())
    use_one_thread()
    end_with_parent()
    gc.disable()  # While the libraries load, whose objects it would go through again and again.
    (timer := threading.Timer(_LOADING_SECONDS, gc.enable)).daemon = True
    timer.start()


class _ToParent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send(record.getMessage()[:_LONGEST_WARNING])


def use_one_thread() -> None:
    """Call before NumPy is imported. The idle threads of its libraries would spin on the workers' cores."""
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


def end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def work[Result](index: int, job: Job[Result], descriptor: Any) -> Result:
    """`descriptor` is the caller's, for a source that only it could open."""
    reported = 0.0

    def progress(seconds: float, total: float | None) -> None:
        nonlocal reported
        if time.monotonic() > reported + _PROGRESS_SECONDS:
            reported = time.monotonic()
            _send(Progressed(index, min(seconds / total, 1) if total else None, seconds))

    def found(copy: Copy) -> None:
        _send((index, copy))

    with ExitStack() as stack:
        source = stack.enter_context(open(descriptor.detach(), "rb", 0)) if descriptor else job.input.source
        return guarded(job, source, Listener(progress, found))


def guarded[Result](job: Job[Result], source: Source, listener: Listener) -> Result:
    """Whatever goes wrong, it is an error of this one input."""
    if not callable(getattr(job, "place", "")):  # A server decodes for itself.
        watchdog.enable()
    try:
        return job.run(source, listener)
    except FramefuseError:
        raise
    except MemoryError:
        raise LimitError("reading it ran out of memory") from None
    except Exception as error:
        traceback.print_exc()
        raise InputError(f"framefuse failed on it ({type(error).__name__}: {error})") from None
