"""One worker process: a gRPC server for one or more roles."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from framefuse import plugins
from framefuse.errors import FramefuseError
from framefuse.library import Catalog
from framefuse_server import tracing
from framefuse_server.guard import Guard, expected
from framefuse_server.service import Service
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right, Tokens
from framefuse_wire.channels import OPTIONS, read_pem

_TEND_SECONDS = 0.5
_SPARE_THREADS = 64  # To refuse calls past the capacity, and for health checks.
_SERVING, _NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING
_log = logging.getLogger("framefuse")


def run(roles: Sequence[str], settings: Settings, note_ready: Callable[[bool], None]) -> None:
    """Serves until SIGTERM, and then lets the calls that are under way end."""
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    catalog = Catalog(settings.place, limits=settings.limits)
    services: list[Service] = [plugins.load("role", role)(settings, catalog) for role in roles]
    server, status = _server(
        services, settings, Tokens(settings.tokens, None if "gateway" in roles else settings.own_token)
    )
    readiness = _Readiness(status, [each.descriptor.full_name for each in services], note_ready)
    server.start()
    for service in services:
        threading.Thread(target=_tend, args=(service, readiness, stopping), daemon=True).start()
    while not stopping.wait(0.2):  # A signal that comes to another thread wakes no wait.
        pass
    readiness.end()
    server.stop(settings.drain_seconds).wait()
    for service in services:
        service.close()
    tracing.flush()
    logging.shutdown()
    os._exit(0)  # Threads that still wait for a download or a camera must not hold the process.


def _server(
    services: Sequence[Service], settings: Settings, tokens: Tokens
) -> tuple[grpc.Server, health.HealthServicer]:
    rights = {
        f"/{each.descriptor.full_name}/{method.name}": each.rights.get(method.name, Right.INNER)
        for each in services
        for method in each.descriptor.methods
    }
    threads = settings.capacity * len(services) + _SPARE_THREADS
    server = grpc.server(
        ThreadPoolExecutor(threads),
        interceptors=[Guard(rights, tokens, settings.capacity)],
        # The workers of one server share its port. The supervisor has made sure that nobody else does.
        options=(*OPTIONS, ("grpc.so_reuseport", 1), ("grpc.http2.min_ping_interval_without_data_ms", 5000)),
        maximum_concurrent_rpcs=threads,
    )
    status = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    for service in services:
        service.add_to(server)
    names = [each.descriptor.full_name for each in services]
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    if settings.tls_certificate and settings.tls_key:
        pair = (read_pem(settings.tls_key), read_pem(settings.tls_certificate))
        authority = read_pem(settings.tls_authority) if settings.mutual_tls and settings.tls_authority else None
        server.add_secure_port(settings.listen, grpc.ssl_server_credentials([pair], authority, settings.mutual_tls))
    else:
        server.add_insecure_port(settings.listen)
    return server, status


class _Readiness:
    def __init__(self, status: health.HealthServicer, names: Sequence[str], note: Callable[[bool], None]) -> None:
        self._status, self._note, self._lock = status, note, threading.Lock()
        self._causes: dict[str, str | None] = dict.fromkeys(names, "starting")
        self._has_ended = False
        for name in ("", *names):
            status.set(name, _NOT_SERVING)

    def set(self, name: str, cause: str | None) -> None:
        """With no cause against it, the service is ready."""
        with self._lock:
            if self._has_ended or cause == self._causes[name]:
                return
            self._causes[name] = cause
            is_ready = not any(self._causes.values())
            self._status.set(name, _NOT_SERVING if cause else _SERVING)
            self._status.set("", _SERVING if is_ready else _NOT_SERVING)
            self._note(is_ready)
        _log.log(
            logging.WARNING if cause else logging.INFO, "%s is %s", name, f"not ready: {cause}" if cause else "ready"
        )

    def end(self) -> None:
        with self._lock:
            self._has_ended = True
            self._status.enter_graceful_shutdown()
            self._note(False)


def _tend(service: Service, readiness: _Readiness, stopping: threading.Event) -> None:
    while not stopping.is_set():
        cause, pause = None, _TEND_SECONDS
        try:
            service.tend()
        except Exception as failure:
            cause, pause = str(expected(failure)), _TEND_SECONDS if isinstance(failure, FramefuseError) else 10
        readiness.set(service.descriptor.full_name, cause)
        time.sleep(pause)
