"""The fit suite as a picture."""

from pathlib import Path

import numpy as np

from .harness import Table

SERIES = {
    "vs scikit-learn": ("scikit-learn", "#b8b8b8"),
    "vs exact": ("fastest exact peer", "#1f5fa8"),
    "vs approximate": ("fastest approximate peer", "#e08a1e"),
}


def draw(table: Table, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1 + 0.5 * len(table.rows)), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(table.rows))
    for offset, (column, (label, colour)) in enumerate(SERIES.items(), -1):
        ratios = np.array([row.get(column) for row in table.rows], float)
        bars = axes.barh(places + 0.28 * offset, ratios - 1, 0.28, 1, color=colour, label=label)
        axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=2, fontsize=7)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 4, 8, 16, 32, 64, 128], [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(places, [row["case"].strip("*") for row in table.rows])
    axes.set(xlabel="The peer's time to fit, over treewright's", ylim=(len(places) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(SERIES), frameon=False)
    figure.savefig(path, dpi=100)
