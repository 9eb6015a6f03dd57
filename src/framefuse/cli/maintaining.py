"""`framefuse catalog` and its subcommands"""

from dataclasses import asdict

import click
from click.core import ParameterSource

import framefuse
from framefuse.batch.events import Finished
from framefuse.cli import options, output
from framefuse.cli.options import option
from framefuse.cli.running import Batch
from framefuse.errors import CatalogError
from framefuse.jobs import Redo
from framefuse.limits import Limits


@click.group("catalog", invoke_without_command=True)
@options.catalog
@click.pass_context
def maintain(context: click.Context, place: str) -> None:
    """Look after a catalog. With no command, give its statistics."""
    if context.invoked_subcommand is None:
        context.invoke(stats, place=place)
    elif context.get_parameter_source("place") is ParameterSource.COMMANDLINE:
        raise click.UsageError(f"--catalog goes after '{context.invoked_subcommand}'")


@maintain.command()
@option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.catalog
def stats(as_json: bool, place: str) -> None:
    """Give the catalog's statistics."""
    statistics = framefuse.Catalog(place).statistics()
    if as_json:
        output.write_json_line(asdict(statistics))
        return
    collections = ", ".join(f"{name} ({count})" for name, count in statistics.collections.items())
    shown = {**asdict(statistics), "hours": round(statistics.hours, 3), "collections": collections}
    output.write_columns([[name.replace("_", " "), str(value)] for name, value in shown.items()])


@maintain.command()
@options.catalog
def check(place: str) -> None:
    """Read every file against its checksum."""
    problems = framefuse.Catalog(place).check()
    for problem in problems:
        output.tell(f"error: {problem}")
    if problems:
        raise SystemExit(1)
    output.write("the catalog is sound")


@maintain.command()
@options.catalog
def compact(place: str) -> None:
    """Erase now all that was removed, and merge the index."""
    framefuse.Catalog(place).compact()
    output.write("compacted")


@maintain.command()
@option("--preset", metavar="NAME", help="For a new catalog. [default: default]")
@options.catalog
def prepare(preset: str | None, place: str) -> None:
    """Create the catalog if there is none, or bring it to this release's format."""
    framefuse.Catalog(place).create(preset)
    output.write("prepared")


@maintain.command()
@click.argument("destination")
@options.catalog
def copy(destination: str, place: str) -> None:
    """Copy the catalog to a new place: a backup, or a move between embedded and shared."""
    framefuse.Catalog(place).copy_to(destination)
    output.write("copied")


@maintain.command()
@option("--preset", metavar="NAME", default="default", show_default=True)
@options.vocabulary
@options.catalog
@options.jobs
@options.scheduler
@options.limits
def rebuild(
    preset: str, vocabulary: bytes | None, place: str, jobs: int, scheduler: str | None, limits: Limits
) -> None:
    """Read all references again under new settings, then switch in one step. Run it again to resume."""
    work = framefuse.Catalog(place, limits=limits).begin_rebuild(preset, vocabulary)
    while pending := work.pending():  # Others may add references meanwhile.
        batch = Batch("rebuilding", [Redo(each, place, limits, work.edition) for each in pending], jobs, scheduler)
        failed = [event.input.id for event in batch if isinstance(event, Finished) and event.error]
        if failed:
            raise CatalogError(
                "the catalog still answers with its old settings. Restore, replace or remove these references, "
                f"and run this again: {', '.join(map(repr, failed))}"
            )
    if not work.switch():
        raise CatalogError("the catalog changed at the last moment; run this again")
    output.write("rebuilt")
