"""Finds edited copies of known videos, and says where they are and what was done to them."""

from importlib import import_module
from typing import TYPE_CHECKING

from framefuse.detection import Detection
from framefuse.errors import (
    AccessError,
    AuthenticationError,
    BusyError,
    CatalogError,
    ConflictError,
    DamagedError,
    DeadlineError,
    FramefuseError,
    InputError,
    LimitError,
    NoCatalogError,
    NotVideoError,
    SourceNotAllowedError,
    UnavailableError,
    UnknownJobError,
    UnknownReferenceError,
    UsageError,
)
from framefuse.limits import Limits
from framefuse.results import (
    Action,
    Added,
    Change,
    Copy,
    Coverage,
    Duplicates,
    Entry,
    Gap,
    Group,
    Kind,
    Link,
    LiveCopy,
    Outcome,
    Phase,
    Reference,
    Region,
    Rule,
    Verdict,
    VideoRead,
    Waiver,
    Watched,
)

if TYPE_CHECKING:
    from framefuse.library import Catalog
else:

    def __getattr__(name: str) -> object:
        """The engine is slow to import, and a process that only starts workers does without it."""
        if name == "Catalog":
            return getattr(import_module("framefuse.library"), name)
        raise AttributeError(f"module 'framefuse' has no attribute {name!r}")


__all__ = [
    "AccessError",
    "Action",
    "Added",
    "AuthenticationError",
    "BusyError",
    "Catalog",
    "CatalogError",
    "Change",
    "ConflictError",
    "Copy",
    "Coverage",
    "DamagedError",
    "DeadlineError",
    "Detection",
    "Duplicates",
    "Entry",
    "FramefuseError",
    "Gap",
    "Group",
    "InputError",
    "Kind",
    "LimitError",
    "Limits",
    "Link",
    "LiveCopy",
    "NoCatalogError",
    "NotVideoError",
    "Outcome",
    "Phase",
    "Reference",
    "Region",
    "Rule",
    "SourceNotAllowedError",
    "UnavailableError",
    "UnknownJobError",
    "UnknownReferenceError",
    "UsageError",
    "Verdict",
    "VideoRead",
    "Waiver",
    "Watched",
]
