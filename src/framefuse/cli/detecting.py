"""`framefuse detect`"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from framefuse import names
from framefuse.batch.events import Finished, Found, Job
from framefuse.batch.inputs import Input, expand
from framefuse.cli import adding, options
from framefuse.cli.options import option
from framefuse.cli.reports import REPORTS
from framefuse.cli.running import Batch
from framefuse.errors import InputError, UsageError
from framefuse.evidence import exhibits
from framefuse.jobs import Add, Detect, Exhibit, Target
from framefuse.limits import Limits
from framefuse.results import Copy

MATCH_STATUS = 3


@dataclass(frozen=True)
class Asked:
    """What to look for in each query, and how to tell of it."""

    output_format: str
    report: Path | None = None
    collections: tuple[str, ...] = ()
    uploader: str | None = None
    waived: bool = False


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@option("--against", multiple=True, metavar="SOURCE", help="Compare with these videos, with no catalog. Repeatable.")
@option("--collection", "collections", multiple=True, help="Search only this collection. Repeatable.")
@options.claims
@options.output_format
@options.report
@option("--fail-on-match", is_flag=True, help="Exit with status 3 if a copy is found.")
@options.target
@options.jobs
@options.limits
def detect(
    sources: Sequence[str],
    against: Sequence[str],
    collections: tuple[str, ...],
    uploader: str | None,
    waived: bool,
    output_format: str,
    report: Path | None,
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
    queries, asked = expand(sources), Asked(output_format, report, collections, uploader, waived)
    if against:
        failed, matched = detect_against(queries, expand(against), asked, jobs, limits)
    else:
        failed, matched = _detect(queries, target, asked, jobs, limits)
    raise SystemExit(1 if failed else MATCH_STATUS if matched and fail_on_match else 0)


def detect_against(
    queries: Sequence[Input], originals: Sequence[Input], asked: Asked, jobs: int, limits: Limits
) -> tuple[bool, bool]:
    with tempfile.TemporaryDirectory(prefix="framefuse-") as place:
        batch = Batch("reading originals", [Add(each, place, limits) for each in _named(originals)], jobs)
        for event in batch:
            if isinstance(event, Finished) and event.result:
                adding.warn_if_blank(event.result.reference)
        if batch.failures:
            raise InputError("not every original could be read, so 'no match' would prove nothing")
        return _detect(queries, place, asked, jobs, limits)


def _named(originals: Sequence[Input]) -> list[Input]:
    """Originals of one name go by their whole paths."""
    ids = [
        each.name if names.is_stream(each.source) else each.id or names.default_id(each.source) for each in originals
    ]
    counts = Counter(ids)
    return [replace(each, id=each.name if counts[id] > 1 else id) for each, id in zip(originals, ids, strict=True)]


def _detect(queries: Sequence[Input], target: Target, asked: Asked, workers: int, limits: Limits) -> tuple[bool, bool]:
    """Whether an input failed, and whether a copy was found that counts."""
    share = max(workers // len(queries), 1)
    common = (target, limits, asked.collections, asked.uploader)
    jobs: list[Job[Any]] = [
        Exhibit(each, *common, share) if asked.report else Detect(each, *common, asked.waived, share)
        for each in queries
    ]
    printed, matched, batch = None, False, Batch("detecting", jobs, workers)
    cases: list[exhibits.Case] = []
    copies: list[Copy] = []
    for event in batch:
        printed = printed or REPORTS[asked.output_format]()  # Not before the catalog has proved to be there.
        if isinstance(event, Found):
            matched = matched or not event.copy.waived
            copies.append(event.copy)
            if asked.waived or not event.copy.waived:
                printed.copy(event.input.name, event.copy)
            continue
        if asked.report:
            cases.append(
                event.result
                or exhibits.Case(event.input.name, None, list(map(exhibits.Exhibit, copies)), str(event.error))
            )
        printed.finish_query(replace(event, result=cases[-1].outcome) if asked.report else event)
        copies = []
    if printed:
        printed.close()
    if asked.report:
        _write_report(asked.report, cases)
    return batch.failures > 0, matched


def _write_report(path: Path, cases: Sequence[exhibits.Case]) -> None:
    from framefuse.evidence.page import render

    try:
        path.write_text(render(cases), "utf-8")
    except OSError as error:
        raise InputError(f"the report {path} cannot be written: {error.strerror}") from error
