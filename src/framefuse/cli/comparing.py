"""`framefuse fingerprint` and `framefuse duplicates`"""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from framefuse import wording
from framefuse.batch.events import Finished, Found
from framefuse.batch.inputs import Input, expand
from framefuse.batch.jobs import Fingerprint, Keep, Others, Target
from framefuse.cli import adding, options, output
from framefuse.cli.options import option
from framefuse.cli.running import Batch
from framefuse.duplicates import Link, groups
from framefuse.errors import UsageError
from framefuse.limits import Limits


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
@options.jobs
@options.limits
def duplicates(sources: Sequence[str], as_json: bool, jobs: int, limits: Limits) -> None:
    """Group videos by the footage that they share. Each is read once, into a temporary fingerprint."""
    inputs = list({each.name: each for each in expand(sources)}.values())
    with tempfile.TemporaryDirectory(prefix="framefuse-") as folder:
        place, kept = (
            str(Path(folder, "catalog")),
            {each.name: str(Path(folder, str(n))) for n, each in enumerate(inputs)},
        )
        reading = Batch("reading", [Keep(each, place, limits, kept[each.name]) for each in inputs], jobs)
        added = [event.result for event in reading if isinstance(event, Finished) and event.result]
        for each in added:
            adding.warn_if_blank(each)
        lengths = {each.reference.id: each.reference.seconds for each in added}
        comparing = Batch("comparing", [Others(Input(kept[name], name), place, limits) for name in lengths], jobs)
        copies = [(event.input.id or "", event.copy) for event in comparing if isinstance(event, Found)]
    for group in groups(lengths, copies):
        if as_json:
            output.write_json_line(asdict(group))
        else:
            output.write(f"{len(group.videos)} videos:")
            output.write_columns([_row(link) for link in group.links], indent="  ")
    raise SystemExit(1 if reading.failures or comparing.failures else 0)


def _row(link: Link) -> list[str]:
    relation = {"whole": "is a whole copy of", "clip": "is a clip from", "overlap": "shares footage with"}[link.kind]
    where = ", ".join(f"{wording.span(a, b)} = {wording.span(c, d)}" for a, b, c, d in link.spans)
    return [link.first, relation, link.second, where]
