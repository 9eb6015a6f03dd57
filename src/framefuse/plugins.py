"""Finds the implementations of a stage by their entry points."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any, get_type_hints

from framefuse.errors import UsageError


@cache
def _installed() -> list[metadata.EntryPoint]:
    """In one pass: each call of `entry_points` reads every distribution again."""
    entries = (entry for each in metadata.distributions() for entry in each.entry_points)
    return [entry for entry in entries if entry.group.startswith("framefuse.")]


def entries(kind: str) -> dict[str, metadata.EntryPoint]:
    found = {entry.name: entry for entry in reversed(_installed()) if entry.group == f"framefuse.{kind}"}
    return dict(sorted(found.items()))


@cache
def load(kind: str, name: str) -> Any:
    """Imports only the one that is asked for, so nobody pays for a plugin that they do not use."""
    if (entry := entries(kind).get(name)) is None:
        raise UsageError(
            f"no {kind} named {name!r} is installed; there is: {', '.join(entries(kind))}. "
            f"For another, install the package that offers it in the entry point group framefuse.{kind}"
        )
    try:
        return entry.load()
    except ImportError as error:
        package = entry.dist.name if entry.dist else "its package"
        wanted = f"{package}[{','.join(entry.extras)}]" if entry.extras else package
        raise UsageError(f"the {kind} {name!r} cannot be loaded ({error}): pip install '{wanted}'") from error


def create(kind: str, name: str, settings: Mapping[str, Any]) -> Any:
    plugin = load(kind, name)
    for setting, wanted in get_type_hints(plugin).items():
        allowed = (int, float) if wanted is float else wanted
        if wanted in (bool, int, float, str) and setting in settings and not isinstance(settings[setting], allowed):
            raise UsageError(f"the setting {setting} of the {kind} {name!r} must be {wanted.__name__}")
    try:
        return plugin(**settings)
    except TypeError as error:
        raise UsageError(f"the {kind} {name!r} does not take these settings: {error}") from error
