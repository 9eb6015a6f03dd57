"""Describes all references anew, under other settings."""

from framefuse.catalog import compaction, editions
from framefuse.catalog.store import Store
from framefuse.errors import InputError
from framefuse.local import Stages
from framefuse.video.reader import Progress


class Rebuild:
    """Call `redo` for all that is `pending`, in any process, and then `switch`."""

    def __init__(self, store: Store, stages: Stages, edition: str) -> None:
        self._store, self._stages = store, stages
        self.edition = edition

    def pending(self) -> list[editions.Pending]:
        return editions.pending(self._store, self.edition)

    def redo(self, reference: editions.Pending, progress: Progress | None = None) -> None:
        if reference.source is None:
            raise InputError("it was read from a stream, so its source is not recorded")
        contents = self._stages.describe(reference.source, self._store.edition(self.edition), progress)
        if contents.digest != reference.digest:
            raise InputError("its source now holds another video")
        editions.fill(self._store, reference.number, contents)
        compaction.tidy(self._store, self.edition)

    def switch(self) -> bool:
        """Lets the new descriptions answer, in one step. False, and no change, while any is pending."""
        return editions.switch(self._store, self.edition)
