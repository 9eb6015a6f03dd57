"""A preset names a plugin for each stage, with its settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from framefuse import plugins
from framefuse.errors import UsageError

_UNBOUNDED = 1e9


@dataclass(frozen=True)
class Choice:
    plugin: str
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Preset:
    """Entry point group `framefuse.preset`. Candidates come from frames, from lenses, or from both."""

    name: str
    features: Choice
    fuser: Choice
    verifier: Choice
    # For frames:
    extractor: Choice | None = None
    vocabulary: Choice | None = None
    index: Choice | None = None
    # For lenses:
    tracker: Choice | None = None
    motion_words: Choice | None = None
    lens_index: Choice | None = None

    def __post_init__(self) -> None:
        sources = (self.extractor, self.vocabulary, self.index), (self.tracker, self.motion_words, self.lens_index)
        if not any(map(all, sources)) or any(any(parts) != all(parts) for parts in sources):
            raise UsageError(
                "a preset needs an extractor, a vocabulary and an index; or a tracker, motion words and a lens index; "
                "or all six"
            )

    @property
    def choices(self) -> dict[str, Choice]:
        return {kind: choice for kind in KINDS if (choice := getattr(self, kind))}

    def create(self, kind: str) -> Any:
        """None for a stage that the preset does without."""
        choice = self.choices.get(kind)
        return choice and plugins.create(kind, choice.plugin, choice.settings)

    def changed(self, kind: str, plugin: str | None = None, **settings: Any) -> Preset:
        """With another plugin for one stage, or with some of that stage's settings changed."""
        old = Choice(plugin) if plugin else self.choices.get(kind)
        if kind not in KINDS or old is None:
            raise UsageError(f"the preset {self.name!r} has no stage {kind!r}; it has: {', '.join(self.choices)}")
        return self._with({kind: Choice(old.plugin, {**old.settings, **settings})})

    def in_full(self) -> Preset:
        """With every setting spelled out, so that a later change of a default changes no catalog."""
        return self._with({kind: Choice(each.plugin, asdict(self.create(kind))) for kind, each in self.choices.items()})

    def to_json(self) -> str:
        return json.dumps({"name": self.name} | {kind: asdict(each) for kind, each in self.choices.items()})

    @classmethod
    def from_json(cls, text: str) -> Preset:
        stored = json.loads(text)
        return cls(stored.pop("name"), **{kind: Choice(**each) for kind, each in stored.items()})

    def _with(self, choices: Mapping[str, Any]) -> Preset:
        return replace(self, **choices)


KINDS = tuple(each.name for each in fields(Preset) if each.name != "name")

DEFAULT = Preset(
    "default",
    features=Choice("hessian"),
    extractor=Choice("keyframes"),
    vocabulary=Choice("cells"),
    index=Choice("bm25"),
    fuser=Choice("viterbi"),
    verifier=Choice("pictures"),
)

NO_PICTURES = replace(DEFAULT, name="no-pictures", verifier=Choice("geometry"))

_ONLY_SHOTS = {"fastest": _UNBOUNDED, "slack": _UNBOUNDED, "wander": _UNBOUNDED}

FRAME_FUSION = Preset(
    "frame-fusion",
    features=Choice("hessian-affine"),
    extractor=Choice("uniform"),
    vocabulary=Choice("tree"),
    index=Choice(
        "bm25",
        {
            "k": 2.0,
            "b": 0.75,
            "k3": _UNBOUNDED,
            "top": 200,
            "uses_signatures": False,
            "checks_geometry": False,
            "burst": 0.0,
            "prior_documents": 0,
            "longest_list": _UNBOUNDED,
        },
    ),
    fuser=Choice("viterbi", {"gap": 3, "least_nodes": 6, "least_score": 2.3, "passes_growing": False, **_ONLY_SHOTS}),
    verifier=Choice("paths"),
)

GRADE_MATCH = Preset(
    "grade-match",
    features=Choice("hessian"),
    tracker=Choice("trajectories"),
    motion_words=Choice("affinity"),
    lens_index=Choice("grades"),
    fuser=Choice(
        "viterbi",
        {"gap": 3, "least_nodes": 2, "least_score": 0.0, "passes_growing": False, **_ONLY_SHOTS, "slack": 10.0},
    ),
    verifier=Choice("paths", {"by_shots": False, "needs_correlation": False, "shortest_copy": 0.5}),
)

COMBINED = replace(
    DEFAULT,
    name="combined",
    tracker=Choice("trajectories"),
    motion_words=Choice("affinity", {"poses": 8}),
    lens_index=Choice("grades", {"weight": 8.0}),
)


def resolve(preset: Preset | str) -> Preset:
    """A name may go on with changes, as in `default,index.top=30,features=hessian`."""
    if isinstance(preset, Preset):
        return preset
    name, *changes = preset.split(",")
    found: Preset = plugins.load("preset", name)
    for change in changes:
        target, _, value = change.partition("=")
        kind, _, setting = target.partition(".")
        try:
            found = found.changed(kind, **{setting: json.loads(value)}) if setting else found.changed(kind, value)
        except json.JSONDecodeError:
            raise UsageError(f'the value in {change!r} is no JSON, such as 0.5, true or "text"') from None
    return replace(found, name=preset)
