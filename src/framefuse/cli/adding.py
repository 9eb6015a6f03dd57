"""`framefuse add`"""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace as replaced
from pathlib import Path

import click

import framefuse
from framefuse import names, wording
from framefuse.batch.events import Finished
from framefuse.batch.inputs import Input, expand
from framefuse.batch.lists import read_list
from framefuse.cli import options, output
from framefuse.cli.options import option
from framefuse.cli.running import Batch
from framefuse.errors import UsageError
from framefuse.jobs import Add, Target
from framefuse.limits import Limits
from framefuse.results import Added, Reference

TOO_BLANK = "it has too little picture ever to be found"


@click.command()
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@option("--id", "reference_id", help="For a single video. [default: its file name, or its path below the folder]")
@option("--list", "listing", type=click.Path(path_type=Path), help="A CSV or JSON Lines file of sources to add.")
@option("--collection", default=names.DEFAULT_COLLECTION, show_default=True)
@options.labels("Give the references a label. Repeatable.")
@option("--replace", is_flag=True, help="Let a video take an id that another has.")
@option("--no-check", is_flag=True, help="Do not look where each shows other references, which reads it twice.")
@option("--preset", metavar="NAME", help="For a new catalog. [default: default]")
@options.vocabulary
@options.target
@options.jobs
@options.scheduler
@options.limits
def add(
    sources: Sequence[str],
    reference_id: str | None,
    listing: Path | None,
    collection: str,
    labels: dict[str, str],
    replace: bool,
    no_check: bool,
    preset: str | None,
    vocabulary: bytes | None,
    target: Target,
    jobs: int,
    scheduler: str | None,
    limits: Limits,
) -> None:
    """Register videos as references. A SOURCE is a file, a folder, a URL, or - for standard input."""
    inputs = expand(sources) + (read_list(listing) if listing else [])
    if not inputs:
        raise UsageError("give a SOURCE, or --list")
    if reference_id is not None:
        if len(inputs) > 1 or inputs[0].id:
            raise UsageError("--id goes with a single video")
        inputs = [Input(inputs[0].source, names.checked("an id", reference_id))]
    names.checked("a collection", collection)
    inputs = [
        replaced(each, collection=each.collection or collection, labels=names.checked_labels({**labels, **each.labels}))
        for each in with_distinct_ids(inputs)
    ]
    if scheduler:  # Its workers have another current folder.
        inputs = [each if names.is_url(each.source) else _absolute(each) for each in inputs]
    if preset or vocabulary is not None:
        if not isinstance(target, str):
            raise UsageError("a server's catalog has its preset and its vocabulary already")
        with framefuse.Catalog(target) as catalog:
            catalog.create(preset, vocabulary)
    share = 1 if scheduler else max(jobs // len(inputs), 1)
    work = [Add(each, target, limits, replace, not no_check, share) for each in inputs]
    batch = Batch("adding", work, jobs, scheduler)
    for event in batch:
        if isinstance(event, Finished) and (added := event.result):
            output.write(
                f"{added.change} {wording.safe(added.reference.id)} ({wording.clock(added.reference.seconds)})"
            )
            warn_if_blank(added.reference)
            _write_check(added)
    raise SystemExit(1 if batch.failures else 0)


def _write_check(added: Added) -> None:
    for span in added.blank:
        output.write(f"  {wording.span(*span)} has too little picture")
    for each in sorted(added.overlaps or (), key=lambda copy: copy.query_start):
        there = f"{wording.safe(each.reference)} {wording.span(each.reference_start, each.reference_end)}"
        output.write(f"  {wording.span(each.query_start, each.query_end)} is also in {there}")
    if added.check_error:
        output.tell(f"warning: {added.reference.id}: it was added, but not checked for overlaps: {added.check_error}")


def warn_if_blank(reference: Reference) -> None:
    if not reference.can_match:
        output.tell(f"warning: {reference.id}: {TOO_BLANK}")


def with_distinct_ids(inputs: Sequence[Input]) -> list[Input]:
    """Two videos under one id would race for it, and with --replace one would be lost."""
    named = [replaced(each, id=each.id or names.default_id(each.source)) for each in inputs]
    unique = list({(each.id, each.source): each for each in named}.values())
    counts = Counter(each.id for each in unique if each.must_be_video)
    if clash := [each for each in unique if counts[each.id] > 1][:2]:
        others = " and ".join(each.name for each in unique if each.id == clash[0].id)
        raise UsageError(f"{others} would have the same id, {clash[0].id!r}; add their parent folder, or use --id")
    return unique


def _absolute(each: Input) -> Input:
    return each if names.is_stream(each.source) else replaced(each, source=os.path.abspath(each.source))
