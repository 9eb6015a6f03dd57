"""Finds the inner services by watching their EndpointSlices."""

import logging
import os
import threading
import time
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from kubernetes import client, config, watch

from framefuse.errors import UsageError
from framefuse_gateway.discovery import Shards
from framefuse_server.settings import Settings

# A slice has the labels of its Service.
ROLE, SHARD = "app.kubernetes.io/component", "framefuse.io/shard"

_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_WATCH_SECONDS = 120
_LONGEST_PAUSE = 5.0
_log = logging.getLogger("framefuse")


class KubernetesDiscovery:
    """While the API server is away, what was last known stays in use."""

    def __init__(self, settings: Settings) -> None:
        if not settings.selector:
            raise UsageError("--discovery kubernetes needs --selector")
        try:
            if os.environ.get("KUBECONFIG") or not _NAMESPACE.exists():
                config.load_kube_config(path := os.environ.get("KUBECONFIG"))
                self._namespace = config.list_kube_config_contexts(path)[1]["context"].get("namespace", "default")
            else:
                config.load_incluster_config()
                self._namespace = _NAMESPACE.read_text().strip()
        except config.ConfigException as error:
            raise UsageError(f"there is no way to the Kubernetes API: {error}") from error
        self._selector, self._api = settings.selector, client.DiscoveryV1Api()
        self._shards: dict[str, Shards] = {}
        self._is_closed = False
        threading.Thread(target=self._follow, daemon=True).start()

    def shards(self, role: str) -> Shards:
        return self._shards.get(role) or [[]]

    def close(self) -> None:
        self._is_closed = True

    def _follow(self) -> None:
        pause = 0.0
        while not self._is_closed:
            try:
                self._list_and_watch()
                pause = 0.0
            except Exception as error:  # The client raises its own errors, urllib3's and the socket's.
                if getattr(error, "status", None) != HTTPStatus.GONE:  # An expired watch only needs a new list.
                    _log.warning("the watch of EndpointSlices broke: %s", str(error).partition("\n")[0] or type(error))
                pause = min(2 * pause + 0.2, _LONGEST_PAUSE)
            time.sleep(pause + 0.1)

    def _list_and_watch(self) -> None:
        lister = self._api.list_namespaced_endpoint_slice
        listed: Any = lister(self._namespace, label_selector=self._selector, _request_timeout=10)
        slices = {each.metadata.name: each for each in listed.items}
        self._take(slices.values())
        for event in watch.Watch().stream(
            lister,
            self._namespace,
            label_selector=self._selector,
            resource_version=listed.metadata.resource_version,
            timeout_seconds=_WATCH_SECONDS,
            _request_timeout=_WATCH_SECONDS + 10,
        ):
            slices[event["object"].metadata.name] = event["object"]
            if event["type"] == "DELETED":
                del slices[event["object"].metadata.name]
            self._take(slices.values())

    def _take(self, slices: Iterable[Any]) -> None:
        found: dict[str, dict[int, list[str]]] = {}
        for each in slices:
            labels = each.metadata.labels
            found.setdefault(labels.get(ROLE, ""), {}).setdefault(int(labels.get(SHARD, 0)), []).extend(_ready(each))
        self._shards = {role: usable(shards, len(self._shards.get(role, ()))) for role, shards in found.items()}


def usable(found: dict[int, list[str]], count_before: int) -> Shards:
    """A catalog can be divided by any count, so new shards are taken on only once they are all ready."""
    shards = [found.get(number, []) for number in range(max(found) + 1)]
    return shards if all(shards[count_before:]) or not count_before else shards[:count_before]


def _ready(endpoint_slice: Any) -> list[str]:
    ports = [port.port for port in endpoint_slice.ports or () if port.name == "grpc"]
    form = "[{}]:{}" if endpoint_slice.address_type == "IPv6" else "{}:{}"
    return [
        form.format(endpoint.addresses[0], port)
        for endpoint in endpoint_slice.endpoints or ()
        if endpoint.conditions is None or endpoint.conditions.ready is not False  # Unknown means ready.
        for port in ports
    ]
