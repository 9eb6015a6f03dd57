"""What all of the gateway's methods stand on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import grpc

from framefuse import plugins
from framefuse.catalog.journal import Actor
from framefuse.library import Catalog
from framefuse_gateway.calls import Calls
from framefuse_gateway.discovery import Discovery
from framefuse_gateway.remote import RemoteStages
from framefuse_server.guard import CALLER
from framefuse_server.settings import Settings
from framefuse_server.tokens import Tokens
from framefuse_wire.channels import Credentials

Context = grpc.ServicerContext


def actor() -> Actor:
    return Actor(CALLER.get().name, CALLER.get().collections)


class Serving:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog, self._limits = settings, catalog, settings.limits
        self._discovery: Discovery = plugins.load("discovery", settings.discovery)(settings)
        self._tokens = Tokens(settings.tokens)
        self._credentials = Credentials()
        if settings.tls_certificate and not settings.own_token:
            files = (settings.tls_authority, settings.tls_certificate, settings.tls_key)
            self._credentials = Credentials(None, True, *files, settings.tls_name)

    def _calls(self, seconds: float | None) -> Calls:
        token = self._settings.own_token or self._tokens.inner_secret()
        return Calls(self._discovery, replace(self._credentials, token=token), seconds)

    @contextmanager
    def _stages(self, context: Context, may_be_partial: bool = False) -> Iterator[RemoteStages]:
        """They end with the caller's call."""
        with self._calls(context.time_remaining()) as calls:
            context.add_callback(calls.close_soon)
            yield RemoteStages(calls, may_be_partial)

    @contextmanager
    def _served(self, context: Context, may_be_partial: bool = False) -> Iterator[Catalog]:
        with self._stages(context, may_be_partial) as stages:
            yield self._catalog.served(stages, actor())
