"""The options that several commands share. Every option has a FRAMEFUSE_ variable."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from framefuse.batch.pool import default_workers
from framefuse.errors import UsageError
from framefuse.limits import DESCRIPTIONS, Limits
from framefuse.names import absolute_place, default_place

if TYPE_CHECKING:
    from framefuse_client import Credentials


class _Lines(click.types.StringParamType):
    """In its variable, a repeatable option takes a value on each line. Values may hold spaces and colons."""

    envvar_list_splitter = "\n"


def option[Command: Callable[..., Any]](flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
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


def labels[Command: Callable[..., Any]](description: str) -> Callable[[Command], Command]:
    return option("--label", "labels", multiple=True, metavar="KEY=VALUE", callback=_parse_labels, help=description)


def catalog[Command: Callable[..., Any]](command: Command) -> Command:
    return option(
        "--catalog",
        "place",
        metavar="PLACE",
        default=default_place,
        callback=lambda _context, _parameter, place: absolute_place(place),
        help="A folder, or postgresql://USER@HOST/DATABASE?files=s3://BUCKET/PREFIX. [default: in your data folder]",
    )(command)


@dataclass(frozen=True)
class _Server:
    address: str
    credentials: Credentials

    def __call__(self) -> Any:
        from framefuse_client import Client

        return Client(self.address, self.credentials)


def server(command: Callable[..., None]) -> Callable[..., None]:
    """--server and its credentials. The command gets them as `server`, which makes a client, or is None."""

    @functools.wraps(command)
    def with_server(server: str | None, tls: bool, **arguments: Any) -> None:
        files = [arguments.pop(f"tls_{name}") for name in ("authority", "certificate", "key")]
        if not server:
            return command(server=None, **arguments)
        from framefuse_client import Credentials

        token = os.environ.get("FRAMEFUSE_TOKEN", "").strip()  # No option, since others can read a command line.
        return command(server=_Server(server, Credentials(token, tls, *files)), **arguments)

    pem = click.Path(exists=True, dir_okay=False, resolve_path=True)
    option("--tls-key", type=pem)(with_server)
    option("--tls-certificate", type=pem, help="With --tls-key, for a server that wants mutual TLS.")(with_server)
    option("--tls-authority", type=pem, help="Trust the certificates that this one signed.")(with_server)
    option("--tls", is_flag=True, help="The server uses TLS, with a publicly trusted certificate.")(with_server)
    option("--server", metavar="HOST:PORT", help="Use this gateway, with the token in FRAMEFUSE_TOKEN.")(with_server)
    return with_server


def target(command: Callable[..., None]) -> Callable[..., None]:
    """--catalog or --server. The command gets either as `target`."""

    @functools.wraps(command)
    def with_target(place: str, server: _Server | None, **arguments: Any) -> None:
        origin = click.get_current_context().get_parameter_source
        if origin("place") is origin("server") is ParameterSource.COMMANDLINE:
            raise UsageError("give --catalog or --server, not both")
        command(target=place if origin("place") is ParameterSource.COMMANDLINE else server or place, **arguments)

    return catalog(server(with_target))


def jobs[Command: Callable[..., Any]](command: Command) -> Command:
    description = "Worker processes. [default: one for each core]"
    return option("--jobs", type=click.IntRange(1), metavar="N", default=default_workers, help=description)(command)


def scheduler[Command: Callable[..., Any]](command: Command) -> Command:
    return option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")(command)


def vocabulary[Command: Callable[..., Any]](command: Command) -> Command:
    return option(
        "--vocabulary",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=lambda _context, _parameter, path: path and path.read_bytes(),
        help="A file from 'framefuse train'. [default: the one that is shipped]",
    )(command)


def claims[Command: Callable[..., Any]](command: Command) -> Command:
    option("--waived", is_flag=True, help="Show allowed and dismissed copies too, marked as such.")(command)
    return option("--uploader", metavar="NAME", help="Copies of references that name this uploader do not count.")(
        command
    )


def _page(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    """A name that was left out must not make the first video the page."""
    if path and (path.suffix.lower() not in (".html", ".htm") or not os.access(path.absolute().parent, os.W_OK)):
        raise click.BadParameter("it must end in .html, in a folder that can be written to")
    return path and path.absolute()


def report[Command: Callable[..., Any]](command: Command) -> Command:
    description = "Write the evidence as one HTML page."
    return option("--report", type=click.Path(dir_okay=False, path_type=Path), callback=_page, help=description)(
        command
    )


def output_format[Command: Callable[..., Any]](command: Command) -> Command:
    formats = click.Choice(["table", "jsonl", "json", "csv"])
    return option("--format", "output_format", type=formats, default="table", show_default=True)(command)


def limits(command: Callable[..., None]) -> Callable[..., None]:
    """An option for each limit. The command gets them together, as `limits`."""

    @functools.wraps(command)
    def with_limits(**arguments: Any) -> None:
        numbers = {name: arguments.pop(name) for name in DESCRIPTIONS}
        chosen = Limits(**numbers, allowed_sources=arguments.pop("allow_source") or None)
        command(limits=chosen, **arguments)

    description = (
        "Fetch only URLs under this, such as s3://uploads/new/. Repeatable. [default: any; for a server, none]"
    )
    option("--allow-source", multiple=True, metavar="PREFIX", help=description)(with_limits)
    for each in reversed([each for each in fields(Limits) if each.name in DESCRIPTIONS]):
        flag = "--" + each.name.replace("_", "-")
        kind = click.INT if each.type is int else click.FLOAT
        option(flag, type=kind, default=each.default, show_default=True, help=DESCRIPTIONS[each.name])(with_limits)
    return with_limits
