"""The chart on a real API server, with its pods run as processes."""

import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import footage
import pytest
import servers
import trustme
import urllib3
import yaml
from cluster import ApiServer, Etcd, Namespace, Pod, render
from servers import TOOLS, wait_for

from framefuse import Catalog
from framefuse_client import Client, Credentials
from framefuse_gateway.kubernetes import KubernetesDiscovery, usable
from framefuse_server.settings import Settings

NAME = "demo-framefuse"
APART = ["database.existingSecret=database", f"bucket.url=s3://{servers.BUCKET}/chart", "bucket.existingSecret=bucket"]
APART += ["extractor.workers=1", "tls.existingSecret=tls", "tls.mutual=true", "env.FRAMEFUSE_MAX_DURATION=10000000"]


@pytest.fixture(scope="module")
def api():
    with Etcd() as etcd, ApiServer(etcd) as server:
        yield server


def check_restricted(namespace):
    """A workload that breaks the level draws only a warning, which an install would pass over."""
    objects = [each for each in yaml.safe_load_all(namespace.helm("get", "manifest", "demo")) if each]
    namespace.apply(
        *objects, *namespace.hooks().values(), flags=["--dry-run=server", "--server-side", "--force-conflicts"]
    )


def test_the_one_pod_installs_upgrades_and_answers_the_commands_in_its_notes(api, originals, video, tmp_path):
    namespace = Namespace(api)
    notes = namespace.upgrade()
    tokens = namespace.secret(f"{NAME}-tokens")
    namespace.upgrade("single.workers=1")
    assert namespace.secret(f"{NAME}-tokens") == tokens
    check_restricted(namespace)
    with Pod(namespace, namespace.get("statefulset", f"{NAME}-gateway")["spec"]["template"]["spec"]) as pod:
        selftest = Pod(namespace, namespace.hooks()["Pod"]["spec"], {f"{NAME}-gateway:50051": pod.address})
        assert selftest.complete().startswith("found the clip from 0:00.00 to 0:05.80")
        (tmp_path / "original.mp4").symlink_to(originals / "bikes.mp4")
        (tmp_path / "upload.mp4").symlink_to(video(footage.real("bikes")[50:150]))
        # The pod is this machine, so what `kubectl exec` would run is run here.
        script = "\n".join(line for line in notes.splitlines() if "TOKEN" in line).replace(
            "127.0.0.1:50051", pod.address
        )
        script = re.sub(r"kubectl \S+ \S+ exec -i \S+ --", "", script)
        path = f"{Path(sys.executable).parent}:{TOOLS / 'bin'}:{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "KUBECONFIG": api.admin, "HOME": str(tmp_path)}
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)
        assert re.search(r"0:00.00-0:04.00 +original +0:02.00-0:06.00", done.stdout)
        assert (pod.folder / "catalog/catalog/catalog.sqlite").exists()


class Release:
    def __init__(self, namespace, stack):
        self.namespace, self._stack, self.pods = namespace, stack, {}

    def start(self, *units):
        specs = (self.namespace.get("deployment", f"{NAME}-{unit}")["spec"]["template"]["spec"] for unit in units)
        pods = [Pod(self.namespace, spec) for spec in specs]
        self._stack.enter_context(servers.running(*pods))
        for unit, pod in zip(units, pods, strict=True):
            if unit != "gateway":
                self.namespace.publish(f"{NAME}-{unit}", {pod: True})
            self.pods.setdefault(unit, pod)
        return pods

    def client(self):
        files = (self.pods["gateway"].folder / "tls" / name for name in ("ca.crt", "tls.crt", "tls.key"))
        token = self.namespace.secret(f"{NAME}-tokens")["manage"]
        return Client(self.pods["gateway"].address, Credentials(token, True, *files, f"{NAME}-gateway"))


@pytest.fixture(scope="module")
def release(api, postgres, s3, originals, shorts):
    namespace, authority, database = Namespace(api), trustme.CA(), postgres.new_database()
    issued = authority.issue_cert(f"{NAME}-gateway", "127.0.0.1")
    pems = {"ca.crt": authority.cert_pem, "tls.crt": issued.cert_chain_pems[0], "tls.key": issued.private_key_pem}
    namespace.put_secret("tls", {name: pem.bytes().decode() for name, pem in pems.items()})
    namespace.put_secret("database", {"url": database})
    namespace.put_secret("bucket", s3.variables)
    namespace.upgrade(*APART)
    assert Pod(namespace, namespace.hooks()["Job"]["spec"]["template"]["spec"]).complete() == "prepared\n"
    with Catalog(database) as catalog, pytest.MonkeyPatch.context() as patch:
        footage.add_as_settled(catalog, [originals / "bikes.mp4", originals / "bunny.mp4", *shorts], patch)
        footage.keep_from_compacting(catalog)
    with ExitStack() as stack:
        release = Release(namespace, stack)
        release.start("extractor", "fuser", "indexer-0", "lens-0")
        release.start("gateway")
        yield release


def test_the_services_apart_pass_their_helm_test_with_the_least_rights(release):
    namespace = release.namespace
    check_restricted(namespace)
    selftest = Pod(
        namespace, namespace.hooks()["Pod"]["spec"], {f"{NAME}-gateway:50051": release.pods["gateway"].address}
    )
    assert selftest.complete().startswith("found the clip")
    account = f"--as=system:serviceaccount:{namespace.name}:{NAME}-gateway"
    for what, answer in (("watch endpointslices", "yes"), ("create endpointslices", "no"), ("get secrets", "no")):
        assert namespace.kubectl("auth", "can-i", *what.split(), account, check=False).strip() == answer
    assert (
        namespace.secret(f"{NAME}-tokens")["manage"]
        not in (release.pods["extractor"].folder / "tokens/tokens.toml").read_text()
    )


def test_no_call_is_lost_while_indexers_come_and_go_and_the_api_server_is_away(release, api, video):
    namespace, client, answers, stop = release.namespace, release.client(), [], threading.Event()
    query = video(footage.real("bikes")[:50] + footage.real("bigbuckbunny")[:50] + footage.scene(103, 2))
    expected = list(client.detect(query))
    assert [copy.reference for copy in expected] == ["0-bikes.mp4", "1-bunny.mp4", "5-3.mp4"]

    def load():
        while not stop.wait(0.3):
            answers.append(list(client.detect(query)))

    def wait_until(condition):
        wait_for(lambda: calls.done() or condition())

    def wait_for_answers(more):
        count = len(answers) + more
        wait_until(lambda: len(answers) >= count)

    def searches(pod):
        return pod.metric("framefuse_calls_total", method="Search", code="OK")

    with ThreadPoolExecutor(1) as pool:
        calls = pool.submit(load)
        try:
            tokens = namespace.secret(f"{NAME}-tokens")
            namespace.upgrade(*APART, "indexer.shards=2")
            assert namespace.secret(f"{NAME}-tokens") == tokens
            first, second = release.start("indexer-0", "indexer-1")
            wait_until(lambda: searches(second))
            namespace.publish(f"{NAME}-indexer-0", {release.pods["indexer-0"]: False})
            release.pods["indexer-0"].stop()
            release.pods["indexer-0"] = first
            api.stop()
            wait_for_answers(3)
            api.start()
            namespace.upgrade(*APART)
            namespace.kubectl("delete", "endpointslices", "-l", f"kubernetes.io/service-name={NAME}-indexer-1")

            def is_left_alone():
                before = searches(second)
                wait_for_answers(2)
                return searches(second) == before

            wait_until(is_left_alone)
            second.stop()
            wait_for_answers(2)
        finally:
            stop.set()
        calls.result()
    assert all(each == expected for each in answers)


def test_new_shards_are_taken_on_only_once_they_are_all_ready_and_a_lost_one_is_not_dropped():
    assert usable({0: ["a"], 1: ["b"], 2: []}, 1) == [["a"]]
    assert usable({0: ["a"], 1: ["b"], 2: ["c"]}, 1) == [["a"], ["b"], ["c"]]
    assert usable({0: ["a"], 1: []}, 2) == [["a"], []]


def test_discovery_survives_an_expired_watch(release, api, monkeypatch):
    from kubernetes.client import DiscoveryV1Api

    lister, lists = DiscoveryV1Api.list_namespaced_endpoint_slice, []

    def stale_at_first(self, *arguments, **more):
        answer = lister(self, *arguments, **more)
        if not more.get("watch"):
            lists.append(answer)
            answer.metadata.resource_version = "2" if len(lists) == 1 else answer.metadata.resource_version
        return answer

    monkeypatch.setattr(DiscoveryV1Api, "list_namespaced_endpoint_slice", stale_at_first)
    token = release.namespace.kubectl("create", "token", f"{NAME}-gateway").strip()
    monkeypatch.setenv("KUBECONFIG", api.kubeconfig(token, release.namespace.name))
    discovery = KubernetesDiscovery(Settings("", "", selector="app.kubernetes.io/component=fuser"))
    wait_for(lambda: len(lists) == 2 and discovery.shards("fuser") != [[]])
    discovery.close()


class Prometheus(servers.Server):
    def __init__(self, pods):
        super().__init__()
        (self.port,), scope = servers.free_ports(1), {"namespace": "ff", "release": "demo"}
        targets = [
            {"targets": [pod.http], "labels": {**scope, "component": unit.partition("-")[0]}} for unit, pod in pods
        ]
        settings = {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [{"job_name": "all", "static_configs": targets}],
        }
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(settings))

    def launch(self, **arguments):
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]
        return subprocess.Popen(["prometheus", *flags], **arguments)

    def is_ready(self):
        with suppress(urllib3.exceptions.HTTPError, ValueError):
            return self.query("count(up == 1) == count(up)")

    def query(self, expression):
        url = f"http://127.0.0.1:{self.port}/api/v1/query"
        return urllib3.request("GET", url, fields={"query": expression}, retries=False).json()["data"]["result"]


def test_every_query_of_the_dashboard_and_the_alerts_has_series_in_a_real_prometheus(release, shorts):
    objects = {each["kind"]: each for each in render("monitoring.enabled=true")}
    (dashboard,) = map(json.loads, objects["ConfigMap"]["data"].values())
    panels = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    rules = objects["PrometheusRule"]["spec"]["groups"][0]["rules"]
    without_thresholds = [re.sub(r" (>|==) [\d.]+$", "", rule["expr"]) for rule in rules]
    assert (len(panels), len(rules)) == (14, 5)
    list(release.client().detect(shorts[0]))
    with Prometheus((unit, pod) for unit, pod in release.pods.items() if pod.process.poll() is None) as prometheus:
        for expression in panels + without_thresholds:
            wait_for(lambda expression=expression: prometheus.query(expression))
