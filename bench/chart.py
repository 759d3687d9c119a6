"""The chart of docs/performance.md: slowdown and size, per workload and contender."""
from pathlib import Path
from typing import Any, Mapping

from matplotlib import rcParams
from matplotlib.figure import Figure

Figures = Mapping[str, Mapping[str, float]]  # by workload, then by contender
COLOURS = {
    "engine alone": "#cfe5f5",
    "replay": "#2e9e6b",
    "silent replay": "#a5dcc1",
    "flow": "#8fc3e8",
    "memory": "#2f7fc1",
    "full": "#16406b",
    "valgrind none": "#b0b0b0",
    "drrun": "#f8e3c8",
    "drmemtrace flow": "#f2c188",
    "drmemtrace memory": "#d9822b",
}


def draw_panel(axes: Any, title: str, figures: Figures) -> None:
    contenders = list(next(iter(figures.values())))
    height = 0.8 / len(contenders)
    for index, name in enumerate(contenders):
        values = [row[name] for row in figures.values()]
        places = [row - 0.4 + (index + 0.5) * height for row in range(len(figures))]
        bars = axes.barh(places, values, height, color=COLOURS[name], label=name)
        axes.bar_label(
            bars,
            [f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in values],
            padding=2,
            fontsize=8,
        )
    axes.set_yticks(range(len(figures)), figures)
    axes.set_title(title, loc="left")
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)


def draw(path: Path, slowdowns: Figures, bits: Figures) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "footfall"})
    figure = Figure(figsize=(9, 1.2 + 0.7 * len(slowdowns)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    draw_panel(left, "Wall time over native", slowdowns)
    draw_panel(right, "Bits per instruction", bits)
    left.invert_yaxis()
    right.legend(
        *left.get_legend_handles_labels(), frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )
    figure.savefig(path, metadata={"Date": None})
