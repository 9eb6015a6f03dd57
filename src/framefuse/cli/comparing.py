"""`framefuse fingerprint` and `framefuse duplicates`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from framefuse import wording
from framefuse.batch.events import Finished, Found
from framefuse.batch.inputs import Input, expand
from framefuse.cli import adding, options, output
from framefuse.cli.options import option
from framefuse.cli.running import Batch, Tally
from framefuse.duplicates.grouping import groups
from framefuse.errors import UsageError
from framefuse.jobs import Fingerprint, Keep, Others, Target, open_target
from framefuse.limits import Limits
from framefuse.results import Group, Link


@click.command()
@click.argument("source")
@option("--output", "path", required=True, type=click.Path(dir_okay=False, path_type=Path))
@option("--pictures", is_flag=True, help="Keep every frame, small and grey. Results are then as exact as the video's.")
@option("--reference-only", is_flag=True, help="Leave out what only a query needs, which is nearly all of it.")
@option("--preset", metavar="NAME", help="[default: the catalog's, or if there is none, default]")
@options.vocabulary
@options.target
@options.limits
def fingerprint(
    source: str,
    path: Path,
    pictures: bool,
    reference_only: bool,
    preset: str | None,
    vocabulary: bytes | None,
    target: Target,
    limits: Limits,
) -> None:
    """Write a file that add and detect take in place of the video."""
    if path.exists() and Path(source).exists() and path.samefile(source):
        raise UsageError("--output is the video itself")
    if (preset or vocabulary is not None) and not isinstance(target, str):
        raise UsageError("a server's catalog has its preset and its vocabulary already")
    job = Fingerprint(Input(source), target, limits, str(path.absolute()), pictures, reference_only, preset, vocabulary)
    batch = Batch("fingerprinting", [job], 1)
    list(batch)
    raise SystemExit(1 if batch.failures else 0)


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FOLDER...")
@option("--json", "as_json", is_flag=True, help="Print a line of JSON for each group.")
@options.server
@options.jobs
@options.limits
def duplicates(sources: Sequence[str], as_json: bool, server: Target | None, jobs: int, limits: Limits) -> None:
    """Group videos by the footage that they share. Each is read once, into a temporary fingerprint."""
    inputs = list({each.name: each for each in expand(sources)}.values())
    found, has_failed = _compare_there(inputs, server) if server else _compare_here(inputs, jobs, limits)
    for group in found:
        if as_json:
            output.write_json_line(asdict(group))
        else:
            output.write(f"{len(group.videos)} videos:")
            output.write_columns([_row(link) for link in group.links], indent="  ")
    raise SystemExit(int(has_failed))


def _compare_here(inputs: Sequence[Input], jobs: int, limits: Limits) -> tuple[list[Group], bool]:
    from framefuse.duplicates.comparison import workplace

    with workplace() as folder:
        reading = Batch("reading", [Keep(each, folder, limits) for each in inputs], jobs)
        kept = [event.result for event in reading if isinstance(event, Finished) and event.result]
        for each in kept:
            adding.warn_if_blank(each)
        comparing = Batch("comparing", [Others(Input(f"<{each.id}>", each.id), folder, limits) for each in kept], jobs)
        copies = [(event.input.id or "", event.copy) for event in comparing if isinstance(event, Found)]
    return groups({each.id: each.seconds for each in kept}, copies), bool(reading.failures or comparing.failures)


def _compare_there(inputs: Sequence[Input], server: Target) -> tuple[list[Group], bool]:
    by_name, tally = {each.name: each for each in inputs}, Tally(len(inputs))
    found = open_target(server, Limits()).duplicates({each.name: each.source for each in inputs}, skip_unreadable=True)
    for each in found.left_out:
        if each.error:
            tally.note(Finished(by_name[each.name], None, each.error))
        else:
            output.tell(f"warning: {each.name}: {adding.TOO_BLANK}")
    return found.groups, tally.failures > 0


def _row(link: Link) -> list[str]:
    relation = {"whole": "is a whole copy of", "clip": "is a clip from", "overlap": "shares footage with"}[link.kind]
    where = ", ".join(f"{wording.span(a, b)} = {wording.span(c, d)}" for a, b, c, d in link.spans)
    return [link.first, relation, link.second, where]
