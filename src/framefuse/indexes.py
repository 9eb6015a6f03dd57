"""A preset's indexes as one: a segment holds a part for frames, for lenses, or for both."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from framefuse.arrays import Arrays, Integers
from framefuse.clues import Candidates, Moment, Shortlist, joined
from framefuse.packing import grouped, part_of
from framefuse.presets import Preset
from framefuse.stages import Index, Searcher

FRAMES, LENSES = "index", "lens_index"

Answers = Mapping[str, Sequence[Sequence[Shortlist]]]
"""For each kind of index, for each of its shards, a shortlist for each question."""


class Indexes:
    def __init__(self, preset: Preset, kinds: Iterable[str] = (FRAMES, LENSES)) -> None:
        self.by_kind: dict[str, Index[Any, Any]] = {kind: index for kind in kinds if (index := preset.create(kind))}

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        return grouped(
            {
                kind: index.merge([(part_of(segment, kind), numbers) for segment, numbers in segments])
                for kind, index in self.by_kind.items()
            }
        )

    def summarise(self, segment: Arrays) -> Arrays:
        return grouped({kind: index.summarise(part_of(segment, kind)) for kind, index in self.by_kind.items()})

    def load(self, segment: Arrays) -> dict[str, Any]:
        return {kind: index.load(part_of(segment, kind)) for kind, index in self.by_kind.items()}

    def open(
        self, segments: Sequence[tuple[dict[str, Any], Integers]], summaries: Sequence[Arrays]
    ) -> dict[str, Searcher[Any]]:
        return {
            kind: index.open(
                [(loaded[kind], numbers) for loaded, numbers in segments], [part_of(each, kind) for each in summaries]
            )
            for kind, index in self.by_kind.items()
        }

    def conclude(self, answers: Answers) -> Candidates:
        return joined(
            [
                self.by_kind[kind].conclude(shortlists)
                for kind, by_shard in answers.items()
                for shortlists in zip(*by_shard, strict=True)
            ]
        )


def questions(moment: Moment) -> dict[str, Sequence[Any]]:
    """For each kind of index that has something to be asked."""
    asked: dict[str, Sequence[Any]] = {FRAMES: moment.views, LENSES: moment.lenses}
    return {kind: each for kind, each in asked.items() if each}
