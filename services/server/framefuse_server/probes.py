"""/metrics, /readyz and /livez over plain HTTP, for all of a server's workers. A kubelet's gRPC probe knows no TLS."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler, multiprocess

from framefuse.errors import FramefuseError


@contextmanager
def serving(host: str, port: int, is_ready: Callable[[], bool]) -> Iterator[str]:
    """Gives the address."""

    class Handler(MetricsHandler):
        registry = CollectorRegistry()
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802 - its base names it
            if self.path not in ("/readyz", "/livez"):
                return super().do_GET()
            self.send_response(HTTPStatus.OK if self.path == "/livez" or is_ready() else HTTPStatus.SERVICE_UNAVAILABLE)
            return self.end_headers()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    multiprocess.MultiProcessCollector(Handler.registry)
    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise FramefuseError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{host}:{server.server_port}"
        server.shutdown()


def forget(pid: int | None) -> None:
    """A dead worker's gauges go, and its counters stay."""
    multiprocess.mark_process_dead(pid)
