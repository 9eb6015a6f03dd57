"""Runs randomly damaged files through `framefuse detect`, and counts what went wrong. Too slow for CI.

.venv/bin/python tests/fuzz.py 2000
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import footage
from inputs.test_bad_files import KINDS

from framefuse import Catalog
from framefuse.demo.editing import write


def damaged(data, choices):
    start, size = choices.randrange(len(data)), int(2 ** choices.uniform(0, 14))
    match kind := choices.choice(["cut off", "zeroed", "overwritten", "taken out", "bits flipped"]):
        case "cut off":
            return kind, data[:start]
        case "bits flipped":
            flipped = bytearray(data)
            for _ in range(choices.randint(1, 30)):
                flipped[choices.randrange(len(data))] ^= 1 << choices.randrange(8)
            return kind, bytes(flipped)
    filling = {"zeroed": bytes(size), "overwritten": choices.randbytes(size), "taken out": b""}[kind]
    return kind, data[:start] + filling + data[start + size :]


def outcome(entry):
    """The file shows the reference's seconds 2 to 4."""
    error = entry.get("error", "")
    for fault, sign in {"CRASH": "died", "HANG": "no progress", "BUG": "framefuse failed"}.items():
        if sign in error:
            return fault
    if any(copy["reference_start"] < 1.7 or copy["reference_end"] > 4.3 for copy in entry["copies"]):
        return "WRONG SPAN"
    if entry["copies"]:
        return "copy and error" if error else "copy"
    return "error" if error else "WRONG: CLEAN"


def main(count, folder):
    other, choices = footage.real("carphone_pristine"), random.Random(int(sys.argv[2]) if sys.argv[2:] else 1)
    clip = [*other[:25], *footage.real("bigbuckbunny")[50:100], *other[25:50]]
    files = {
        name: footage.encode(folder / name, clip, **{"options": {"g": "25"}, **how}).read_bytes()
        for name, how in {**KINDS, "index-last.mp4": {}}.items()
    }
    Catalog(folder / "catalog").add(write(folder / "bunny.mp4", footage.real("bigbuckbunny")))
    (folder / "damaged").mkdir()
    for number in range(count):
        name = choices.choice(list(files))
        kind, data = damaged(files[name], choices)
        (folder / "damaged" / f"{number} {kind} {name}").write_bytes(data)
    command = [sys.executable, "-m", "framefuse", "detect", "damaged", "--catalog", "catalog", "--format", "json"]
    entries = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)
    for entry in entries:
        if outcome(entry).isupper():
            print(outcome(entry), entry["query"], entry.get("error", entry["verdict"]))
    print(dict(Counter(map(outcome, entries))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), Path(temporary))
