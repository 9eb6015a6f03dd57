"""The time that one more reference takes, as a catalog fills with short ones.

python benchmarks/many.py CLIP CATALOG --count 100000

The clip is decoded once, since that does not depend on the catalog. Storing and compacting are real.
"""

import time

import click

from framefuse import Catalog


@click.command()
@click.argument("clip")
@click.argument("place")
@click.option("--count", default=100_000)
def main(clip: str, place: str, count: int) -> None:
    with Catalog(place) as catalog:
        catalog.create()
        for _ in range(2):  # The first time loads the kernels.
            started, contents = time.process_time(), catalog._stages.describe(clip, catalog.store.edition(), None)
        print(f"decoding and describing it takes {1e3 * (time.process_time() - started):.1f} ms")
        catalog._stages.describe = lambda *_: contents
        tenth = count // 10
        for first in range(0, count, tenth):
            wall, cpu = time.perf_counter(), time.process_time()
            for number in range(first, first + tenth):
                catalog.add(clip, f"{number * 7919 % count:08}", check=False)
            wall, cpu = (1e3 * each / tenth for each in (time.perf_counter() - wall, time.process_time() - cpu))
            print(f"up to {first + tenth}: {wall:.1f} ms each, {cpu:.1f} ms of CPU", flush=True)


if __name__ == "__main__":
    main()
