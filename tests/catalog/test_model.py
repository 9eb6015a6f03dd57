"""Any order of changes leaves what a plain dictionary would hold."""

import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from framefuse import Catalog, ConflictError, UnknownReferenceError
from framefuse.catalog import compaction

IDS, VIDEOS = st.sampled_from("abcd"), st.integers(0, 2)


def test_the_catalog_is_a_dictionary(shorts, tmp_path, monkeypatch):
    # As in a large catalog: several segments, and removed references that stay in them for a while.
    for name, value in {"_SMALL": 0, "_GROWTH": 1, "_CHEAP_TO_ERASE": 0, "_ERASE_SHARE": 0.6}.items():
        monkeypatch.setattr(compaction, name, value)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.catalog = Catalog(tempfile.mkdtemp(dir=tmp_path))
            self.catalog.create()
            self.videos, self.disabled = {}, set()

        @rule(id=IDS, video=VIDEOS, replace=st.booleans())
        def add(self, id, video, replace):
            if self.videos.get(id, video) != video and not replace:
                with pytest.raises(ConflictError):
                    self.catalog.add(shorts[video], id, check=False)
            else:
                self.catalog.add(shorts[video], id, replace=replace, check=False)
                self.videos[id] = video

        @rule(id=IDS, change=st.sampled_from(["remove", "disable", "enable"]))
        def change(self, id, change):
            if id not in self.videos:
                with pytest.raises(UnknownReferenceError):
                    getattr(self.catalog, change)(id)
                return
            getattr(self.catalog, change)(id)
            (self.disabled.add if change == "disable" else self.disabled.discard)(id)
            if change == "remove":
                del self.videos[id]

        @rule()
        def compact(self):
            self.catalog.compact()
            statistics = self.catalog.statistics()
            assert (statistics.awaiting_erasure, statistics.segments) == (0, bool(self.videos))

        @rule()
        def restart(self):
            self.catalog.close()

        @rule(video=VIDEOS)
        def detect(self, video):
            expected = [id for id in sorted(self.videos) if self.videos[id] == video and id not in self.disabled]
            assert sorted(copy.reference for copy in self.catalog.detect(shorts[video])) == expected

        @invariant()
        def is_sound(self):
            listed = {each.id: each.enabled for each in self.catalog.references()}
            assert (listed, self.catalog.check()) == ({id: id not in self.disabled for id in self.videos}, [])

        def teardown(self):
            self.catalog.close()

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=30))
