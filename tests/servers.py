"""A real PostgreSQL and a real S3 server on loopback. Run as a script, this installs both from conda-forge."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import urllib3

IS_ROOT = os.geteuid() == 0
# PostgreSQL refuses to run as root, and another user may not reach into root's checkout.
TOOLS = Path("/opt/framefuse-test-tools") if IS_ROOT else Path(__file__).parent.parent / ".tools"
BUCKET = "test"


def install():
    import rattler

    if not (TOOLS / "installed").exists():
        packages = ["postgresql=17", "seaweedfs=4.18"]
        records = asyncio.run(
            rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
        )
        asyncio.run(rattler.install(records, TOOLS, show_progress=False))
        (TOOLS / "installed").touch()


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
        wait_for(lambda: self.process.poll() is not None or self.is_ready())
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


if __name__ == "__main__":
    install()
