"""Groups the videos of a collection by the footage that they share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from framefuse.results import Copy, Group, Kind, Link
from framefuse.spans import covered

_WHOLE = 0.9  # The share of a video that must be in the other. Blank ends and inexact edges may take the rest.


def groups(lengths: Mapping[str, float], copies: Iterable[tuple[str, Copy]]) -> list[Group]:
    """`copies` has the name of each one's query. Videos that share nothing are in no group."""
    found: dict[tuple[str, str], list[Copy]] = defaultdict(list)
    for query, copy in copies:
        found[query, copy.reference].append(copy)
    links: dict[frozenset[str], Link] = {}
    for (query, reference), between in sorted(found.items(), key=lambda item: item[0]):
        link, pair = _link(query, reference, between, lengths), frozenset((query, reference))
        if pair not in links or link.seconds > links[pair].seconds:  # It is mostly found from both sides.
            links[pair] = link
    neighbours: dict[str, list[Link]] = defaultdict(list)
    for link in links.values():
        neighbours[link.first].append(link)
        neighbours[link.second].append(link)
    result, seen = [], set()
    for name in sorted(neighbours):
        members = [name] * (name not in seen)
        seen.add(name)
        for member in members:  # It grows meanwhile.
            new = {each for link in neighbours[member] for each in (link.first, link.second)} - seen
            members += new
            seen |= new
        if members := sorted(members):
            result.append(Group(members, [link for each in members for link in neighbours[each] if link.first == each]))
    return result


def _link(query: str, reference: str, copies: list[Copy], lengths: Mapping[str, float]) -> Link:
    spans = sorted((c.query_start, c.query_end, c.reference_start, c.reference_end) for c in copies)
    seconds = covered(each[:2] for each in spans), covered(each[2:] for each in spans)
    shares = [round(min(each / lengths[name], 1), 3) for each, name in zip(seconds, (query, reference), strict=True)]
    kind = Kind.WHOLE if min(shares) >= _WHOLE else Kind.CLIP if max(shares) >= _WHOLE else Kind.OVERLAP
    if (shares[0], reference) >= (shares[1], query):
        return Link(query, reference, kind, round(seconds[0], 3), shares[0], shares[1], spans)
    return Link(
        reference, query, kind, round(seconds[1], 3), shares[1], shares[0], sorted((c, d, a, b) for a, b, c, d in spans)
    )
