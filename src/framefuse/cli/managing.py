"""`framefuse list`, `remove`, `enable` and `disable`"""

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from typing import Any

import click

from framefuse import names, wording
from framefuse.cli import options, output
from framefuse.cli.options import option
from framefuse.jobs import Target, open_target
from framefuse.limits import Limits
from framefuse.results import Reference

_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@click.command("list")
@option("--collection", help="Only this collection.")
@options.labels("Only references with this label. Repeatable.")
@option("--limit", type=click.IntRange(1), metavar="N", help="At most this many. [default: all]")
@option("--after", metavar="ID", help="Start after this id, the last of the page before.")
@options.output_format
@options.target
def list_references(
    collection: str | None,
    labels: dict[str, str],
    limit: int | None,
    after: str | None,
    output_format: str,
    target: Target,
) -> None:
    """List the references, in the order of their ids."""
    found = open_target(target, Limits()).references(after=after, collection=collection, labels=labels)
    first = list(itertools.islice(found, 1))  # Any error comes before any output.
    page = itertools.islice(itertools.chain(first, found), limit)
    _WRITERS[output_format](page)
    if next(found, None):
        output.tell("there are more: pass the last id as --after")


@click.command()
@_ids
@options.target
def remove(ids: Sequence[str], target: Target) -> None:
    """Remove references: all of them, or none if one is unknown."""
    open_target(target, Limits()).remove(*ids)
    _confirm("removed", ids)


@click.command()
@_ids
@options.target
def disable(ids: Sequence[str], target: Target) -> None:
    """Keep references, and report no copy of them."""
    open_target(target, Limits()).disable(*ids)
    _confirm("disabled", ids)


@click.command()
@_ids
@options.target
def enable(ids: Sequence[str], target: Target) -> None:
    """Report copies of disabled references again."""
    open_target(target, Limits()).enable(*ids)
    _confirm("enabled", ids)


def _confirm(done: str, ids: Sequence[str]) -> None:
    for each in ids:
        output.write(f"{done} {wording.safe(names.printable_bytes(each))}")


def _row(reference: Reference) -> dict[str, Any]:
    source = reference.source and names.printable_bytes(reference.source)
    return {**asdict(reference), "source": source, "added_at": reference.added_at.isoformat(timespec="seconds")}


def _write_table(references: Iterable[Reference]) -> None:
    rows = [["ID", "LENGTH", "COLLECTION", "STATE", "LABELS"]]
    for each in references:
        state = "disabled" if not each.enabled else "enabled" if each.can_match else "too little picture"
        labels = ", ".join(f"{key}={value}" for key, value in each.labels.items())
        rows.append([each.id, wording.clock(each.seconds), each.collection, state, labels])
    output.write_columns(rows)


def _write_json_lines(references: Iterable[Reference]) -> None:
    for each in references:
        output.write_json_line(_row(each))


def _write_json(references: Iterable[Reference]) -> None:
    array = output.JsonArray()
    for each in references:
        array.add(_row(each))
    array.close()


def _write_csv(references: Iterable[Reference]) -> None:
    output.write_csv_row(each.name for each in fields(Reference))
    for each in references:
        lists = {
            name: json.dumps(getattr(each, name), ensure_ascii=False) for name in ("labels", "excluded", "uploaders")
        }
        output.write_csv_row((_row(each) | lists).values())


_WRITERS = {"table": _write_table, "jsonl": _write_json_lines, "json": _write_json, "csv": _write_csv}
