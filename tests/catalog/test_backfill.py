import os
import signal
import subprocess

from distributed import Client, LocalCluster

from framefuse import Catalog


def test_a_backfill_survives_a_killed_worker_and_a_second_run_does_what_is_left(program, run, shorts, tmp_path):
    rows = [f"{shorts[n % 6]},film-{n:02}" for n in range(24)]
    (tmp_path / "list.csv").write_text("\n".join(["source,id", *rows, "late.mp4,late"]))
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        arguments = ["add", "--list", tmp_path / "list.csv", "--catalog", tmp_path / "catalog"]
        arguments += ["--no-check", "--scheduler", cluster.scheduler_address]
        victim = min(client.run(os.getpid).values())
        with subprocess.Popen([*program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            os.kill(victim, signal.SIGKILL)
            errors = process.communicate(timeout=300)[1].decode()
        assert (process.returncode, errors.count("error:"), "late.mp4: No such file" in errors) == (1, 1, True)
        (tmp_path / "late.mp4").symlink_to(shorts[0])
        assert [line.split()[0] for line in run(*arguments).stdout.splitlines()] == ["unchanged"] * 24 + ["added"]
    with Catalog(tmp_path / "catalog") as catalog:
        assert (catalog.statistics().references, catalog.check()) == (25, [])
