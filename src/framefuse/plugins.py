"""Finds the implementations of a stage by their entry points."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

from framefuse.errors import UsageError


@cache
def _installed() -> metadata.EntryPoints:
    return metadata.entry_points()


def names(kind: str) -> list[str]:
    return sorted(_installed().select(group=f"framefuse.{kind}").names)


def load(kind: str, name: str) -> Any:
    """Imports only the one that is asked for, so nobody pays for a plugin that they do not use."""
    for entry in _installed().select(group=f"framefuse.{kind}", name=name):
        return entry.load()
    raise UsageError(f"no {kind} named {name!r} is installed; there is: {', '.join(names(kind))}")


def create(kind: str, name: str, settings: Mapping[str, Any]) -> Any:
    try:
        return load(kind, name)(**settings)
    except TypeError as error:
        raise UsageError(f"the {kind} {name!r} does not take these settings: {error}") from error
