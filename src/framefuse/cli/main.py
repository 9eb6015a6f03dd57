"""The entry point, and the exit status: 0 done, 1 an input failed, 2 wrong usage, 3 a copy was found."""

import gc
import io
import logging
import signal
import sys
from typing import Any

import click

from framefuse.batch.worker import use_one_thread
from framefuse.cli import (
    adding,
    comparing,
    deciding,
    demonstrating,
    detecting,
    evaluating,
    extending,
    maintaining,
    managing,
    output,
    serving,
)
from framefuse.errors import FramefuseError, UsageError


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FramefuseError as error:
            output.tell(f"error: {error}")
            raise SystemExit(2 if isinstance(error, UsageError) else 1) from None
        except KeyboardInterrupt:
            output.tell("interrupted")
            raise SystemExit(128 + signal.SIGINT) from None


@click.group(
    cls=_Program,
    commands=[
        adding.add,
        detecting.detect,
        managing.list_references,
        managing.remove,
        managing.disable,
        managing.enable,
        deciding.exclude,
        deciding.allow,
        deciding.dismiss,
        deciding.policy,
        deciding.log,
        comparing.fingerprint,
        comparing.duplicates,
        maintaining.maintain,
        serving.watch,
        serving.serve,
        evaluating.evaluate,
        extending.train,
        extending.list_plugins,
        demonstrating.demo,
        demonstrating.selftest,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="framefuse")
def program() -> None:
    """Find edited copies of known videos."""
    if click.get_current_context().invoked_subcommand != "serve":  # A server has logs of its own.
        logging.getLogger("framefuse").addHandler(output.Warnings())


def main() -> None:
    use_one_thread()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # So that workers and temporary folders go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        program(prog_name="framefuse")
    finally:
        gc.freeze()  # Collecting the libraries' objects at exit takes a tenth of a second.
