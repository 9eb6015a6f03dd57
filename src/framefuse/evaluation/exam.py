"""Plans and renders an exam. The same footage and seed give the same exam."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from framefuse.arrays import Pixels
from framefuse.demo.editing import RATE, write
from framefuse.errors import UsageError
from framefuse.evaluation.clips import Clip, Cut
from framefuse.evaluation.edits import COMPRESSION, EDITS, Frame
from framefuse.evaluation.scoring import Query, Span

SHORTEST_CLIP = 3.0
_FEWEST_CLIPS = 3


@dataclass(frozen=True)
class Plan:
    """One query."""

    truth: Query
    cuts: Sequence[Cut]
    size: tuple[int, int]
    backdrop: Clip
    seed: float

    def render(self, path: Path) -> None:
        change = EDITS[self.truth.edit](Random(self.seed))
        behind = Cut(self.backdrop, 0, int(self.backdrop.seconds * RATE))
        backdrops = itertools.chain.from_iterable(behind.pixels(self.size) for _ in itertools.count())

        def frames() -> Iterator[Pixels]:
            for number, pixels in enumerate(each for cut in self.cuts for each in cut.pixels(self.size)):
                yield change(Frame(pixels, number / RATE, backdrops.__next__))

        write(path, frames(), options={"preset": "superfast", "crf": str(COMPRESSION.get(self.truth.edit, 27))})


def plan(
    clips: Sequence[Clip], edits: Sequence[str], copies: int, clean: int, seed: int
) -> tuple[list[Clip], list[Plan]]:
    """Two thirds of the clips become references, and the rest is what surrounds the copies."""
    if unknown := [edit for edit in edits if edit not in EDITS]:
        raise UsageError(f"there is no edit named {unknown[0]!r}; there is: {', '.join(EDITS)}")
    usable = [clip for clip in clips if clip.seconds >= SHORTEST_CLIP]
    if len(usable) < _FEWEST_CLIPS:
        raise UsageError(f"an exam needs {_FEWEST_CLIPS} unrelated videos of {SHORTEST_CLIP:g} s or more")
    random = Random(seed)
    random.shuffle(usable)
    references, unrelated = usable[: len(usable) * 2 // 3], usable[len(usable) * 2 // 3 :]
    editor = _Editor(references, unrelated, random)
    timelines = [(edit, editor.timeline(edit, n < copies)) for edit in edits or EDITS for n in range(copies + clean)]
    random.shuffle(timelines)  # A query's name tells nothing of its content.
    plans = []
    for number, (edit, cuts) in enumerate(timelines):
        truth = Query(f"q{number:04}", edit, round(sum(cut.seconds for cut in cuts), 2), _copies_in(cuts, references))
        plans.append(Plan(truth, cuts, cuts[1].clip.size, random.choice(unrelated), random.random()))
    return references, plans


class _Editor:
    def __init__(self, references: Sequence[Clip], unrelated: Sequence[Clip], random: Random) -> None:
        self._references, self._unrelated, self._random = references, unrelated, random

    def timeline(self, edit: str, has_copy: bool) -> list[Cut]:
        middle = self._copied(edit) if has_copy else [self._filler(3, 12)]
        return [self._filler(2, 6), *middle, self._filler(2, 6)]

    def _copied(self, edit: str) -> list[Cut]:
        random = self._random
        reference = random.choice(self._references)
        match edit:
            case "montage":
                return [
                    self._cut(each, 2, 3.5) for each in random.sample(self._references, min(3, len(self._references)))
                ]
            case "glimpse":
                return [self._cut(reference, 1.1, 1.8)]
            case "speed":
                return [self._cut(reference, 5, 10, round(2 ** random.uniform(-1, 1.3), 2))]
            case "splice":
                whole = self._cut(reference, 8, 12)
                first = Cut(reference, whole.start, whole.frames // 2)
                return [first, self._filler(0.3, 0.8), Cut(reference, first.end, first.frames)]
        return [self._cut(reference, 3, 12)]

    def _filler(self, shortest: float, longest: float) -> Cut:
        return self._cut(self._random.choice(self._unrelated), shortest, longest)

    def _cut(self, clip: Clip, shortest: float, longest: float, speed: float = 1.0) -> Cut:
        seconds = min(self._random.uniform(shortest, longest), (clip.seconds - 0.1) / speed)
        start = int(self._random.uniform(0, clip.seconds - 0.1 - seconds * speed) * RATE) / RATE
        return Cut(clip, start, int(seconds * RATE), speed)


def _copies_in(cuts: Sequence[Cut], references: Sequence[Clip]) -> list[Span]:
    """A copy that resumes where it left off, after inserted frames, is one copy."""
    copies: list[Span] = []
    clock = 0.0
    for cut in cuts:
        if cut.clip in references:
            times = (round(each, 2) for each in (clock, clock + cut.seconds, cut.start, cut.end))
            copy = Span(cut.clip.name, *times)
            if copies and copies[-1].reference == copy.reference:
                copy = copies.pop()._replace(query_end=copy.query_end, reference_end=copy.reference_end)
            copies.append(copy)
        clock += cut.seconds
    return copies
