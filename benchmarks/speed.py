"""CPU of `detect` beside FFmpeg's bare decoding of the same files, in one run.

python benchmarks/speed.py CATALOG QUERY...
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time

import click
from meters import ffmpeg, plain_decode

from framefuse import Catalog
from framefuse.batch.inputs import expand


@click.command()
@click.argument("place")
@click.argument("queries", nargs=-1, required=True)
def main(place: str, queries: tuple[str, ...]) -> None:
    paths = [each.source for each in expand(queries)]
    ours = theirs = starting = 0.0
    with Catalog(place) as catalog:
        list(catalog.detect(paths[0]))  # Start-up aside.
        for path in paths:  # In turns, so that a change in the machine's load falls on both.
            theirs += plain_decode(path)
            starting += ffmpeg("-version")
            before = time.process_time()
            list(catalog.detect(path))
            ours += time.process_time() - before
    print(f"{len(paths)} files: framefuse {ours:.2f} s, ffmpeg {theirs:.2f} s, ratio {ours / theirs:.2f}")
    print(f"without ffmpeg's own start-up of {starting:.2f} s: {ours / (theirs - starting):.2f}")


if __name__ == "__main__":
    main()
