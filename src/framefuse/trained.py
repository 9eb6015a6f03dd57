"""The parts of a preset that are learned from footage, and the file that holds them."""

import io
import zipfile
import zlib
from collections.abc import Mapping

import numpy as np

from framefuse.arrays import Arrays
from framefuse.errors import UsageError
from framefuse.packing import grouped, part_of
from framefuse.presets import Preset

KINDS = ("vocabulary", "motion_words")


def dump(preset: Preset, parts: Mapping[str, Arrays]) -> bytes:
    """A NumPy .npz file. Each part says which plugins it is for."""
    marked = {kind: {**arrays, "made_for": np.array(_purpose(preset, kind))} for kind, arrays in parts.items()}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **grouped(marked))
    return buffer.getvalue()


def gather(preset: Preset, file: bytes | None) -> Arrays:
    """Each part that the preset needs: from the user's file if it is there, and else the shipped one."""
    given = _read(file) if file is not None else {}
    kinds = [kind for kind in KINDS if kind in preset.choices]
    if file is not None and not any(part_of(given, kind) for kind in kinds):
        raise UsageError(f"the vocabulary file holds nothing that the preset {preset.name!r} uses")
    parts = {}
    for kind in kinds:
        part = dict(part_of(given, kind) or part_of(_read(preset.create(kind).shipped()), kind))
        if (made_for := str(part.pop("made_for", "nothing"))) != _purpose(preset, kind):
            raise UsageError(
                f"the {kind} was trained for {made_for}, not for {_purpose(preset, kind)}; "
                f"make one with: framefuse train FOOTAGE --preset '{preset.name}' --output FILE"
            )
        parts[kind] = part
    return grouped(parts)


def _purpose(preset: Preset, kind: str) -> str:
    """Motion looks alike whichever features follow it."""
    plugin = preset.choices[kind].plugin
    return f"{plugin} with {preset.features.plugin} features" if kind == "vocabulary" else plugin


def _read(file: bytes) -> Arrays:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(file), allow_pickle=False) as arrays:
            return dict(arrays)
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise UsageError(f"the vocabulary file is damaged, or is not from 'framefuse train' ({error})") from error
