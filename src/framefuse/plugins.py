"""Finds the implementations of a stage by their entry points."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

from framefuse.errors import UsageError


@cache
def _installed() -> list[metadata.EntryPoint]:
    """In one pass: each call of `entry_points` reads every distribution again."""
    entries = (entry for each in metadata.distributions() for entry in each.entry_points)
    return [entry for entry in entries if entry.group.startswith("framefuse.")]


def names(kind: str) -> list[str]:
    return sorted({entry.name for entry in _installed() if entry.group == f"framefuse.{kind}"})


def load(kind: str, name: str) -> Any:
    """Imports only the one that is asked for, so nobody pays for a plugin that they do not use."""
    for entry in _installed():
        if (entry.group, entry.name) == (f"framefuse.{kind}", name):
            return entry.load()
    raise UsageError(f"no {kind} named {name!r} is installed; there is: {', '.join(names(kind))}")


def create(kind: str, name: str, settings: Mapping[str, Any]) -> Any:
    try:
        return load(kind, name)(**settings)
    except TypeError as error:
        raise UsageError(f"the {kind} {name!r} does not take these settings: {error}") from error
