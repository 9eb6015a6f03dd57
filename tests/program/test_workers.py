"""No input hurts another, and no process is left behind."""

import ctypes
import json
import os
import pty
import signal
import subprocess
import termios
from dataclasses import dataclass

import footage
import psutil
import pytest
from servers import wait_for

from framefuse import Catalog, Limits, Verdict
from framefuse.batch import pool
from framefuse.batch.events import Finished, Listener
from framefuse.batch.inputs import Input
from framefuse.jobs import Detect


@dataclass(frozen=True)
class Faulty(Detect):
    """No file is known that breaks this FFmpeg, so the fault is made in the midst of reading a good one."""

    fault: str = ""

    def run(self, source, listener):
        def progress(seconds, _):
            if seconds > 1 and self.fault == "crash":
                ctypes.string_at(0)
            if seconds > 1 and self.fault == "hang":
                ctypes.PyDLL(None).sleep(1000)  # In C, and holding the interpreter's lock.

        return super().run(source, Listener(progress, listener.found))


def workers_of(process):
    return [child for child in process.children(recursive=True) if "spawn_main" in " ".join(child.cmdline())]


def test_a_hang_or_a_crash_costs_one_input(place, originals):
    job = (Input(str(originals / "bunny.mp4")), str(place), Limits(max_stall=5))
    jobs = [Faulty(*job, fault=fault) for fault in ("", "hang", "crash", "", "crash", "")]
    outcomes = [str(each.error or each.result.verdict) for each in pool.run(jobs, 2) if isinstance(each, Finished)]
    crash, hang = "the worker that read it died (Segmentation fault)", "reading it made no progress for 5 s (max_stall)"
    assert outcomes == [Verdict.MATCH, hang, crash, Verdict.MATCH, crash, Verdict.MATCH]
    assert workers_of(psutil.Process()) == []


def test_a_source_that_stalls_is_named_and_the_rest_are_done(run, place, originals, tmp_path):
    os.mkfifo(tmp_path / "stuck.mp4")
    sources = (tmp_path / "stuck.mp4", originals / "bunny.mp4")
    done = run("detect", *sources, "--catalog", place, "--max-stall", "5", "--format", "json", "--jobs", "1", status=1)
    assert [each["verdict"] for each in json.loads(done.stdout)] == [None, "match"]
    assert "stuck.mp4: reading it made no progress" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_no_worker_and_a_whole_catalog(program, shorts, number, tmp_path):
    os.mkfifo(tmp_path / "stuck.mp4")
    command = [*program, "add", shorts[0], tmp_path / "stuck.mp4", "--catalog", tmp_path / "c", "--max-stall", "1000"]
    command = ["env", "--default-signal=INT", *command]  # A shell's background jobs inherit an ignored SIGINT.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline().startswith(b"added")
        workers = workers_of(psutil.Process(process.pid))
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # A terminal signals the group.
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (128 + number, -signal.SIGKILL)
    assert workers
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    with Catalog(tmp_path / "c") as catalog:
        assert ([each.id for each in catalog.page()], catalog.check()) == (["0.mp4"], [])


def test_a_terminal_gets_a_progress_bar(program, place, originals):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([*program, "detect", originals / "bunny.mp4", "--catalog", place], stderr=theirs, check=True)
    assert b"detecting:   0%" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_huge_frames_are_refused_within_a_cap_on_memory(program, place, tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(100_000))
    command = ["sh", "-c", 'ulimit -d 1000000 && exec "$@"', "sh", *program, "detect", tmp_path / "huge.y4m"]
    done = subprocess.run([*command, "--catalog", place], capture_output=True, text=True, timeout=120)
    assert (done.returncode, "16000x16000" in done.stderr and "max_pixels" in done.stderr) == (1, True)


def test_an_eight_times_larger_file_takes_no_more_memory(program, place, video, tmp_path):
    part = video([*footage.real("bigbuckbunny"), *footage.scene(70, 35)], "ts").read_bytes()
    peaks = []
    for times in (2, 16):
        (tmp_path / "long.ts").write_bytes(part * times)
        command = [*program, "detect", tmp_path / "long.ts", "--catalog", place, "--format", "jsonl"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert len(process.stdout.readlines()) == times
            peaks.append(os.wait4(process.pid, 0)[2].ru_maxrss)
    assert peaks[1] < 1.1 * peaks[0]
