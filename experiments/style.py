"""One look for every plot: Okabe and Ito's colour-blind-safe colours, each with a marker of its own."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
MARKERS = "os^Dv<>P"

matplotlib.rcParams.update(
    {
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 9.5,
        "figure.dpi": 100,
        "figure.titlesize": 11,
        "font.size": 9,
        "grid.color": "#e8e8e8",
        "image.cmap": "cividis",
        "legend.frameon": False,
        "lines.linewidth": 1.5,
        "lines.markersize": 4,
    }
)


def panels(title: str, rows: int = 1, columns: int = 1, **shared: object) -> tuple[Figure, np.ndarray]:
    """A figure and its ``rows`` by ``columns`` array of axes. ``shared`` goes to ``Figure.subplots``."""
    figure = Figure((max(3.3 * columns + 0.5, 6.5), 2.6 * rows + 0.9), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def line(axes: Axes, x, y, series: int, label: str, interval=None, **look: object) -> None:
    """Draw the ``series``-th line of a plot, over a band where ``interval`` gives (lows, highs)."""
    colour, marker = COLOURS[series % len(COLOURS)], MARKERS[series % len(MARKERS)]
    axes.plot(x, y, label=label, **{"color": colour, "marker": marker, **look})
    if interval is not None:
        axes.fill_between(x, *interval, color=colour, alpha=0.15, linewidth=0)


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend under all panels, with each label once."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=columns)
