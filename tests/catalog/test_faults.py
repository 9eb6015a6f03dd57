"""Nothing acknowledged is lost, and nothing half-written shows."""

import dataclasses
import multiprocessing
import os
import random
import resource
import signal
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
import sqlalchemy as sa

from framefuse import Catalog, CatalogError
from framefuse.catalog import bucket, store

KILLS = int(os.environ.get("KILLS", "8"))  # For each kind of catalog.


def found(catalog, path):
    return sorted(copy.reference for copy in catalog.detect(path))


def _change_for_ever(place, shorts, seed, report):
    """Says what it is about to do, and when that is done. Decoding is cached, so that the time goes to writing."""
    choices, catalog, cache = random.Random(seed), Catalog(place), {}
    contents = catalog._stages.describe
    for path in shorts:
        cache[path] = contents(path, catalog.store.edition(), None)
    catalog._stages.describe = lambda path, *_: cache[path]
    while True:
        ids = [each.id for each in catalog.references()]
        id, video = choices.choice("abcdef"), choices.choice([None, *range(len(shorts))])
        report.send((id, video))
        if video is not None:
            catalog.add(shorts[video], id, replace=True, check=False)
        elif id in ids:
            catalog.remove(id)
        else:
            catalog.compact()
        report.send(None)


def test_kills_at_random_moments(any_place, shorts, monkeypatch):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["framefuse.library"])
    moments, model, shorts = random.Random(1), {}, shorts[:3]
    with Catalog(any_place) as catalog:
        catalog.create()
        for seed in range(KILLS):
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=_run_with, args=(dict(os.environ), any_place, shorts, seed, sender))
            process.start()
            sender.close()
            messages = [receiver.recv()]
            time.sleep(moments.uniform(0, 0.4))
            process.kill()
            process.join()
            assert process.exitcode == -signal.SIGKILL
            with pytest.raises(EOFError):  # noqa: PT012
                while True:
                    messages.append(receiver.recv())
            for id, video in filter(None, messages[:-1]):
                model[id] = video
            outcomes = [model, {**model, messages[-1][0]: messages[-1][1]} if messages[-1] else model]
            model = {each.id: int(each.source[-5]) for each in catalog.references()}
            assert model in [{id: video for id, video in each.items() if video is not None} for each in outcomes]
            assert catalog.check() == []
            assert found(catalog, shorts[seed % 3]) == sorted(id for id in model if model[id] == seed % 3)

        now = time.time()
        monkeypatch.setattr(time, "time", lambda: now + store.WRITING_SECONDS + 1)
        catalog.store.sweep()
        monkeypatch.undo()
        statistics = catalog.statistics()
        assert len(list(catalog.store.files.names())) == statistics.references + statistics.segments


def _run_with(environment, *arguments):
    os.environ.update(environment)  # The fork server may be older than the S3 server.
    _change_for_ever(*arguments)


def _add_with_room_for(size, place, path):
    catalog = Catalog(place)
    contents = catalog._stages.describe(path, catalog.store.edition(), None)
    catalog._stages.describe = lambda *_: dataclasses.replace(contents, record=bytes(size + 1))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    catalog.add(path, "new")


@pytest.mark.parametrize("room", ["none", "for the database only"])
def test_a_full_disk(room, shorts, tmp_path):
    with Catalog(tmp_path / "catalog") as catalog:
        catalog.add(shorts[0], "old")
        size = 0 if room == "none" else (tmp_path / "catalog/catalog.sqlite").stat().st_size + 8192
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            adding = pool.submit(_add_with_room_for, size, tmp_path / "catalog", shorts[1])
        with pytest.raises(CatalogError, match="failed"):
            adding.result()
        assert ([each.id for each in catalog.page()], catalog.check(), found(catalog, shorts[0])) == (
            ["old"],
            [],
            ["old"],
        )
        assert len(list(catalog.store.files.names())) == 2


def test_a_database_restart(shared_place, postgres, shorts):
    with Catalog(shared_place) as catalog:
        catalog.add(shorts[0], "a")
        postgres.stop()
        try:
            for attempt in (lambda: catalog.add(shorts[1], "b"), lambda: found(catalog, shorts[0])):
                with pytest.raises(CatalogError, match="database"):
                    attempt()
        finally:
            postgres.start()
        catalog.add(shorts[2], "c")
        assert [found(catalog, path) for path in shorts[:3]] == [["a"], [], ["c"]]


def test_an_s3_outage(shared_place, s3, shorts, monkeypatch):
    monkeypatch.setattr(bucket, "_TIMEOUT", 2.0)
    with Catalog(shared_place) as catalog:
        catalog.add(shorts[0], "a")
        s3.process.send_signal(signal.SIGSTOP)
        try:
            for attempt in (lambda: catalog.add(shorts[1], "b"), lambda: found(catalog, shorts[0])):
                with pytest.raises(CatalogError, match="s3://"):
                    attempt()
        finally:
            s3.process.send_signal(signal.SIGCONT)
        catalog.add(shorts[2], "c")
        assert ([found(catalog, path) for path in shorts[:3]], catalog.check()) == ([["a"], [], ["c"]], [])


@pytest.mark.parametrize("fault", ["a flipped bit", "emptied", "deleted"])
@pytest.mark.parametrize("kind", ["segments", "pictures"])
def test_a_damaged_file_is_named(any_place, shorts, kind, fault):
    with Catalog(any_place) as catalog:
        catalog.add(shorts[0], "a", check=False)  # The check would load the files while they are sound.
        files = catalog.store.files
        (name,) = (name for name in files.names() if name.startswith(kind))
        with catalog.store.database.reading() as connection:
            rows = connection.execute(sa.select(*store.FILE_COLUMNS)).all()
        data = bytearray(files.read(next(store.File(*row) for row in rows if row.name == name)))
        data[len(data) // 2] ^= 1
        files.delete(name)
        if fault != "deleted":
            files.put(name, bytes(data) if fault == "a flipped bit" else b"")
        with pytest.raises(CatalogError, match=name):
            found(catalog, shorts[0])
        assert [name in problem for problem in catalog.check()] == [True]
