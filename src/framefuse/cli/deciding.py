"""`framefuse exclude`, `allow`, `dismiss`, `policy` and `log`"""

import re
from collections.abc import Sequence
from dataclasses import asdict, fields

import click

from framefuse import wording
from framefuse.cli import options, output
from framefuse.cli.options import option
from framefuse.errors import UsageError
from framefuse.jobs import Target, open_target
from framefuse.limits import Limits
from framefuse.results import Action, Reference, Rule

_TIME = r"\d+(?::[0-5]?\d){0,2}(?:\.\d+)?"
_clear = option("--clear", is_flag=True, help="First take away all that it has.")


@click.command()
@click.argument("reference_id", metavar="ID")
@click.argument("ranges", nargs=-1, metavar="[START-END]...")
@_clear
@options.target
def exclude(reference_id: str, ranges: Sequence[str], clear: bool, target: Target) -> None:
    """Report no copy of these ranges of a reference, such as 0-10 or 1:02:03-1:02:30.5."""
    catalog, new = open_target(target, Limits()), [_range(each) for each in ranges]
    reference = catalog.get(reference_id)
    if new or clear:
        reference = catalog.set_terms(reference_id, excluded=[*(() if clear else reference.excluded), *new])
    _write_terms(reference)


@click.command()
@click.argument("reference_id", metavar="ID")
@click.argument("uploaders", nargs=-1, metavar="[UPLOADER]...")
@_clear
@options.target
def allow(reference_id: str, uploaders: Sequence[str], clear: bool, target: Target) -> None:
    """Let these uploaders use a reference: see detect --uploader."""
    catalog = open_target(target, Limits())
    reference = catalog.get(reference_id)
    if uploaders or clear:
        reference = catalog.set_terms(reference_id, uploaders=[*(() if clear else reference.uploaders), *uploaders])
    _write_terms(reference)


@click.command()
@click.argument("query")
@click.argument("reference_id", metavar="ID")
@option("--undo", is_flag=True, help="Let the pair count again.")
@options.target
@options.limits
def dismiss(query: str, reference_id: str, undo: bool, target: Target, limits: Limits) -> None:
    """Mark a reference as wrongly found in a QUERY: a video, or the digest that 'detect --format json' gave."""
    catalog = open_target(target, limits)
    digest = query if re.fullmatch("[0-9a-f]{64}", query) else catalog.digest_of(query)
    catalog.dismiss(digest, reference_id, undo=undo)
    output.write(f"{'restored' if undo else 'dismissed'} {wording.safe(reference_id)} in {digest}")


@click.command()
@click.argument("collection")
@click.argument("rules", nargs=-1, metavar="[RULE]...")
@_clear
@options.target
def policy(collection: str, rules: Sequence[str], clear: bool, target: Target) -> None:
    """Show a collection's rules, or replace them. The first that fits decides, and if none does, it is review.

    A RULE is allow, review or block, and the least values that it asks for: block,seconds=30,reference_share=0.5.
    The others are query_share and score.
    """
    catalog = open_target(target, Limits())
    if rules or clear:
        catalog.set_policy(collection, [_rule(each) for each in rules])
    for rule in catalog.policy(collection):
        output.write(
            ",".join([rule.action, *(f"{key}={value:g}" for key, value in list(asdict(rule).items())[1:] if value)])
        )


@click.command()
@option("--after", type=click.IntRange(0), default=0, metavar="NUMBER", help="Only later entries.")
@options.target
def log(after: int, target: Target) -> None:
    """Print who changed what and when, oldest first, as JSON Lines."""
    for entry in open_target(target, Limits()).log(after):
        output.write_json_line(asdict(entry) | {"time": entry.time.isoformat(timespec="seconds")})


def _range(text: str) -> tuple[float, float]:
    if not (found := re.fullmatch(f"({_TIME})-({_TIME})", text.replace(" ", ""))):
        raise UsageError(f"{text!r} is not START-END, in seconds or as 1:02:03.5")
    start, end = (sum(float(part) * 60**n for n, part in enumerate(each.split(":")[::-1])) for each in found.groups())
    return start, end


def _rule(text: str) -> Rule:
    action, *conditions = (each.strip() for each in text.split(","))
    try:
        return Rule(
            Action(action), **{key: float(value) for key, _, value in (each.partition("=") for each in conditions)}
        )
    except (TypeError, ValueError) as error:
        known = ", ".join(each.name for each in fields(Rule)[1:])
        raise UsageError(f"{text!r} is not allow, review or block, and then any of {known} as ,NAME=NUMBER") from error


def _write_terms(reference: Reference) -> None:
    ranges = " ".join(wording.span(*each) for each in reference.excluded)
    output.write_columns([["excluded", ranges or "-"], ["uploaders", ", ".join(reference.uploaders) or "-"]])
