"""What decides whether a copy counts: a reference's terms, dismissals and policies. And the log of changes."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import NamedTuple

import sqlalchemy as sa

from framefuse import names
from framefuse.catalog import journal, references
from framefuse.catalog.journal import Actor
from framefuse.catalog.schema import dismissals, policies
from framefuse.catalog.schema import references as videos
from framefuse.catalog.store import Store
from framefuse.errors import UnknownReferenceError, UsageError
from framefuse.results import Action, Reference, Rule

MOST = 1000
"""Of a reference's excluded ranges, of its uploaders, and of a policy's rules."""


class Terms(NamedTuple):
    reference: Reference
    has_dismissals: bool


def of(store: Store, reference_id: str) -> Terms | None:
    """None if the reference has just been removed."""
    with store.database.reading() as connection:
        try:
            reference = references.load(connection, reference_id)
        except UnknownReferenceError:
            return None
        return Terms(reference, connection.execute(_dismissals_of(reference).limit(1)).first() is not None)


def change(
    store: Store,
    actor: Actor,
    reference_id: str,
    excluded: Sequence[tuple[float, float]] | None,
    uploaders: Collection[str] | None,
) -> Reference:
    """What is None stays as it is."""
    values = {}
    if excluded is not None:
        if not all(0 <= start < end < math.inf for start, end in excluded):
            raise UsageError("a range starts at 0 or later, and ends after it starts")
        values["excluded"] = sorted({(float(start), float(end)) for start, end in excluded})
    chosen = (
        {} if uploaders is None else {"uploaders": sorted({names.checked("an uploader", each) for each in uploaders})}
    )
    lists: dict[str, Sequence[object]] = {**values, **chosen}
    if any(len(each) > MOST for each in lists.values()):
        raise UsageError(f"a reference has at most {MOST} ranges, and as many uploaders")
    with store.database.changing() as connection:
        reference = references.load(connection, reference_id, actor.scope)
        for name, value in lists.items():
            connection.execute(videos.update().where(videos.c.id == reference.id).values({name: json.dumps(value)}))
            journal.note(connection, actor, f"set {name}", reference.collection, reference.id, json.dumps(value))
        return references.load(connection, reference_id)


def set_dismissed(store: Store, actor: Actor, query: str, reference_id: str, *, dismissed: bool) -> None:
    """By the content of both, so it holds under any name of the query, and for no other video under that id."""
    with store.database.changing() as connection:
        reference = references.load(connection, reference_id, actor.scope)
        pair = {"reference_id": reference.id, "reference_digest": reference.digest, "query_digest": query}
        connection.execute(dismissals.delete().filter_by(**pair))
        if dismissed:
            connection.execute(dismissals.insert(), pair)
        journal.note(
            connection, actor, "dismiss" if dismissed else "restore", reference.collection, reference.id, query
        )


def is_dismissed(store: Store, query: str, reference: Reference) -> bool:
    with store.database.reading() as connection:
        return connection.execute(_dismissals_of(reference).filter_by(query_digest=query)).first() is not None


def set_policy(store: Store, actor: Actor, collection: str, rules: Sequence[Rule]) -> None:
    if len(rules) > MOST:
        raise UsageError(f"a policy has at most {MOST} rules")
    text = json.dumps([asdict(rule) for rule in rules])
    with store.database.changing() as connection:
        connection.execute(policies.delete().filter_by(collection=collection))
        if rules:
            connection.execute(policies.insert(), {"collection": collection, "rules": text})
        journal.note(connection, actor, "set policy", collection, "", text)


def policy(store: Store, collection: str) -> list[Rule]:
    with store.database.reading() as connection:
        text = connection.scalar(sa.select(policies.c.rules).filter_by(collection=collection))
    return [Rule(Action(each.pop("action")), **each) for each in json.loads(text or "[]")]


def _dismissals_of(reference: Reference) -> sa.Select[*tuple[object, ...]]:
    return dismissals.select().filter_by(reference_id=reference.id, reference_digest=reference.digest)
