"""`framefuse serve` and `framefuse watch`"""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from framefuse.batch.pool import default_workers
from framefuse.cli import options, output
from framefuse.cli.options import option
from framefuse.jobs import Target, open_target
from framefuse.limits import Limits

_PORTS = {None: 50051, "gateway": 50051, "extractor": 50052, "indexer": 50053, "lens": 50054, "fuser": 50055}
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COUNT = click.IntRange(1)


def _addresses[Command: Callable[..., Any]](role: str, description: str) -> Callable[[Command], Command]:
    return option(f"--{role}", multiple=True, metavar="HOST:PORT,...", help=f"For a gateway: {description}")


@click.command()
@click.argument("role", required=False, type=click.Choice([role for role in _PORTS if role]))
@option("--listen", metavar="HOST:PORT", help="[default: 127.0.0.1:50051, and for the inner roles 50052 to 50055]")
@option("--metrics-listen", metavar="HOST:PORT", help="Serve /metrics, /readyz and /livez here, with no token.")
@options.catalog
@option("--preset", metavar="NAME", help="For a new catalog, which the gateway creates. [default: default]")
@option("--workers", type=_COUNT, default=default_workers, help="Processes. [default: one for each core]")
@option("--capacity", type=_COUNT, default=32, show_default=True, help="Calls at a time, for each worker.")
@option("--drain-seconds", type=click.FloatRange(0), default=25.0, show_default=True, help="For calls, after SIGTERM.")
@option("--tokens", type=_FILE, help="A TOML file. Needed beyond loopback.")
@option("--tls-certificate", type=_FILE, help="PEM. With it, all calls in and out use TLS.")
@option("--tls-key", type=_FILE)
@option("--tls-authority", type=_FILE, help="The certificates that sign those of the other services, and of callers.")
@option("--tls-name", metavar="NAME", help="The name in the inner services' certificates. [default: their addresses]")
@option("--mutual-tls", is_flag=True, help="Callers too must show a certificate.")
@option("--shard", type=click.IntRange(0), default=0, help="For an indexer or a lens service: its number, from 0.")
@option("--shards", type=_COUNT, default=1, help="For an indexer or a lens service: how many there are.")
@_addresses("extractor", "the replicas.")
@_addresses("fuser", "the replicas.")
@_addresses("indexer", "the replicas of one shard. Repeat it for each shard, in order.")
@_addresses("lens", "as --indexer.")
@option("--discovery", default="fixed", show_default=True, help="For a gateway: fixed or kubernetes.")
@option("--selector", default="", help="For --discovery kubernetes: the labels of the inner Services.")
@option("--job-slots", type=_COUNT, default=4, show_default=True, help="Jobs at a time, for each gateway worker.")
@option("--job-hours", type=click.FloatRange(0, 1e6), default=168.0, show_default=True, help="How long results stay.")
@options.limits
def serve(role: str | None, listen: str | None, limits: Limits, **settings: Any) -> None:
    """Run a gRPC service. With no ROLE, run them all, behind the gateway."""
    from framefuse_server import supervisor
    from framefuse_server.settings import Settings

    addresses = {each: settings.pop(each) for each in supervisor.INNER_ROLES}
    limits = replace(limits, allowed_sources=limits.allowed_sources or ())
    supervisor.serve(
        role, Settings(listen=listen or f"127.0.0.1:{_PORTS[role]}", limits=limits, addresses=addresses, **settings)
    )


@click.command()
@click.argument("url")
@option("--collection", "collections", multiple=True, help="Search only this collection. Repeatable.")
@options.claims
@options.target
@options.limits
def watch(
    url: str, collections: tuple[str, ...], uploader: str | None, waived: bool, target: Target, limits: Limits
) -> None:
    """Follow a live RTSP, RTMP or HLS stream, and print a line of JSON for each event."""
    for event in open_target(target, limits).watch(url, collections=collections, uploader=uploader, waived=waived):
        kind = {"LiveCopy": "copy", "Gap": "gap", "Watched": "watched"}[type(event).__name__]
        output.write_json_line({"event": kind, **asdict(event)})
