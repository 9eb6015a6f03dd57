"""The time of `framefuse duplicates`, for drawn clips of two seconds of which every tenth has a mirrored copy.

python benchmarks/duplicates.py WORK 100 1000
"""

import json
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import click
import footage
from meters import ended_children

from framefuse.demo.editing import write


@click.command()
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("counts", nargs=-1, type=int)
def main(work: Path, counts: tuple[int, ...]) -> None:
    paths = [work / f"{number}.mp4" for number in range(max(counts))]
    for number, path in enumerate(paths):
        is_copy = number % 10 == 9
        clip = footage.scene(number - is_copy, 2, size=(192, 108))
        write(path, [frame[:, ::-1] for frame in clip] if is_copy else clip, options={"preset": "ultrafast"})
    for count in counts:
        wall, cpu = time.monotonic(), ended_children()
        command = [sys.executable, "-m", "framefuse", "duplicates", "--json", *paths[:count]]
        groups = [json.loads(line)["videos"] for line in subprocess.check_output(command).splitlines()]
        wall, cpu = time.monotonic() - wall, ended_children() - cpu
        right = sum(sorted(int(Path(each).stem) % 10 for each in group) == [8, 9] for group in groups)
        print(f"{count} files: {wall:.0f} s, {cpu:.0f} s of CPU; {right} right groups of {len(groups)}", flush=True)


if __name__ == "__main__":
    main()
