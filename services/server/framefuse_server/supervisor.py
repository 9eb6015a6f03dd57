"""Runs a server's workers on one port, and starts anew any that dies."""

import ipaddress
import logging
import multiprocessing
import os
import secrets
import signal
import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from multiprocessing.process import BaseProcess
from typing import Any

from framefuse.batch.worker import end_with_parent
from framefuse.errors import FramefuseError, UsageError
from framefuse_server import logs, tokens
from framefuse_server.settings import Settings

INNER_ROLES = ("extractor", "indexer", "lens", "fuser")

_CORES_A_GATEWAY = 4  # In a server that has all roles. The gateway does little of the work.
_RESTART_SECONDS = 1.0
_WRONG_USAGE = 2
_SPAWN = multiprocessing.get_context("spawn")
_log = logging.getLogger("framefuse")


@dataclass
class _Worker:
    roles: Sequence[str]
    settings: Settings
    is_ready: Any = field(default_factory=lambda: _SPAWN.RawValue("b"))
    process: BaseProcess | None = None
    started_at: float = -_RESTART_SECONDS

    def start(self) -> None:
        self.process = _SPAWN.Process(target=_work, args=(self.roles, self.settings, self.is_ready), daemon=True)
        self.process.start()
        self.started_at = time.monotonic()


def serve(role: str | None, settings: Settings) -> None:
    """With no role, all of them: the gateway on the given address, and the rest on a private one."""
    _check(role, settings)
    logs.start(role or "all")
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as stack:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="framefuse-"))
        from framefuse_server import probes  # The client library reads that variable when it is imported.

        settings = replace(settings, listen=stack.enter_context(_reserved(settings.listen)))
        groups = [[_Worker([role], settings) for _ in range(settings.workers)]] if role else _all_roles(settings, stack)
        workers = [worker for group in groups for worker in group]

        def is_ready() -> bool:
            return not stopping.is_set() and all(any(each.is_ready.value for each in group) for group in groups)

        facts = {"address": settings.listen}
        if settings.metrics_listen:
            facts["metrics"] = stack.enter_context(probes.serving(*_split(settings.metrics_listen), is_ready))
        _log.info("listening", extra={"facts": facts})
        stack.callback(_drain, groups, settings.drain_seconds)
        while not stopping.is_set():
            for worker in workers:
                if worker.process and (status := worker.process.exitcode) is not None:
                    probes.forget(worker.process.pid)
                    worker.process, worker.is_ready.value = None, False
                    if status == _WRONG_USAGE:
                        raise UsageError("the server cannot start with these settings; the line above says why")
                    _log.error("a worker died, and is started again", extra={"facts": {"status": status}})
                if not worker.process and time.monotonic() > worker.started_at + _RESTART_SECONDS:
                    worker.start()
            stopping.wait(0.2)


def _all_roles(settings: Settings, stack: ExitStack) -> list[list[_Worker]]:
    address = stack.enter_context(_reserved("127.0.0.1:0"))
    addresses = dict.fromkeys(INNER_ROLES, (address,))
    outer = replace(
        settings, own_token=secrets.token_urlsafe(), discovery="fixed", addresses=addresses, shard=0, shards=1
    )
    inner = replace(outer, listen=address, tokens=None, tls_certificate=None, tls_key=None, mutual_tls=False)
    gateways = -(-settings.workers // _CORES_A_GATEWAY)
    outer = replace(outer, capacity=settings.capacity * settings.workers // gateways)
    return [
        [_Worker(["gateway"], outer) for _ in range(gateways)],
        [_Worker(INNER_ROLES, inner) for _ in range(settings.workers)],
    ]


def _drain(groups: Sequence[Sequence[_Worker]], seconds: float) -> None:
    """The gateways first, since their calls need the others."""
    _log.info("draining")
    deadline = time.monotonic() + seconds + 4
    for group in groups:
        processes = [worker.process for worker in group if worker.process]
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(max(deadline - time.monotonic(), 1))
            process.kill()
            process.join()


def _work(roles: Sequence[str], settings: Settings, is_ready: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends it to all, and the supervisor leads the drain.
    end_with_parent()
    name = roles[0] if len(roles) == 1 else "inner"
    logs.start(name)
    from framefuse_server import factory, tracing

    tracing.start(name)
    try:
        factory.run(roles, settings, lambda value: setattr(is_ready, "value", value))
    except FramefuseError as error:
        _log.error("%s", error)
        raise SystemExit(_WRONG_USAGE if isinstance(error, UsageError) else 1) from None


def _check(role: str | None, settings: Settings) -> None:
    if settings.tokens:
        known = tokens.read(settings.tokens)
        if role and not any(tokens.Right.INNER in each.rights for each in known):
            raise UsageError(f'{settings.tokens}: services that run apart need a token with may = "inner"')
    elif not all(ipaddress.ip_address(each[4][0]).is_loopback for each in _resolved(settings.listen)):
        raise UsageError(f"{settings.listen} can be reached from other machines, so the server needs --tokens")
    if bool(settings.tls_certificate) != bool(settings.tls_key):
        raise UsageError("--tls-certificate and --tls-key go together")
    if settings.mutual_tls and not (settings.tls_certificate and settings.tls_authority):
        raise UsageError("--mutual-tls needs --tls-certificate, --tls-key and --tls-authority")
    if settings.tls_certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_certificate, settings.tls_key, "")
        except OSError as error:
            raise UsageError(f"the TLS certificate and key are no pair of PEM files: {error.strerror}") from error
    if settings.shard >= settings.shards:
        raise UsageError("--shard counts from 0, and must be less than --shards")


def _split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"{address!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def _resolved(address: str) -> list[Any]:
    try:
        return socket.getaddrinfo(*_split(address), type=socket.SOCK_STREAM)
    except OSError as error:
        raise UsageError(f"{address}: {error.strerror}") from error


@contextmanager
def _reserved(address: str) -> Iterator[str]:
    """Holds a port for the workers to share, and gives its address. It fails if anyone else listens there."""
    family, *_, place = min(_resolved(address), key=lambda each: each[0])
    with socket.socket(family) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind(place)
        except OSError as error:
            raise FramefuseError(f"cannot listen on {address}: {error.strerror}") from error
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        host, port = holder.getsockname()[:2]
        yield f"[{host}]:{port}" if family == socket.AF_INET6 else f"{host}:{port}"
