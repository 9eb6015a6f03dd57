"""Ends a worker process whose decoder has hung.

A decoder that spins in C cannot be interrupted, so the kernel does it: SIGALRM, with no handler. This
is off in any process that has not called `enable`, since only a worker may be ended.
"""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_COMPILING_SECONDS = 600.0

_lock = threading.Lock()
_deadlines: dict[int, float] = {}  # By thread.
_watch = threading.local()


@cache
def enable() -> None:
    from numba.core import event
    from numba.core.compiler_lock import global_compiler_lock

    class WhileCompiling(event.Listener):
        def on_start(self, _event: event.Event) -> None:
            beat(_COMPILING_SECONDS)

        def on_end(self, _event: event.Event) -> None:
            beat(_COMPILING_SECONDS if global_compiler_lock.is_locked() else 0)  # type: ignore[no-untyped-call]

    event.register("numba:compiler_lock", WhileCompiling())  # type: ignore[no-untyped-call]


@contextmanager
def watching(seconds: float) -> Iterator[None]:
    """Inside, this thread must `beat` every `seconds`."""
    if not enable.cache_info().currsize:
        yield
        return
    _watch.seconds = seconds
    beat()
    try:
        yield
    finally:
        _watch.seconds = None
        _set_deadline(None)


@contextmanager
def resting() -> Iterator[None]:
    """For a wait that has a timeout of its own, or that is not this process's fault."""
    if not getattr(_watch, "seconds", None):
        yield
        return
    _set_deadline(None)
    try:
        yield
    finally:
        beat()


def beat(at_least: float = 0.0) -> None:
    if seconds := getattr(_watch, "seconds", None):
        _set_deadline(time.monotonic() + max(seconds, at_least))


def _set_deadline(deadline: float | None) -> None:
    with _lock:
        if deadline is None:
            _deadlines.pop(threading.get_ident(), None)
        else:
            _deadlines[threading.get_ident()] = deadline
        delay = max(min(_deadlines.values()) - time.monotonic(), 1e-3) if _deadlines else 0
        signal.setitimer(signal.ITIMER_REAL, delay)
