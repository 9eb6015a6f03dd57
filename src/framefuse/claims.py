"""From the copies that were found to those that count, and to a decision."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from framefuse.catalog import terms
from framefuse.catalog.store import Store
from framefuse.errors import InputError
from framefuse.results import Action, Copy, Coverage, Outcome, Reference, Ruling, Verdict, Waiver
from framefuse.spans import covered, without


class Claims:
    """For one query."""

    def __init__(self, store: Store, uploader: str | None, *, shows_waived: bool, is_live: bool) -> None:
        self._store, self._uploader, self._shows_waived, self._is_live = store, uploader, shows_waived, is_live
        self._held: list[tuple[Copy, Reference]] = []
        self._counted: dict[str, list[Copy]] = defaultdict(list)
        self._references: dict[str, Reference] = {}

    def apply(self, rulings: Generator[Ruling, None, Outcome]) -> Generator[Ruling, None, Outcome]:
        """A query is known by its content only at its end, so a copy that may have been dismissed waits until then."""
        seconds = 0.0
        with closing(rulings):
            while True:
                try:
                    ruling = next(rulings)
                except StopIteration as end:
                    outcome: Outcome = end.value
                    break
                except InputError:
                    if self._held:
                        yield Ruling([copy for copy, _ in self._held], seconds=seconds)
                    raise
                seconds = ruling.seconds
                ongoing = self._shown(copy for copy, _ in self._under_terms(ruling.ongoing))
                yield replace(ruling, complete=self._shown(self._ready(ruling.complete)), ongoing=ongoing)
        if self._held:
            yield Ruling(self._shown(self._released(outcome.digest)), seconds=outcome.seconds)
        return self._decided(outcome)

    def _under_terms(self, copies: Sequence[Copy]) -> Iterator[tuple[Copy, terms.Terms]]:
        for copy in copies:
            if known := terms.of(self._store, copy.reference):
                waiver = Waiver.ALLOWED if self._uploader in known.reference.uploaders else None
                rests = self._outside(copy, known.reference)
                yield from ((replace(rest, waived=waiver), known) for rest in rests)

    def _ready(self, copies: Sequence[Copy]) -> Iterator[Copy]:
        for copy, known in self._under_terms(copies):
            if known.has_dismissals and not (copy.waived or self._is_live):
                self._held.append((copy, known.reference))
            else:
                yield self._count(copy, known.reference)

    def _released(self, digest: str) -> Iterator[Copy]:
        for copy, reference in self._held:
            waiver = Waiver.DISMISSED if terms.is_dismissed(self._store, digest, reference) else None
            yield self._count(replace(copy, waived=waiver), reference)

    def _count(self, copy: Copy, reference: Reference) -> Copy:
        if not (copy.waived or self._is_live):
            self._counted[reference.id].append(copy)
            self._references[reference.id] = reference
        return copy

    def _shown(self, copies: Iterable[Copy]) -> list[Copy]:
        return [copy for copy in copies if self._shows_waived or not copy.waived]

    def _decided(self, outcome: Outcome) -> Outcome:
        coverage = tuple(self._coverage(self._references[each], outcome.seconds) for each in sorted(self._counted))
        verdict = outcome.verdict
        if verdict is Verdict.MATCH and not coverage:
            verdict = Verdict.INCOMPLETE if outcome.unreachable else Verdict.NO_MATCH
        # What could not be judged in full is never simply let through.
        is_in_doubt = bool(outcome.unreachable) or verdict is Verdict.TOO_LITTLE_PICTURE
        actions = [Action.REVIEW if is_in_doubt else Action.ALLOW, *(each.action for each in coverage)]
        return replace(outcome, verdict=verdict, coverage=coverage, action=max(actions, key=list(Action).index))

    def _coverage(self, reference: Reference, query_seconds: float) -> Coverage:
        copies = self._counted[reference.id]
        seconds = covered((copy.query_start, copy.query_end) for copy in copies)
        shown = covered((copy.reference_start, copy.reference_end) for copy in copies)
        shares = (min(seconds / max(query_seconds, 1e-3), 1), min(shown / max(reference.seconds, 1e-3), 1))
        figures = (round(seconds, 3), round(shares[0], 3), round(shares[1], 3), max(copy.score for copy in copies))
        fitting = (rule.action for rule in terms.policy(self._store, reference.collection) if rule.fits(*figures))
        return Coverage(reference.id, reference.collection, *figures, next(fitting, Action.REVIEW))

    def _outside(self, copy: Copy, reference: Reference) -> Iterator[Copy]:
        """The parts of a copy that show no excluded range."""
        whole = (copy.reference_start, copy.reference_end)
        rests = without(whole, [*reference.excluded, (reference.seconds, float("inf"))])
        if rests == [whole] or whole[0] == whole[1]:
            yield copy
        elif not reference.excluded:  # A verifier that has no pictures does not know where the reference ends.
            yield replace(copy, reference_start=min(whole[0], reference.seconds), reference_end=reference.seconds)
        else:
            shortest = self._store.edition().preset.create("verifier").shortest_copy  # Less is an inexact edge.
            pace = (copy.query_end - copy.query_start) / (whole[1] - whole[0])
            for start, end in rests:
                first, last = (round(copy.query_start + (time - whole[0]) * pace, 3) for time in (start, end))
                if last - first >= shortest:
                    yield replace(copy, query_start=first, query_end=last, reference_start=start, reference_end=end)
