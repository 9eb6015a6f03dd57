"""Finds edited copies of known videos, and says where they are and what was done to them."""

from importlib import import_module
from typing import TYPE_CHECKING

from framefuse.errors import (
    CatalogError,
    ConflictError,
    DamagedError,
    FramefuseError,
    InputError,
    LimitError,
    NoCatalogError,
    NotVideoError,
    UnknownReferenceError,
    UsageError,
)
from framefuse.limits import Limits
from framefuse.results import Added, Change, Copy, Reference, Region, Verdict

if TYPE_CHECKING:
    from framefuse.library import Catalog, Detection
else:

    def __getattr__(name: str) -> object:
        """The engine is slow to import, and a process that only starts workers does without it."""
        if name in ("Catalog", "Detection"):
            return getattr(import_module("framefuse.library"), name)
        raise AttributeError(f"module 'framefuse' has no attribute {name!r}")


__all__ = [
    "Added",
    "Catalog",
    "CatalogError",
    "Change",
    "ConflictError",
    "Copy",
    "DamagedError",
    "Detection",
    "FramefuseError",
    "InputError",
    "LimitError",
    "Limits",
    "NoCatalogError",
    "NotVideoError",
    "Reference",
    "Region",
    "UnknownReferenceError",
    "UsageError",
    "Verdict",
]
