"""Array types, and the one way in which kernels are compiled."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]
"""What a stage stores in a catalog."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles on first use and caches the result on disk.

    Python's check for division by zero would keep loops from being vectorised.
    """
    import numba  # Slow to import, and only a process that loads a stage needs it.

    compiler = numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
    return cast(Function, compiler(function))
