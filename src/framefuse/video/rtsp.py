"""Stands between FFmpeg and an RTSP server, because FFmpeg follows a redirect to any host and cannot be told not to."""

import re
import selectors
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from framefuse.errors import InputError

_REDIRECT = re.compile(rb"(?<!content-)location:", re.I)
_KEPT = 16  # Bytes, so that the header is seen however it is split.


@dataclass
class Relay:
    port: int
    """On loopback, for one connection."""
    failure: str | None = None


@contextmanager
def relay(host: str, port: int, timeout: float, *, uses_tls: bool) -> Iterator[Relay]:
    try:
        server = socket.create_connection((host, port), timeout)
        if uses_tls:
            server = ssl.create_default_context().wrap_socket(server, server_hostname=host)
    except OSError as error:
        raise InputError(f"the stream cannot be opened: {error.strerror or error}") from None
    with server, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(timeout)
        state = Relay(listener.getsockname()[1])
        threading.Thread(target=_run, args=(listener, server, state), daemon=True).start()
        yield state


def _run(listener: socket.socket, server: socket.socket, state: Relay) -> None:
    with suppress(OSError, ValueError), listener.accept()[0] as ffmpeg, selectors.DefaultSelector() as selector:
        for each in (ffmpeg, server):
            selector.register(each, selectors.EVENT_READ)
        seen = b""
        while True:
            for ready, _ in selector.select():
                is_answer = ready.fileobj is server
                if not (data := (server if is_answer else ffmpeg).recv(1 << 16)):
                    return
                if is_answer:
                    known, seen = len(seen[-_KEPT:]), seen[-_KEPT:] + data.replace(b"\r", b"")  # As FFmpeg drops them.
                    if _REDIRECT.search(seen, max(known - len("location:") + 1, 0)):
                        state.failure = "the server redirects, which is not followed: give the address that it leads to"
                        return
                (ffmpeg if is_answer else server).sendall(data)
