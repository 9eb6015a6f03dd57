"""Queries against a catalog that is padded with distractors.

python benchmarks/scale.py CATALOG FOOTAGE QUERIES WORK --hours 200 --hours 2000

Real distractors are FOOTAGE, negated and shuffled in tiles, so that it is no longer a copy. The rest are drawn
from those: their words come as often, and their signatures are real ones with a few bits flipped. A drawn reference
borrows a real distractor's pictures, so a false candidate costs what it would. WORK/found-* has the copies.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import itertools
import json
import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

import av
import click
import numpy as np
import sqlalchemy as sa

from framefuse import Catalog
from framefuse.arrays import Pixels
from framefuse.batch.inputs import expand
from framefuse.catalog import compaction, schema
from framefuse.catalog.store import FILE_COLUMNS, File, state_of
from framefuse.demo.editing import write
from framefuse.index import segment
from framefuse.indexes import FRAMES
from framefuse.packing import grouped, pack, part_of, unpack

COLLECTION = "distractors"


def disguised(path: str, seed: int) -> Iterator[Pixels]:
    order = np.random.default_rng(seed).permutation(6)
    with av.open(path) as container:
        for frame in container.decode(video=0):
            pixels = 255 - frame.to_ndarray(width=192, height=108, format="rgb24")
            tiles = pixels.reshape(2, 54, 3, 64, 3).swapaxes(1, 2).reshape(6, 54, 64, 3)[order]
            yield tiles.reshape(2, 3, 54, 64, 3).swapaxes(1, 2).reshape(108, 192, 3)


def add_real(place: Path, seed: int, path: str) -> None:
    video = write(place.parent / f"distractor-{seed}.mp4", disguised(path, seed), options={"preset": "ultrafast"})
    with Catalog(place) as catalog:
        catalog.add(video, collection=COLLECTION, check=False)
    video.unlink()


def add_drawn(place: Path, hours: float) -> None:
    """Until the catalog holds so many hours."""
    catalog = Catalog(place)
    store, videos = catalog.store, schema.references
    with store.database.reading() as connection:
        edition = state_of(connection).edition
        real = sa.select(videos, schema.records.c.file).join(schema.records, schema.records.c.number == videos.c.number)
        donors = {row.number: row for row in connection.execute(real.where(videos.c.collection == COLLECTION))}
        listed = sa.select(*FILE_COLUMNS, schema.segments.c.members).where(
            schema.segments.c.file == schema.files.c.name
        )
        rows = connection.execute(listed).all()
    parts = []
    for row in rows:
        members = np.frombuffer(row.members, "<i8")
        if (is_donor := np.isin(members, list(donors))).any():
            parts.append((part_of(unpack(store.files.map(File(*row[:3]))), FRAMES), np.where(is_donor, members, -1)))
    model = segment.merge(parts)
    order = [donors[number] for _, numbers in parts for number in numbers.tolist() if number >= 0]
    model_hours = sum(donor.seconds for donor in order) / 3600
    while (missing := hours - catalog.statistics().hours) > model_hours / 2:
        times = min(round(missing / model_hours), int(0.95 * compaction.LARGEST / (10 * len(model.entries))))
        data = pack(grouped({FRAMES: drawn(model, times, np.random.default_rng(round(missing)))._asdict()}))
        with store.changing_with(("segments", data)) as (connection, (name,)):
            numbers = (state_of(connection).generation << 32) + np.arange(times * len(order))
            pairs = list(zip(numbers.tolist(), order * times, strict=True))
            described = [
                {**donor._asdict(), "number": n, "id": f"drawn-{n}", "collection": "drawn"} for n, donor in pairs
            ]
            connection.execute(videos.insert(), described)
            connection.execute(
                schema.records.insert(), [{"number": n, "edition": edition, "file": d.file} for n, d in pairs]
            )
            connection.execute(
                schema.segments.insert(), {"file": name, "edition": edition, "members": numbers.tobytes()}
            )


def drawn(model: segment.Segment, times: int, random: np.random.Generator) -> segment.Segment:
    """`times` as much as the model. Each posting keeps its word, and goes to a random keyframe and place."""
    count, pose_mask = times * len(model.entries), (1 << segment.POSE_BITS) - 1
    keyframes = np.tile(model.keyframes, times)
    keyframes["reference"] += np.repeat(np.arange(times, dtype="u4") * len(model.references), len(model.keyframes))
    bits = (random.integers(1 << 32, size=count, dtype="u4") for _ in range(2))
    signatures = np.repeat(model.signatures, times) ^ next(bits) & next(bits)
    owners = np.repeat(np.arange(len(keyframes), dtype="u4"), keyframes["length"])[random.integers(count, size=count)]
    stems = np.repeat(model.stems(), times)
    owners = np.sort(stems.astype("u8") << 32 | owners).astype("u4")
    entries = owners << segment.POSE_BITS | np.repeat(model.entries & pose_mask, times)
    columns = [[stems, signatures, entries, random.choice(model.places, count)]]
    return segment.assemble(int(model.shape[0]), columns, keyframes, np.tile(model.references, times))


def measure(plain_place: str, padded_place: Path, queries: list[str], found: Path) -> str:
    started = time.perf_counter()
    for path in padded_place.glob("files/*/segments/*"):  # Into the page cache, if they are not there.
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
    reading, started = time.perf_counter() - started, time.perf_counter()
    catalogs = {"padded": Catalog(padded_place), "plain": Catalog(plain_place)}
    catalogs["padded"].detect(queries[0]).close()  # This maps the index, and checks it against its checksums.
    opening, cpu = time.perf_counter() - started, dict.fromkeys(catalogs, 0.0)
    list(catalogs["padded"].detect(queries[0]))
    lines: dict[str, list[str]] = {name: [] for name in catalogs}
    for query, name in itertools.product(queries, catalogs):  # In turns, so that the machine's load falls on both.
        started = time.process_time()
        lines[name] += (json.dumps({"query": query, **asdict(copy)}) + "\n" for copy in catalogs[name].detect(query))
        cpu[name] += time.process_time() - started
    for name in catalogs:
        found.with_suffix(f".{name}.jsonl").write_text("".join(lines[name]))
    size, peak = catalogs["padded"].statistics(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return (
        f"{size.hours:.0f} h, {size.index_bytes / 1e6:.0f} MB in {size.segments} segments: "
        f"read in {reading:.2f} s, then opens in {opening:.2f} s, "
        f"CPU {cpu['padded']:.1f} s against {cpu['plain']:.1f} s ({cpu['padded'] / cpu['plain']:.2f}), "
        f"peak {peak:.0f} MB"
    )


@click.command()
@click.argument("place")
@click.argument("footage")
@click.argument("queries")
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--hours", type=float, multiple=True)
def main(place: str, footage: str, queries: str, work: Path, hours: tuple[float, ...]) -> None:
    paths, padded = [each.source for each in expand([queries])], work / "padded"
    if not padded.exists():
        Catalog(place).copy_to(padded)
        clips = [each.source for each in expand([footage]) if each.must_be_video]
        with ProcessPoolExecutor() as adders:
            list(adders.map(add_real, [padded] * len(clips), range(len(clips)), clips))
    # A new process for each step, so that each measures its own memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for each in sorted(hours):
            pool.submit(add_drawn, padded, each).result()
            print(pool.submit(measure, place, padded, paths, work / f"found-{each:.0f}").result(), flush=True)


if __name__ == "__main__":
    main()
