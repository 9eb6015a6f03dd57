"""The options that several commands share. Every option has a FRAMEFUSE_ variable."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from framefuse.batch.pool import default_workers
from framefuse.limits import DESCRIPTIONS, Limits
from framefuse.names import absolute_place, default_place

Command = TypeVar("Command", bound=Callable[..., Any])


class _Lines(click.types.StringParamType):
    """In its variable, a repeatable option takes a value on each line. Values may hold spaces and colons."""

    envvar_list_splitter = "\n"


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "FRAMEFUSE_" + flag.removeprefix("--").replace("-", "_").upper()
    if settings.get("multiple"):
        settings["type"] = _Lines()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **settings)


def _parse_labels(_context: click.Context, _parameter: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals or labels.setdefault(key, value) != value:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, or gives its key a second value")
    return labels


def labels(description: str) -> Callable[[Command], Command]:
    return option("--label", "labels", multiple=True, metavar="KEY=VALUE", callback=_parse_labels, help=description)


def catalog(command: Command) -> Command:
    return option(
        "--catalog",
        "place",
        metavar="PLACE",
        default=default_place,
        callback=lambda _context, _parameter, place: absolute_place(place),
        help="A folder, or postgresql://USER@HOST/DATABASE?files=s3://BUCKET/PREFIX. [default: in your data folder]",
    )(command)


def jobs(command: Command) -> Command:
    description = "Worker processes. [default: one for each core]"
    return option("--jobs", type=click.IntRange(1), metavar="N", default=default_workers, help=description)(command)


def scheduler(command: Command) -> Command:
    return option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")(command)


def vocabulary(command: Command) -> Command:
    return option(
        "--vocabulary",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=lambda _context, _parameter, path: path and path.read_bytes(),
        help="A file from 'framefuse train'. [default: the one that is shipped]",
    )(command)


def output_format(command: Command) -> Command:
    formats = click.Choice(["table", "jsonl", "json", "csv"])
    return option("--format", "output_format", type=formats, default="table", show_default=True)(command)


def limits(command: Callable[..., None]) -> Callable[..., None]:
    """An option for each limit. The command gets them together, as `limits`."""

    @functools.wraps(command)
    def with_limits(**arguments: Any) -> None:
        numbers = {name: arguments.pop(name) for name in DESCRIPTIONS}
        chosen = Limits(**numbers, allowed_origins=arguments.pop("allow_origin") or None)
        command(limits=chosen, **arguments)

    description = "Fetch only from here, such as https://media.example.com or s3://uploads. Repeatable. [default: any]"
    option("--allow-origin", multiple=True, metavar="URL", help=description)(with_limits)
    for each in reversed([each for each in fields(Limits) if each.name in DESCRIPTIONS]):
        flag = "--" + each.name.replace("_", "-")
        kind = click.INT if each.type is int else click.FLOAT
        option(flag, type=kind, default=each.default, show_default=True, help=DESCRIPTIONS[each.name])(with_limits)
    return with_limits
