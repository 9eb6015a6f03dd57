"""The same behaviour on SQLite with a folder, and on PostgreSQL with S3."""

import dataclasses
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import footage
import pytest
from servers import wait_for

from framefuse import Catalog, CatalogError, Change, ConflictError, InputError, UnknownReferenceError, UsageError
from framefuse.catalog.reader import Shard
from framefuse.presets import DEFAULT, Choice

OTHER_PRESET = dataclasses.replace(DEFAULT, name="coarse", extractor=Choice("keyframes", {"reference_points": 60}))


@pytest.fixture
def catalog(any_place):
    with Catalog(any_place) as catalog:
        yield catalog


def found(catalog, path, **more):
    return sorted(copy.reference for copy in catalog.detect(path, **more))


def test_adding_again_changes_nothing_and_another_video_needs_replacing(catalog, shorts, tmp_path):
    first = catalog.add(shorts[0], "film", labels={"owner": "a"})
    again = catalog.add(shutil.copy(shorts[0], tmp_path / "moved.mp4"), "film", labels={"owner": "b"})
    assert (first.change, again.change, again.reference) == (Change.ADDED, Change.UNCHANGED, first.reference)
    with pytest.raises(ConflictError, match="'film'"):
        catalog.add(shorts[1], "film")
    with pytest.raises(InputError):
        catalog.add(tmp_path / "missing.mp4", "film", replace=True)
    assert found(catalog, shorts[0]) == ["film"]
    assert catalog.add(shorts[1], "film", replace=True).change == Change.REPLACED
    assert (found(catalog, shorts[0]), found(catalog, shorts[1])) == ([], ["film"])
    assert catalog.add(shorts[1], "film", labels={"owner": "c"}, replace=True).reference.labels == {"owner": "c"}


def test_pages_labels_and_collections(catalog, shorts):
    for n in range(5):
        catalog.add(shorts[n % 2], f"id{n}", collection=f"c{n % 3}", labels={"odd": str(n % 2), "all": "'; --"})
    assert [each.id for each in catalog.page(2, after="id1")] == ["id2", "id3"]
    assert [each.id for each in catalog.references(labels={"odd": "1", "all": "'; --"})] == ["id1", "id3"]
    assert [each.id for each in catalog.references(collection="c1")] == ["id1", "id4"]
    assert found(catalog, shorts[0]) == ["id0", "id2", "id4"]
    assert found(catalog, shorts[0], collections=["c1", "c2"]) == ["id2", "id4"]
    with pytest.raises(UsageError, match="'typo'"):
        catalog.detect(shorts[0], collections=["typo"])


def test_a_removed_reference_is_gone_and_its_data_erased(catalog, any_place, shorts):
    catalog.add(shorts[0], "kept")
    alone = catalog.statistics()
    catalog.add(shorts[1], "gone")
    with pytest.raises(UnknownReferenceError):
        catalog.remove("gone", "unknown")
    catalog.disable("gone")
    assert found(catalog, shorts[1]) == []
    catalog.enable("gone")
    assert found(catalog, shorts[1]) == ["gone"]
    catalog.remove("gone")
    with Catalog(any_place) as restarted:
        for each in (catalog, restarted):
            assert (found(each, shorts[1]), found(each, shorts[0]), each.statistics()) == ([], ["kept"], alone)
    assert len(list(catalog.store.files.names())) == 2


def test_a_running_query_follows_changes(catalog, any_place, shorts, video):
    late, early, other = (footage.scene(seed, 2, size=(192, 108)) for seed in (100, 101, 102))
    catalog.add(shorts[1], "early")
    has_changed = False

    def change_once(seconds, _):
        nonlocal has_changed
        if seconds > 3 and not has_changed:
            has_changed = True
            with Catalog(any_place) as writer:
                writer.add(shorts[0], "late")
                writer.remove("early")
            reader, edition = catalog._stages.reader(frozenset(), Shard()), catalog.store.edition().name
            old = reader.snapshot
            wait_for(lambda: reader.latest(edition) is not old)

    assert found(catalog, video([*early, *other * 8, *late]), progress=change_once) == ["late"]


def _churn(place, path, name):
    with Catalog(place) as catalog:
        for n in range(8):
            catalog.add(path, f"{name}{n}", check=False)
            if n:
                catalog.remove(f"{name}{n - 1}")


def test_processes_create_add_remove_and_query_at_once(catalog, any_place, shorts):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool, ThreadPoolExecutor(2) as threads:
        writers = [pool.submit(_churn, any_place, shorts[1 + n], name) for n, name in enumerate("abc")]
        catalog.add(shorts[0], "steady")
        while not all(each.done() for each in writers):
            assert list(threads.map(found, [catalog] * 2, [shorts[0]] * 2)) == [["steady"]] * 2
        for each in writers:
            each.result()
    assert ([each.id for each in catalog.references()], catalog.check()) == (["a7", "b7", "c7", "steady"], [])


def test_a_copy_goes_from_embedded_to_shared_and_back(shared_place, shorts, tmp_path):
    places = [tmp_path / "first", shared_place, tmp_path / "last"]
    with Catalog(places[0]) as first:
        first.add(shorts[0], "a", labels={"k": "v"})
        first.add(shorts[1], "b")
        first.disable("b")
        first.copy_to(places[1])
        with pytest.raises(CatalogError, match="already"):
            first.copy_to(places[1])
        listed = first.page()
    with Catalog(shared_place.partition("?")[0]) as shared:
        shared.copy_to(places[2])
    with Catalog(places[2].rename(tmp_path / "moved")) as last:
        assert (last.page(), last.check(), found(last, shorts[0])) == (listed, [], ["a"])
        last.add(shorts[2], "c")
        assert found(last, shorts[2]) == ["c"]


def test_queries_follow_the_settings_that_made_the_catalog(catalog, any_place, shorts):
    catalog.create(OTHER_PRESET)
    catalog.add(shorts[0], "a")
    with Catalog(any_place) as later:
        assert (later.statistics().preset, found(later, shorts[0])) == ("coarse", ["a"])
        with pytest.raises(UsageError, match="other settings"):
            later.create("default")


def test_a_rebuild_resumes_names_what_is_gone_and_switches_in_one_step(catalog, shorts, tmp_path):
    for n in range(3):
        catalog.add(shutil.copy(shorts[n], tmp_path))
    (tmp_path / "1.mp4").unlink()
    shutil.copy(shorts[5], tmp_path / "2.mp4")
    rebuild = catalog.begin_rebuild(OTHER_PRESET)
    good, gone, changed = rebuild.pending()
    rebuild.redo(good)
    for reference, cause in ((gone, "No such file"), (changed, "another video")):
        with pytest.raises(InputError, match=cause):
            rebuild.redo(reference)
    assert (rebuild.switch(), catalog.statistics().preset, found(catalog, shorts[1])) == (False, "default", ["1.mp4"])

    shutil.copy(shorts[1], tmp_path)
    catalog.remove("2.mp4")
    catalog.add(shorts[3])
    resumed = catalog.begin_rebuild(OTHER_PRESET)
    assert [each.id for each in resumed.pending()] == ["1.mp4", "3.mp4"]
    for reference in resumed.pending():
        resumed.redo(reference)
    assert (resumed.switch(), catalog.statistics().preset, catalog.check()) == (True, "coarse", [])
    assert [found(catalog, path) for path in shorts[:4]] == [["0.mp4"], ["1.mp4"], [], ["3.mp4"]]
    assert len(list(catalog.store.files.names())) == 4


def test_a_folder_that_cannot_be_looked_into_is_not_taken_for_one_with_no_catalog(tmp_path):
    (tmp_path / "loop").symlink_to("loop")  # Unlike a missing permission, this stops root too.
    with pytest.raises(CatalogError, match="cannot be opened: Too many levels"):
        Catalog(tmp_path / "loop").page()
