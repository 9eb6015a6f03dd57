"""How a connection is made."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from framefuse.errors import UsageError

LARGEST_MESSAGE = (16 << 20) + (64 << 10)
CHUNK = 1 << 20
MOST_PICTURES = 200
"""In one answer."""

OPTIONS = (
    ("grpc.max_receive_message_length", LARGEST_MESSAGE),
    # A peer that has vanished is noticed, however quiet its stream.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)
_CLIENT_OPTIONS = (
    *OPTIONS,
    ("grpc.use_local_subchannel_pool", 1),  # A connection of its own, which may reach another worker of the server.
    ("grpc.enable_retries", 0),
    ("grpc.min_reconnect_backoff_ms", 3000),  # Despite its name, how long a connection may take.
    ("grpc.max_reconnect_backoff_ms", 3000),
)


@dataclass(frozen=True)
class Credentials:
    token: str | None = field(default=None, repr=False)
    tls: bool = False
    """Implied by any of the files below."""
    authority: str | os.PathLike[str] | None = None
    """A PEM file with the certificates to trust, in place of the public ones."""
    certificate: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None
    """PEM files, for mutual TLS."""
    server_name: str | None = None
    """The name in the server's certificate, if it is not in its address."""

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise UsageError("a TLS certificate and its key go together")
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise UsageError("a token consists of printable ASCII characters")

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    def connect(self, address: str, *, may_use_proxy: bool = True) -> grpc.Channel:
        options: list[tuple[str, int | str]] = [*_CLIENT_OPTIONS, ("grpc.enable_http_proxy", int(may_use_proxy))]
        if not (self.tls or self.authority or self.certificate):
            return grpc.insecure_channel(address, options)
        if self.server_name:
            options.append(("grpc.ssl_target_name_override", self.server_name))
        files = (read_pem(each) if each else None for each in (self.authority, self.key, self.certificate))
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), options)


def read_pem(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
