"""Spreads one long file over several processes, and joins what they find."""

import multiprocessing
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from math import inf

from framefuse import names, pipeline
from framefuse.batch import pool
from framefuse.batch.events import Finished, Listener, Progressed
from framefuse.batch.inputs import Input
from framefuse.catalog.places import Place
from framefuse.catalog.records import Records
from framefuse.catalog.store import Store
from framefuse.detection import Detection
from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.local import LocalStages, Question
from framefuse.names import Source
from framefuse.querying import LocalQuery
from framefuse.results import Copy, Outcome, Ruling, Verdict
from framefuse.spans import Pair
from framefuse.video.cutting import OVERLAP, Cut, divisible_seconds
from framefuse.video.damage import Damage
from framefuse.video.reader import Progress, open_video

SHORTEST_PART = 120.0
"""Seconds. A shorter one would spend too much on the start of its process, and on its overlap."""

_SPARE_PART = 600.0  # Seconds, from which a worker gets several parts, so that none is left waiting for a dear one.
_MOST_ROUNDS = 3


@dataclass(frozen=True)
class Findings:
    """Of one part."""

    copies: list[Copy]
    own: Pair
    outcome: Outcome
    damage: Damage


@dataclass(frozen=True)
class Part:
    """A job."""

    input: Input
    place: Place
    limits: Limits
    question: Question
    span: Pair
    is_last: bool

    def run(self, source: Source, listener: Listener) -> Findings:
        (store, stages), (start, stop) = _opened(self.place, self.limits), self.span
        edition, cut = self.question.edition, Cut(start, inf if self.is_last else stop)

        def progress(seconds: float, _total: float | None) -> None:
            if listener.progress:
                listener.progress(seconds - start, stop - start)

        with open_video(source, self.limits, progress, rough=True, cut=cut) as video:
            judge = pipeline.LocalJudge(edition.preset, video, Records(store, edition.name))
            query = LocalQuery(stages.extraction(edition), video)
            detection = Detection(pipeline.detect(query, stages.searcher(self.question), judge))
            return Findings(list(detection), cut.own, detection.outcome, video.damage)


@lru_cache(1)
def _opened(place: Place, limits: Limits) -> tuple[Store, LocalStages]:
    store = Store.open(place)
    return store, LocalStages(store, limits)


def divide(source: Source, place: Place, limits: Limits, question: Question, workers: int) -> list[Part]:
    """None if it is better read in one pass, or cannot be read otherwise."""
    if workers < 2 or not isinstance(source, str | os.PathLike) or names.is_stream(source):
        return []
    seconds = divisible_seconds(source, limits) if os.path.isfile(source) else 0.0
    rounds = min(max(seconds // (workers * _SPARE_PART), 1), _MOST_ROUNDS)
    if (count := int(min(workers * rounds, seconds // SHORTEST_PART))) < 2:
        return []
    spans = pairwise([*(seconds * n / count for n in range(count)), seconds])
    return [Part(Input(os.fspath(source)), place, limits, question, span, span[1] == seconds) for span in spans]


def rulings(parts: Sequence[Part], workers: int, progress: Progress | None) -> Generator[Ruling, None, Outcome]:
    """As `pipeline.detect`."""
    held: list[Copy] = []
    outcomes, damage = [], Damage()
    try:
        for findings in _run(parts, workers, progress):
            start, stop = findings.own
            copies = joined(held, [each for each in findings.copies if each.query_start < stop], start)
            held = [each for each in copies if each.query_end > stop - OVERLAP / 2]
            outcomes.append(findings.outcome)
            damage.absorb(findings.damage, findings.own)
            yield Ruling([each for each in copies if each not in held], seconds=findings.outcome.seconds)
    except InputError:
        yield Ruling(held)
        raise
    yield Ruling(held, seconds=outcomes[-1].seconds)
    if error := damage.error():
        raise error
    verdicts = {each.verdict for each in outcomes}
    verdict = next(each for each in Verdict if each in verdicts)
    return replace(outcomes[-1], verdict=verdict, generation=min(each.generation for each in outcomes))


def _run(parts: Sequence[Part], workers: int, progress: Progress | None) -> Iterator[Findings]:
    # This may be a worker itself. A daemon may have no children, lest they outlive it, but these end with it.
    multiprocessing.current_process().daemon = False
    shares, seconds = [0.0] * len(parts), parts[-1].span[1]
    with closing(pool.run(parts, workers)) as events:
        for event in events:
            if isinstance(event, Progressed) and progress:
                shares[event.index] = event.share or 0
                progress(seconds * sum(shares) / len(shares), seconds)
            elif isinstance(event, Finished):
                if event.error:
                    raise event.error
                assert event.result
                yield event.result


def joined(earlier: Sequence[Copy], later: Sequence[Copy], border: float) -> list[Copy]:
    """The copies of two parts as one list. Around the border, both have seen the same."""
    copies, rest = [], list(later)
    for copy in earlier:
        if twins := [each for each in rest if _is_twin(copy, each)]:
            twin = min(twins, key=lambda each: abs(_reference_at(each, copy.query_end) - copy.reference_end))
            rest.remove(twin)
            copy = _spliced(copy, twin)
        copies.append(copy)
    return copies + [each for each in rest if each.query_end > border]


def _is_twin(first: Copy, second: Copy) -> bool:
    shared = min(first.query_end, second.query_end) - max(first.query_start, second.query_start)
    shortest = min(first.query_end - first.query_start, second.query_end - second.query_start, OVERLAP / 2)
    is_in_place = first.moves or second.moves or first.query_region.overlap(second.query_region) > 0.4
    return first.reference == second.reference and shared > shortest / 2 and is_in_place


def _reference_at(copy: Copy, time: float) -> float:
    return copy.reference_start + (time - copy.query_start) * copy.speed


def _spliced(first: Copy, second: Copy) -> Copy:
    lengths = [each.query_end - each.query_start for each in (first, second)]
    share, last = lengths[1] / sum(lengths), max(first, second, key=lambda each: each.query_end)
    return replace(
        second if share > 0.5 else first,
        query_start=first.query_start,
        reference_start=first.reference_start,
        query_end=last.query_end,
        reference_end=last.reference_end,
        score=round(first.score + share * (second.score - first.score), 3),
        speed=round(first.speed + share * (second.speed - first.speed), 2),
        moves=first.moves or second.moves,
    )
