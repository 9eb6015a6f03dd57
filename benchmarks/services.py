"""The services as real processes on loopback. It needs the tools that scripts/test installs.

python benchmarks/services.py cpu CATALOG QUERY...         CPU against the embedded engine, and whether the copies agree
python benchmarks/services.py live CATALOG VIDEO START     how soon a copy that starts at START is announced
python benchmarks/services.py streams CATALOG VIDEO        many streams at once, and their lag
python benchmarks/services.py memory CATALOG VIDEO         one query of many hours, at full speed
python benchmarks/services.py kills CATALOG QUERY OTHER    kills under load, while OTHER is added and removed
python benchmarks/services.py overload CATALOG QUERY       throughput at up to three times the capacity
"""

import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import click
import servers
from meters import processes_of

from framefuse import BusyError, Catalog, CatalogError, InputError, LiveCopy, Phase, UnavailableError, Watched
from framefuse.batch.inputs import expand
from framefuse.names import absolute_place
from framefuse_client import Client


@contextmanager
def five(place, *settings, workers=1):
    roles = servers.apart(absolute_place(place), *settings, lens=True, workers=workers)
    with servers.running(*roles.values()), Client(roles["gateway"].address) as client:
        yield roles, client


def cpu_of(roles):
    return Counter(
        {name: sum(sum(each.cpu_times()[:2]) for each in processes_of(server)) for name, server in roles.items()}
    )


def watch_once_published(client, url):
    while True:
        with suppress(InputError), closing(client.watch(url)) as events:
            yield from events
        time.sleep(0.2)


@click.group()
def main():
    pass


@main.command()
@click.argument("place")
@click.argument("queries", nargs=-1)
def cpu(place, queries):
    paths, embedded, served, different = [each.source for each in expand(queries)], 0.0, Counter(), []
    with five(place) as (roles, client), Catalog(place) as catalog:
        for each in (catalog, client):
            list(each.detect(paths[0]))
        for path in paths:  # In turns, so that the machine's load falls on both.
            started, copies = time.process_time(), list(catalog.detect(path))
            embedded += time.process_time() - started
            before = cpu_of(roles)
            different += [path] * (list(client.detect(path)) != copies)
            served += cpu_of(roles) - before
    print(
        f"{served.total():.1f} s against {embedded:.1f} s ({served.total() / embedded:.2f}):",
        {k: round(v, 1) for k, v in served.items()},
    )
    print(f"other copies for {len(different)} of {len(paths)}", *different)


@main.command()
@click.argument("place")
@click.argument("video")
@click.argument("start", type=float)
def live(place, video, start):
    with servers.MediaMtx() as media, ThreadPoolExecutor() as pool:
        allowed = [word for kind in media.ports for word in ("--allow-source", media.url(kind))]
        with five(place, *allowed) as (_, client):
            sent = []

            def announced(kind):
                events = watch_once_published(client, media.url(kind, "cam"))
                next(each for each in events if isinstance(each, LiveCopy) and each.phase is Phase.STARTED)
                return time.monotonic()

            def on_frame(shown):
                sent.extend([time.monotonic()] * (shown >= start))
                return all(each.done() for each in watches.values())

            watches = {kind: pool.submit(announced, kind) for kind in media.ports}
            media.publish("cam", video, on_frame)
            print({kind: round(each.result(10) - sent[0], 2) for kind, each in watches.items()})


@main.command()
@click.argument("place")
@click.argument("video")
@click.option("--count", default=40)
def streams(place, video, count):
    lags, found, stop = {}, Counter(), threading.Event()

    def follow(client, url, number):
        for event in watch_once_published(client, url):
            if isinstance(event, Watched):
                lags[number] = event.lag
            found[event.phase.value if isinstance(event, LiveCopy) else type(event).__name__] += 1
            if stop.is_set():
                return

    with (
        servers.MediaMtx() as media,
        five(place, "--allow-source", media.url("rtsp"), "--capacity", count, workers=2) as (roles, client),
    ):
        publisher = threading.Thread(target=media.publish, args=("cam", video))
        publisher.start()
        followers = [
            threading.Thread(target=follow, args=(client, media.url("rtsp", "cam"), number)) for number in range(count)
        ]
        for each in followers:
            each.start()
            time.sleep(0.2)
        while publisher.is_alive():
            before = cpu_of(roles)
            time.sleep(15)
            cores = (cpu_of(roles) - before).total() / 15
            print(
                f"{len(lags)} streams, worst lag {max(lags.values()):.2f} s, {cores:.2f} cores", dict(found), flush=True
            )
        stop.set()
        for each in followers:
            each.join()


@main.command()
@click.argument("place")
@click.argument("video")
@click.option("--repeats", default=1440, help="Of VIDEO, which must be an MPEG transport stream.")
def memory(place, video, repeats):
    data, numbers = Path(video).read_bytes(), iter(range(repeats))

    class Endless:
        def seekable(self):
            return False

        def read(self, _size):
            number = next(numbers, None)
            if number is None or number % (repeats // 8) == 0:
                sizes = {
                    name: sum(each.memory_info().rss for each in processes_of(server)) >> 20
                    for name, server in roles.items()
                }
                print(f"after {repeats if number is None else number} repeats, MiB: {sizes}", flush=True)
            return b"" if number is None else data

    with five(place, "--max-duration", "1e6") as (roles, client):
        detection = client.detect(Endless())
        print(f"{sum(1 for _ in detection)} copies in {detection.outcome.seconds / 3600:.1f} hours")


@main.command()
@click.argument("place")
@click.argument("query")
@click.argument("other")
@click.option("--count", default=50)
def kills(place, query, other, count):
    ends, stop = Counter(), threading.Event()

    def repeat(call, address):
        while not stop.is_set():
            try:
                with Client(address) as client:
                    ends[call(client)] += 1
            except UnavailableError, CatalogError:
                ends["retryable"] += 1
                time.sleep(0.3)
            except Exception as error:
                ends[repr(error)] += 1

    def detect(client):
        return "right" if list(client.detect(query)) == expected else "WRONG"

    def change(client):
        client.add(other, "passing")
        client.remove("passing")
        time.sleep(0.3)
        return "changed"

    expected = list(Catalog(place).detect(query))
    with five(place) as (roles, _), ThreadPoolExecutor() as pool:
        for call in (detect, change):
            pool.submit(repeat, call, roles["gateway"].address)
        for server in itertools.islice(itertools.cycle(roles.values()), count):
            time.sleep(0.7)
            server.kill()
            server.start()
        stop.set()
    print(f"{count} kills, {len(expected)} copies in the query:", dict(ends))


@main.command()
@click.argument("place")
@click.argument("query")
@click.option("--capacity", default=32)
@click.option("--seconds", default=20.0)
def overload(place, query, capacity, seconds):
    def caller(client, ends, stop):
        while not stop.is_set():
            try:
                list(client.detect(query))
                ends["done"] += 1
            except BusyError:
                ends["refused"] += 1
                time.sleep(1)

    with five(place, "--capacity", capacity, workers=2) as (_, client):
        for callers in (4, capacity, 3 * capacity):
            ends, stop, started = Counter(), threading.Event(), time.monotonic()
            with ThreadPoolExecutor(callers) as pool:
                calls = [pool.submit(caller, client, ends, stop) for _ in range(callers)]
                time.sleep(seconds)
                stop.set()
                for each in calls:
                    each.result()
            rate = ends["done"] / (time.monotonic() - started)
            print(f"{callers} callers: {rate:.2f} a second, {ends['refused']} refused")


if __name__ == "__main__":
    main()
