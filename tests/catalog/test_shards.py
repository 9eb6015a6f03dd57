from types import SimpleNamespace

import footage

from framefuse import Catalog, Detection, pipeline
from framefuse.catalog import compaction
from framefuse.catalog.reader import Reader, Shard
from framefuse.indexes import questions
from framefuse.local import Question


def detect_in_shards(catalog, query, count):
    store, edition = catalog.store, catalog.store.edition()
    shards = [Reader(store, shard=Shard(number, count)).refresh() for number in range(count)]
    assert len({shard.layout for shard in shards}) == 1
    assert sum(shard.index_bytes for shard in shards) == catalog.statistics().index_bytes
    assert sum(shard.index_bytes > 0 for shard in shards) > 1

    def search(moment):
        answers = {kind: [each.shortlists(kind, asked) for each in shards] for kind, asked in questions(moment).items()}
        return shards[0].indexes.conclude(answers)

    searcher = SimpleNamespace(generation=0, unreachable=(), candidates=lambda moments: list(map(search, moments)))
    with catalog._stages.open(query, Question(edition, 0), None) as (video, judge):
        return list(Detection(pipeline.detect(video, searcher, judge)))


def test_four_shards_give_the_same_copies_as_one(originals, shorts, video, tmp_path, monkeypatch):
    clips = [footage.real("bikes")[50:150], footage.scene(1, 3, start=9), footage.real("bigbuckbunny")]
    query = video([frame[:, ::-1] for clip in clips for frame in clip])
    with Catalog(tmp_path) as catalog:
        footage.add_as_settled(catalog, [*sorted(originals.iterdir()), *shorts * 2], monkeypatch)
        assert catalog.statistics().segments == 15
        divided = detect_in_shards(catalog, query, 4)
        monkeypatch.setattr(compaction, "LARGEST", 1 << 28)
        catalog.compact()
        assert catalog.statistics().segments == 1
        assert list(catalog.detect(query)) == divided
    assert [copy.reference for copy in divided] == ["0-bikes.mp4", "2-lecture.mp4", "1-bunny.mp4"]


def test_one_more_shard_moves_only_its_own_share_of_the_segments():
    def owners(count):
        shards = [Shard(number, count) for number in range(count)]
        return [[each.number for each in shards if each.owns(str(name), is_settled=True)] for name in range(500)]

    moved = [after for before, after in zip(owners(4), owners(5), strict=True) if before != after]
    assert 70 < len(moved) < 130
    assert all(after == [4] for after in moved)
