"""The work of an evaluation, as jobs for a batch."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from framefuse import names
from framefuse.batch.events import Listener
from framefuse.batch.inputs import Input
from framefuse.evaluation.clips import Clip
from framefuse.evaluation.exam import Plan
from framefuse.jobs import Detect
from framefuse.limits import Limits

_warm: set[str] = set()


@dataclass(frozen=True)
class Probe:
    input: Input
    limits: Limits = field(default_factory=Limits)

    def run(self, source: names.Source, listener: Listener) -> Clip:
        return Clip.probe(self.input.source, self.input.id or names.default_id(self.input.source))


@dataclass(frozen=True)
class Render:
    input: Input
    """The file to write."""
    plan: Plan
    limits: Limits = field(default_factory=Limits)

    def run(self, source: names.Source, listener: Listener) -> None:
        self.plan.render(Path(self.input.source))


@dataclass(frozen=True)
class TimedDetect:
    input: Input
    place: str
    limits: Limits = field(default_factory=Limits)

    def run(self, source: names.Source, listener: Listener) -> float:
        """The seconds of CPU. A worker first runs once untimed, since that loads the catalog and the kernels."""
        detect = Detect(self.input, self.place, self.limits)
        if self.place not in _warm:
            _warm.add(self.place)
            detect.run(source, Listener())
        started = time.process_time()
        detect.run(source, listener)
        return time.process_time() - started
