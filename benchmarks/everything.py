"""Times each operation through each interface, beside its floor. It needs FFmpeg, and the tools of scripts/test.

python benchmarks/everything.py EXAM WORK [--large CATALOG] [--only PATTERN]... [--skip PATTERN]...

The inputs are made from EXAM (see inputs.py), and kept in WORK. CATALOG has EXAM's references among many others, as
scale.py leaves them. A PATTERN chooses rows by their names, as in "detect 1080p-*" or "wall *".
"""

import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import functools
import statistics
import subprocess
import tempfile
import time
from fnmatch import fnmatch

import click
import inputs
import servers
from meters import cpu_of, plain_decode

from framefuse import Catalog
from framefuse.evidence.exhibits import Case, exhibits
from framefuse.evidence.page import render
from framefuse_client import Client

_VARIED = ["clip", "360p-h264", "1080p-hevc", "1080p-av1", "4k-h264", "1080p-h264-slides"]
ROWS = {
    "small": {
        "detect": inputs.NAMES,
        "add": [*_VARIED, "film"],
        "fingerprint": _VARIED,
        "report": ["360p-h264-copy", "1080p-h264-copy"],
        "duplicates": ["clip+360p-h264+360p-h264-copy+1080p-h264-copy"],
        "list": [""],
        "remove": [""],
    },
    "large": {"detect": ["clip", "360p-h264", "1080p-h264"], "add": ["360p-h264"], "list": [""], "remove": [""]},
}
_ID = "benchmark"
_ROUNDS = 3  # Of the decode and the library in turns. The one with the middle ratio counts.


def call(operation, catalog, paths):
    """Through a catalog or a client."""
    match operation:
        case "detect":
            list(catalog.detect(*paths))
        case "add":
            catalog.add(*paths, _ID)
        case "fingerprint":
            with tempfile.TemporaryFile() as out:
                catalog.fingerprint(*paths, out)
        case "report":
            copies = list(detection := catalog.detect(*paths, waived=True))
            render([Case("query", detection.outcome, exhibits(catalog, *paths, copies))])
        case "duplicates":
            catalog.duplicates(paths)
        case "list":
            list(catalog.references())
        case "remove":
            catalog.remove(_ID)


def command(operation, place, paths, work):
    one = [*paths, "--jobs", "1"]
    arguments = {
        "detect": ["detect", *one],
        "add": ["add", *one, "--id", _ID],
        "fingerprint": ["fingerprint", *paths, "--output", work / "fingerprint"],
        "report": ["detect", *one, "--report", work / "report.html"],
        "duplicates": ["duplicates", *one],
        "list": ["list"],
        "remove": ["remove", _ID],
    }
    program(*arguments[operation], FRAMEFUSE_CATALOG=str(place))


def program(*arguments, **variables):
    words = [sys.executable, "-m", "framefuse", *arguments]
    subprocess.run(words, env=os.environ | variables, check=True, capture_output=True)


def table(place, rows, make, work):
    """The command line's figure includes its start. The server is running and warm."""
    with servers.Framefuse("--catalog", place) as server, Client(server.address) as client, Catalog(place) as catalog:

        def timed(way, operation, *arguments):
            if operation == "remove":
                catalog.add(make("clip"), _ID, check=False)
            seconds = cpu_of(functools.partial(way, operation, *arguments), server)
            if operation == "add":
                catalog.remove(_ID)
            return seconds

        for each in (catalog, client):
            call("report", each, [make("360p-h264-copy")])
        for operation, name in rows:
            paths = [make(each) for each in name.split("+") if each]
            pairs = [
                (sum(map(plain_decode, paths)), timed(call, operation, catalog, paths))
                for _ in range(1 if name == "film" else _ROUNDS)
            ]
            floor, library = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
            line, served = timed(command, operation, place, paths, work), timed(call, operation, client, paths)
            against = f"{floor:.2f} | {library:.2f} | {library / floor:.2f}" if floor else f" | {library:.3f} | "
            print(f"| {operation} {name} | {against} | {line - library:+.2f} | {served / library:.2f} |", flush=True)


def wall(*arguments, times=1, **variables):
    def once():
        started = time.perf_counter()
        program(*arguments, **variables)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def first_run(*arguments):
    with tempfile.TemporaryDirectory() as empty:
        return wall(*arguments, NUMBA_CACHE_DIR=empty)


@click.command()
@click.argument("exam", type=click.Path(path_type=Path, resolve_path=True))
@click.argument("work", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--large", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--only", multiple=True, default=["*"])
@click.option("--skip", multiple=True)
def main(exam, work, large, only, skip):
    def is_wanted(name):
        return any(fnmatch(name, each) for each in only) and not any(fnmatch(name, each) for each in skip)

    make, small = functools.partial(inputs.make, exam=exam, folder=work / "inputs"), work / "catalog"
    program("add", exam / "references", "--no-check", "--catalog", small)
    for size, place in (("small", small), ("large", large)):
        rows = [(each, name) for each, names in ROWS[size].items() for name in names if is_wanted(f"{each} {name}")]
        if place and rows:
            print(f"\n| {size} catalog | FFmpeg, s | Library, s | Ratio | Command line, s more | gRPC, ratio |")
            table(place, rows, make, work)
    clip, cores = ("detect", make("clip-10"), "--catalog", small), str(os.cpu_count())
    walls = {
        "help": lambda: wall("--help", times=9),
        "clip": lambda: wall(*clip, times=9),
        "first run": lambda: first_run(*clip),
        "first run with no catalog": lambda: first_run(*clip[:2], "--against", clip[1]),
        "film on one core": lambda: wall("detect", make("film"), "--catalog", small, "--jobs", "1"),
        "film on all cores": lambda: wall("detect", make("film"), "--catalog", small, "--jobs", cores),
    }
    for name, measure in walls.items():
        if is_wanted(f"wall {name}"):
            print(f"wall {name}: {measure():.2f} s", flush=True)


if __name__ == "__main__":
    main()
