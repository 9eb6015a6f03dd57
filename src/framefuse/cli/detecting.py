"""`framefuse detect`"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import click
from click.core import ParameterSource

from framefuse import names
from framefuse.batch.events import Finished, Found
from framefuse.batch.inputs import Input, expand
from framefuse.batch.jobs import Add, Detect, Target
from framefuse.cli import adding, options
from framefuse.cli.options import option
from framefuse.cli.reports import REPORTS
from framefuse.cli.running import Batch
from framefuse.errors import InputError, UsageError
from framefuse.limits import Limits

MATCH_STATUS = 3


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@option("--against", multiple=True, metavar="SOURCE", help="Compare with these videos, with no catalog. Repeatable.")
@option("--collection", "collections", multiple=True, help="Search only this collection. Repeatable.")
@options.output_format
@option("--fail-on-match", is_flag=True, help="Exit with status 3 if a copy is found.")
@options.target
@options.jobs
@options.limits
def detect(
    sources: Sequence[str],
    against: Sequence[str],
    collections: tuple[str, ...],
    output_format: str,
    fail_on_match: bool,
    target: Target,
    jobs: int,
    limits: Limits,
) -> None:
    """Find copies of the references. A SOURCE is a file, a folder, a URL, or - for standard input."""
    origin = click.get_current_context().get_parameter_source
    if ParameterSource.COMMANDLINE in (origin("place"), origin("server")):
        if origin("against") is ParameterSource.COMMANDLINE:
            raise UsageError("give --against or a catalog, not both")
        against = ()
    if against and collections:
        raise UsageError("--collection needs a catalog, and --against has none")
    if names.STANDARD_INPUT in sources and names.STANDARD_INPUT in against:
        raise UsageError("standard input can be read only once")
    queries = expand(sources)
    if against:
        failed, matched = detect_against(queries, expand(against), output_format, jobs, limits)
    else:
        failed, matched = _detect([Detect(each, target, limits, collections) for each in queries], output_format, jobs)
    raise SystemExit(1 if failed else MATCH_STATUS if matched and fail_on_match else 0)


def detect_against(
    queries: Sequence[Input], originals: Sequence[Input], output_format: str, jobs: int, limits: Limits
) -> tuple[bool, bool]:
    with tempfile.TemporaryDirectory(prefix="framefuse-") as place:
        batch = Batch("reading originals", [Add(each, place, limits) for each in _named(originals)], jobs)
        for event in batch:
            if isinstance(event, Finished) and event.result:
                adding.warn_if_blank(event.result)
        if batch.failures:
            raise InputError("not every original could be read, so 'no match' would prove nothing")
        return _detect([Detect(each, place, limits) for each in queries], output_format, jobs)


def _named(originals: Sequence[Input]) -> list[Input]:
    """Originals of one name go by their whole paths."""
    ids = [
        each.name if names.is_stream(each.source) else each.id or names.default_id(each.source) for each in originals
    ]
    counts = Counter(ids)
    return [replace(each, id=each.name if counts[id] > 1 else id) for each, id in zip(originals, ids, strict=True)]


def _detect(jobs: Sequence[Detect], output_format: str, workers: int) -> tuple[bool, bool]:
    """Whether an input failed, and whether a copy was found."""
    report = None
    matched = False
    batch = Batch("detecting", jobs, workers)
    for event in batch:
        report = report or REPORTS[output_format]()  # Not before the catalog has proved to be there.
        if isinstance(event, Found):
            matched = True
            report.copy(event.input.name, event.copy)
        else:
            report.finish_query(event)
    if report:
        report.close()
    return batch.failures > 0, matched
