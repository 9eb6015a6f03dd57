"""Array types, and how kernels are compiled."""

import gc
import logging
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]
"""What a stage stores in a catalog."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles on first use and caches the result on disk."""
    _attend_compiling()
    return _compiled(function, cache=True, nogil=True)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Only a kernel can call it, and it can make no array. So it compiles sooner, and counts no references."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False)


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    import numba  # Slow to import, and only a process that loads a stage needs it.

    # Python's check for division by zero would keep loops from being vectorised.
    common: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**common, **options)(function))


@cache
def _attend_compiling() -> None:
    """Says that it happens, and holds off the collection of garbage, which would take an eighth of its time."""
    from numba.core import event

    class Attendant(event.Listener):
        has_spoken, paused_for = False, None

        def on_start(self, started: event.Event) -> None:
            if not (dispatcher := started.data["dispatcher"]).py_func.__module__.startswith("framefuse."):
                return
            if not self.has_spoken:
                self.has_spoken = True
                logging.getLogger("framefuse").warning(
                    "compiling for this machine, which is done once and can take 30 s"
                )
            if gc.isenabled():
                self.paused_for = dispatcher
                gc.disable()

        def on_end(self, ended: event.Event) -> None:
            if ended.data["dispatcher"] is self.paused_for:
                self.paused_for = None
                gc.enable()

    event.register("numba:compile", Attendant())  # type: ignore[no-untyped-call]
