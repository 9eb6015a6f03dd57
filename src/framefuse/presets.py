"""A preset names a plugin for each stage, with its settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from framefuse import plugins


@dataclass(frozen=True)
class Choice:
    plugin: str
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Preset:
    """Entry point group `framefuse.preset`."""

    name: str
    features: Choice
    vocabulary: Choice
    extractor: Choice
    index: Choice
    fuser: Choice
    verifier: Choice

    def create(self, kind: str) -> Any:
        choice: Choice = getattr(self, kind)
        return plugins.create(kind, choice.plugin, choice.settings)

    def in_full(self) -> "Preset":
        """With every setting spelled out, so that a later change of a default changes no catalog."""
        choices = {kind: Choice(getattr(self, kind).plugin, asdict(self.create(kind))) for kind in KINDS}
        return Preset(self.name, **choices)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Preset":
        stored = json.loads(text)
        return cls(stored["name"], **{kind: Choice(**stored[kind]) for kind in KINDS})


KINDS = tuple(each.name for each in fields(Preset) if each.type is Choice)

DEFAULT = Preset(
    "default",
    features=Choice("hessian"),
    vocabulary=Choice("product"),
    extractor=Choice("keyframes"),
    index=Choice("bm25"),
    fuser=Choice("viterbi"),
    verifier=Choice("pictures"),
)


def resolve(preset: Preset | str) -> Preset:
    found: Preset = plugins.load("preset", preset) if isinstance(preset, str) else preset
    return found
