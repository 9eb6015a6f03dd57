"""`framefuse demo` and `framefuse selftest`"""

import contextlib
import tempfile
from pathlib import Path

import click

from framefuse import wording
from framefuse.batch.inputs import expand
from framefuse.cli import detecting, options, output
from framefuse.cli.options import option
from framefuse.errors import FramefuseError
from framefuse.jobs import Target, open_target
from framefuse.limits import Limits


@click.command()
@option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Leave the videos in this folder.")
@options.report
@options.jobs
def demo(keep: Path | None, report: Path | None, jobs: int) -> None:
    """Edit some real clips, and find them again."""
    from framefuse.demo.uploads import make_demo

    with contextlib.ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="framefuse-")))
        output.write("What was done:")
        output.write_columns(list(make_demo(folder).items()), indent="  ")
        output.write("\nWhat framefuse finds:")
        stack.enter_context(contextlib.chdir(folder))
        failed, _ = detecting.detect_against(
            expand(["uploads"]), expand(["originals"]), detecting.Asked("table", report), jobs, Limits()
        )
    raise SystemExit(int(failed))


@click.command()
@options.target
def selftest(target: Target) -> None:
    """Add a drawn clip, find it in an edit of itself, and remove it again."""
    from framefuse.warming import round_trip

    if not (copies := round_trip(open_target(target, Limits()), seconds=6)):
        raise FramefuseError("the clip was added, but not found")
    output.write(f"found the clip from {wording.clock(copies[0].query_start)} to {wording.clock(copies[-1].query_end)}")
