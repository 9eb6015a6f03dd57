"""`framefuse train` and `framefuse plugins`"""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from framefuse import plugins, presets, wording
from framefuse.batch.inputs import expand
from framefuse.cli import options, output
from framefuse.cli.options import option
from framefuse.errors import UsageError
from framefuse.limits import Limits


@click.command()
@click.argument("footage", nargs=-1, required=True)
@option("--output", "path", required=True, type=click.Path(dir_okay=False, path_type=Path), help="For --vocabulary.")
@option("--preset", metavar="NAME", default="default", show_default=True)
@option("--seed", type=click.IntRange(0), default=0, show_default=True)
@options.limits
def train(footage: Sequence[str], path: Path, preset: str, seed: int, limits: Limits) -> None:
    """Learn a preset's vocabulary or motion words from FOOTAGE: files, folders or URLs.

    Sizes are settings of the preset, as in --preset frame-fusion,vocabulary.leaves=100000.
    """
    from tqdm import tqdm

    from framefuse import training

    sources = [each.source for each in expand(footage) if each.must_be_video]
    if not sources:
        raise UsageError("no file among the footage is named like a video")
    if not os.access(path.parent, os.W_OK):  # Before hours of work.
        raise UsageError(f"nothing can be written in {path.parent}")
    with tqdm(desc="reading", unit=" videos", disable=None, leave=False) as bar:
        trained = training.train(sources, preset, seed=seed, limits=limits, on_read=lambda _: bar.update())
    try:
        path.write_bytes(trained)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    output.write(f"wrote {wording.safe(str(path))}")


@click.command("plugins")
def list_plugins() -> None:
    """List the presets and plugins that are installed."""
    rows = [["KIND", "NAME", "FROM", "STATE"]]
    for kind in ("preset", *presets.KINDS, "discovery"):
        for name, entry in plugins.entries(kind).items():
            state = "ready"
            try:
                presets.resolve(name).in_full() if kind == "preset" else plugins.load(kind, name)
            except UsageError as error:
                state = str(error)
            rows.append([kind, name, f"{entry.dist.name} {entry.dist.version}" if entry.dist else "", state])
    output.write_columns(rows)
