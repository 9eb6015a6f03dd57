"""Draws the scores of several presets, edit by edit."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from framefuse.evaluation.scoring import Scores

_PLOTS = {
    "detection": {"miss_rate": "Share missed", "false_alarms": "False alarms", "ndcr": "NDCR", "micro_ap": "Micro-AP"},
    "localisation": {
        "query_overlap": "Overlap in the query",
        "reference_overlap": "Overlap in the reference",
        "query_iou": "IoU in the query",
        "reference_iou": "IoU in the reference",
    },
    "time": {"mean_seconds": "CPU seconds for a query"},
}


def draw(scores: Mapping[str, Mapping[str, Scores]], folder: Path) -> None:
    edits = list(next(iter(scores.values())))
    places, width = np.arange(len(edits)), 0.8 / len(scores)
    for name, measures in _PLOTS.items():
        figure = Figure((max(6, 0.5 * len(edits)), 1.6 + 2 * len(measures)), layout="constrained")
        panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
        for panel, (measure, title) in zip(panels, measures.items(), strict=True):
            for number, (preset, rows) in enumerate(scores.items()):
                values = np.array([getattr(rows[edit], measure) for edit in edits], float)
                panel.bar(places + (number + 0.5) * width - 0.4, values, width, label=_literal(preset))
            panel.set_title(title, loc="left")
            panel.set_ylim(bottom=0)
        panels[-1].set_xticks(places, list(map(_literal, edits)), rotation=60, ha="right")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
        figure.savefig(folder / f"{name}.png")


def _literal(text: str) -> str:
    """Matplotlib reads what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")
