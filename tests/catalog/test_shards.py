import dataclasses

import footage

from framefuse import Catalog
from framefuse.catalog import compaction
from framefuse.presets import DEFAULT, Choice


def test_four_shards_give_the_same_copies_as_one(originals, shorts, video, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "LARGEST", 0)  # Each reference keeps a segment of its own.
    clips = [footage.real("bikes")[50:150], footage.scene(1, 3, start=9), footage.real("bigbuckbunny")]
    query = video([frame[:, ::-1] for clip in clips for frame in clip])
    with Catalog(tmp_path / "four") as four:
        four.create(dataclasses.replace(DEFAULT, index=Choice("bm25", {"shards": 4})))
        for path in (*sorted(originals.iterdir()), *shorts):
            four.add(path)
        four.copy_to(tmp_path / "one")
        assert four.statistics().segments == 9
        divided = list(four.detect(query))
    monkeypatch.undo()
    with Catalog(tmp_path / "one") as one:
        one.compact()
        assert one.statistics().segments == 1  # So one shard holds it all.
        assert list(one.detect(query)) == divided
    assert [copy.reference for copy in divided] == ["bikes.mp4", "lecture.mp4", "bunny.mp4"]
