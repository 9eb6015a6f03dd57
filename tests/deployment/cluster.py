"""A real Kubernetes API server, and what stands in for the controllers and the kubelet that it lacks."""

import base64
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import servers
import trustme
import yaml
from servers import TOOLS

CHART = Path(__file__).parents[2] / "helm"


def render(*settings, release="demo"):
    command = [TOOLS / "bin/helm", "template", release, CHART, "--namespace", "ff", "--kube-version", "1.34.0"]
    done = subprocess.run([*command, *(f"--set={each}" for each in settings)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


class Etcd(servers.Server):
    def __init__(self):
        super().__init__()
        self.port, self.peer_port = servers.free_ports(2)

    def launch(self, **arguments):
        url, peer = (f"http://127.0.0.1:{port}" for port in (self.port, self.peer_port))
        flags = [f"--listen-client-urls={url}", f"--advertise-client-urls={url}", f"--listen-peer-urls={peer}"]
        flags += [f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}", "--unsafe-no-fsync"]
        return subprocess.Popen([TOOLS / "bin/etcd", *flags], **arguments)

    def is_ready(self):
        return servers.is_listening(self.port)


class ApiServer(servers.Server):
    def __init__(self, etcd):
        super().__init__()
        (self.port,), self.etcd, self.authority = servers.free_ports(1), etcd, trustme.CA()
        issued, token = self.authority.issue_cert("127.0.0.1"), uuid.uuid4().hex
        issued.cert_chain_pems[0].write_to_path(self.folder / "crt")
        issued.private_key_pem.write_to_path(self.folder / "key")
        (self.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        self.admin = self.kubeconfig(token, "default")

    def kubeconfig(self, token, namespace):
        authority = base64.b64encode(self.authority.cert_pem.bytes()).decode()
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "clusters": [{"name": "test", "cluster": cluster}],
        }
        (path := self.folder / uuid.uuid4().hex).write_text(json.dumps(config))
        return str(path)

    def launch(self, **arguments):
        flags = {
            "etcd-servers": f"http://127.0.0.1:{self.etcd.port}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "tls-cert-file": "crt",
            "tls-private-key-file": "key",
            "token-auth-file": "tokens",
            "authorization-mode": "RBAC",
            "service-account-issuer": f"https://127.0.0.1:{self.port}",
            "service-account-key-file": "key",
            "service-account-signing-key-file": "key",
            "service-cluster-ip-range": "10.96.0.0/24",
            "endpoint-reconciler-type": "none",  # It refuses a loopback address.
            "disable-admission-plugins": "ServiceAccount",  # No controller makes the default account.
        }
        return subprocess.Popen([TOOLS / "bin/kube-apiserver", *(f"--{k}={v}" for k, v in flags.items())], **arguments)

    def is_ready(self):
        return servers.is_listening(self.port) and self.run("kubectl", "get", "--raw=/readyz", check=False) == "ok"

    def run(self, tool, *arguments, check=True, **more):
        homes = {name: str(self.folder / "home") for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")}
        environment = {**os.environ, **homes, "KUBECONFIG": self.admin}
        done = subprocess.run(
            [TOOLS / "bin" / tool, *arguments], env=environment, capture_output=True, text=True, **more
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout


class Namespace:
    """One that enforces the restricted level of Pod Security, with the release `demo` in it."""

    def __init__(self, api):
        self.api, self.name = api, f"ff-{uuid.uuid4().hex[:8]}"
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}})

    def kubectl(self, *arguments, **more):
        return self.api.run("kubectl", "--namespace", self.name, *arguments, **more)

    def apply(self, *objects, flags=()):
        self.kubectl("apply", "--warnings-as-errors", *flags, "-f", "-", input=yaml.safe_dump_all(objects))

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json"))

    def put_secret(self, name, values):
        self.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values})

    def secret(self, name):
        return {key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}

    def helm(self, *arguments):
        return self.api.run("helm", *arguments, "--namespace", self.name)

    def upgrade(self, *settings):
        """No hook could finish with no kubelet, so `hooks` gives them to be run by hand."""
        return self.helm("upgrade", "--install", "--no-hooks", "demo", CHART, *(f"--set={each}" for each in settings))

    def hooks(self):
        return {each["kind"]: each for each in yaml.safe_load_all(self.helm("get", "hooks", "demo")) if each}

    def publish(self, service, pods):
        """As the EndpointSlice controller would. A slice takes no loopback address, but it takes this name for one."""
        labels = self.get("service", service)["metadata"]["labels"]
        slices = [
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"name": f"{service}-{port}", "labels": {**labels, "kubernetes.io/service-name": service}},
                "addressType": "FQDN",
                "ports": [{"name": "metrics", "port": 9464}, {"name": "grpc", "port": int(port)}],
                "endpoints": [{"addresses": ["pod.localhost"], "conditions": {"ready": is_ready}}],
            }
            for pod, is_ready in pods.items()
            for port in [pod.address.partition(":")[2]]
        ]
        self.kubectl("apply", "-f", "-", input=yaml.safe_dump_all(slices))  # It warns that this type is deprecated.


class Pod(servers.Framefuse):
    """A pod's one container as a process: its arguments, variables and files, with other paths and ports."""

    def __init__(self, namespace, spec, replacements=()):
        super().__init__()
        (container,), volumes = spec["containers"], {each["name"]: each for each in spec["volumes"]}
        places = {"0.0.0.0:50051": self.address, "0.0.0.0:9464": self.http, **dict(replacements)}
        for mount in container["volumeMounts"]:
            if mount["mountPath"] != "/tmp":
                places[mount["mountPath"]] = str(folder := self.folder / mount["name"])
                folder.mkdir()
            if secret := volumes.get(mount["name"], {}).get("secret"):
                values = namespace.secret(secret["secretName"])
                for item in secret.get("items") or [{"key": key, "path": key} for key in values]:
                    (folder / item["path"]).write_text(values[item["key"]])

        def moved(text):
            return next((text.replace(old, new) for old, new in places.items() if old in text), text)

        self.env = {name: os.environ[name] for name in ("PATH", "NUMBA_CACHE_DIR") if name in os.environ}
        self.env |= dict.fromkeys(("HOME", "TMPDIR"), str(self.folder / "tmp"))
        for source in container.get("envFrom", ()):
            self.env |= namespace.secret(source["secretRef"]["name"])
        for variable in container["env"]:
            key = variable.get("valueFrom", {}).get("secretKeyRef")
            self.env[variable["name"]] = namespace.secret(key["name"])[key["key"]] if key else moved(variable["value"])
        if spec["automountServiceAccountToken"]:
            token = namespace.kubectl("create", "token", spec["serviceAccountName"]).strip()
            self.env["KUBECONFIG"] = namespace.api.kubeconfig(token, namespace.name)
        self.command = [sys.executable, "-m", "framefuse", *map(moved, container["args"])]

    def complete(self):
        return subprocess.run(self.command, env=self.env, check=True, stdout=subprocess.PIPE, text=True).stdout
