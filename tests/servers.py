"""Real servers on loopback. Run as a script, this installs them and the tests' other tools."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import psycopg
import urllib3
from prometheus_client.parser import text_string_to_metric_families

IS_ROOT = os.geteuid() == 0
# PostgreSQL refuses to run as root, and another user may not reach into root's checkout.
TOOLS = Path("/opt/framefuse-test-tools") if IS_ROOT else Path(__file__).parent.parent / ".tools"
BUCKET = "test"
PACKAGES = ["postgresql=17", "seaweedfs=4.18", "mediamtx=1.17", "grpcurl", "nodejs=26"]
PACKAGES += ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd", "kubernetes-helm=4", "docker-compose"]
DEBIAN = ["golang-go", "golang-google-grpc-dev", "golang-github-golang-protobuf-1-5-dev", "protoc-gen-go"]
DEBIAN += ["protoc-gen-go-grpc", "prometheus", "chromium", "fonts-dejavu-core"]
EXAMPLES = Path(__file__).parent.parent / "examples"


def install():
    import rattler

    marker, wanted = TOOLS / "installed", " ".join(PACKAGES + DEBIAN)
    if marker.exists() and marker.read_text() == wanted:
        return
    records = asyncio.run(rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect()))
    asyncio.run(rattler.install(records, TOOLS, show_progress=False))
    shutil.copy(EXAMPLES / "node/package.json", TOOLS)
    npm = [TOOLS / "bin/npm", "install", "--silent", "--no-audit", "--no-fund", "--no-package-lock"]
    subprocess.run(npm, cwd=TOOLS, env={**os.environ, "PATH": f"{TOOLS}/bin:{os.environ['PATH']}"}, check=True)
    if subprocess.run(["dpkg-query", "--status", *DEBIAN], capture_output=True).returncode:
        # Runlevel 1 keeps the packages from starting their services.
        apt = [*([] if IS_ROOT else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "RUNLEVEL=1", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--no-install-recommends", *DEBIAN], check=True, stdout=subprocess.DEVNULL)
    marker.write_text(wanted)


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition did not come about"
        time.sleep(0.05)
    return result


class Server:
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="framefuse-test-"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = self.launch(stdout=log, stderr=log, cwd=self.folder)
        wait_for(lambda: self.process.poll() is not None or self.is_ready(), 180)
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # With no checkpoint, so the next start recovers as from a crash.

    def __init__(self):
        super().__init__()
        (self.port,) = free_ports(1)
        self.user = {"user": "nobody"} if IS_ROOT else {}
        if IS_ROOT:
            shutil.chown(self.folder, "nobody")
        command = [TOOLS / "bin/initdb", "data", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale"]
        subprocess.run([*command, "--no-sync"], check=True, capture_output=True, cwd=self.folder, **self.user)

    def launch(self, **arguments):
        command = [TOOLS / "bin/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen(command, **arguments, **self.user)

    def url(self, database):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def new_database(self):
        name = f"catalog_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class S3(Server):
    def __init__(self):
        super().__init__()
        names = [f"{role}.port{kind}" for role in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.variables = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
        }

    def launch(self, **arguments):
        command = [TOOLS / "bin/weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.peers=none", "-volume.max=100"]
        command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in self.ports.items())]
        return subprocess.Popen(command, env={**os.environ, **self.variables}, **arguments)

    def is_ready(self):
        # A folder below /buckets is a bucket, and the filer takes one without a signature.
        probe = f"http://127.0.0.1:{self.ports['filer.port']}/buckets/{BUCKET}/ready"
        with suppress(urllib3.exceptions.HTTPError):
            written = urllib3.request("PUT", probe, body=b"ready" * 1000, retries=False, timeout=10).status < 300
            return written and urllib3.request("GET", self.variables["AWS_ENDPOINT_URL"], retries=False).status


class MediaMtx(Server):
    def __init__(self):
        super().__init__()
        self.ports = dict(zip(("rtsp", "rtmp", "hls"), free_ports(3), strict=True))
        settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in self.ports.items()}
        settings |= {"rtspTransports": ["tcp"], "webrtc": False, "srt": False, "paths": {"all_others": {}}}
        settings |= {"hlsVariant": "mpegts", "hlsAlwaysRemux": True}
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))

    def launch(self, **arguments):
        return subprocess.Popen([TOOLS / "bin/mediamtx", "mediamtx.yml"], **arguments)

    def is_ready(self):
        return all(map(is_listening, self.ports.values()))

    def url(self, kind, name=""):
        scheme, ending = ("http", "/index.m3u8" * bool(name)) if kind == "hls" else (kind, "")
        return f"{scheme}://127.0.0.1:{self.ports[kind]}/{name}{ending}"

    def publish(self, name, path, on_frame=lambda _: None):
        """Sends a file at its own pace, and tells the time of each frame that has gone out."""
        with av.open(path) as source, av.open(self.url("rtsp", name), "w", "rtsp", {"rtsp_transport": "tcp"}) as sink:
            stream, started = sink.add_stream_from_template(source.streams.video[0]), time.monotonic()
            for packet in source.demux(video=0):
                if packet.dts is not None:
                    sent, shown = (float(each * packet.time_base) for each in (packet.dts, packet.pts))
                    time.sleep(max(0, started + sent - time.monotonic()))
                    packet.stream = stream
                    sink.mux(packet)
                    if on_frame(shown):
                        return


class Framefuse(Server):
    """`framefuse serve`. It keeps its ports when it is started again."""

    stop_signal = signal.SIGTERM

    def __init__(self, *arguments, workers=1, env=None):
        super().__init__()
        self.address, self.http = (f"127.0.0.1:{port}" for port in free_ports(2))
        self.command = [sys.executable, "-m", "framefuse", "serve", "--listen", self.address, "--workers", str(workers)]
        self.command += ["--metrics-listen", self.http, "--drain-seconds", "5", *map(str, arguments)]
        self.env = {**os.environ, "TMPDIR": str(self.folder / "tmp"), **(env or {})}
        (self.folder / "tmp").mkdir()

    def launch(self, **arguments):
        return subprocess.Popen(self.command, env=self.env, start_new_session=True, **arguments)

    def get(self, path):
        return urllib3.request("GET", f"http://{self.http}{path}", retries=False, timeout=10)

    def is_ready(self):
        with suppress(urllib3.exceptions.HTTPError):
            return self.get("/readyz").status == 200

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)  # The group is its own, and holds its workers.
        self.process.wait()

    def logs(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines() if line.startswith("{")]

    def metric(self, name, **labels):
        samples = (
            each
            for family in text_string_to_metric_families(self.get("/metrics").data.decode())
            for each in family.samples
        )
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


@contextmanager
def running(*servers):
    """Starts them all at once."""
    try:
        with ThreadPoolExecutor(len(servers)) as pool:
            list(pool.map(Server.start, servers))
        yield servers
    finally:
        with ThreadPoolExecutor(len(servers)) as pool:
            list(pool.map(Server.__exit__, [each for each in servers if each.process]))


def apart(place, *common, shards=(1,), lens=False, workers=1):
    """A process for each role, by name. `shards` has the number of replicas of each of the indexer's."""
    common = ("--catalog", place, *common)
    inner = {role: Framefuse(role, *common, workers=workers) for role in ("extractor", "fuser", *["lens"] * lens)}
    flags = [word for role, server in inner.items() for word in (f"--{role}", server.address)]
    for shard, count in enumerate(shards):
        replicas = [Framefuse("indexer", *common, "--shard", shard, "--shards", len(shards)) for _ in range(count)]
        inner |= {f"indexer-{shard}-{n}": replica for n, replica in enumerate(replicas)}
        flags += ["--indexer", ",".join(replica.address for replica in replicas)]
    return {"gateway": Framefuse("gateway", *common, *flags), **inner}


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


if __name__ == "__main__":
    install()
