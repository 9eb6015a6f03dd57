"""Results in words, for the command line and the report."""

import unicodedata

from framefuse.results import Copy

_WHOLE_SHARE = 0.85
_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def safe(text: str) -> str:
    """With whatever could move a terminal's cursor, or reorder a line, spelled out."""
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in _DIRECTION_MARKS
        else char
        for char in text
    )


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{hundredths / 100:05.2f}"


def span(start: float, end: float) -> str:
    return f"{clock(start)}-{clock(end)}"


def edits(copy: Copy) -> str:
    shown, placed = copy.reference_region, copy.query_region
    noted = {
        "mirrored": copy.mirrored,
        f"rotated {copy.rotation:g} degrees": abs(copy.rotation) > 2,
        f"{copy.speed:g} times as fast": abs(copy.speed - 1) > 0.025,
        f"cropped to {shown.area:.0%}": shown.area < _WHOLE_SHARE,
        f"in a window of {placed.area:.0%}": placed.area < _WHOLE_SHARE,
        "moving": copy.moves,
    }
    return ", ".join(edit for edit, applies in noted.items() if applies)
