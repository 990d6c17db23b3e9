"""Drawing tables of totals."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.style import legend, line, panels


def by_task(totals: pl.DataFrame, axes: np.ndarray) -> Iterator[tuple[pl.DataFrame, Axes]]:
    """Each task's rows with its panel, which gets the task's name."""
    for part, panel in zip(totals.partition_by("task"), axes, strict=True):
        panel.set_title(part["task"][0])
        yield part, panel


def lines(panel: Axes, totals: pl.DataFrame, x: str, labels: dict[str, str], **look: object) -> None:
    """A line for each of the columns that ``labels`` names."""
    for series, (column, label) in enumerate(labels.items()):
        line(panel, totals[x], totals[column].cast(pl.Float64), series, label, **look)


def shares_above(steps: list[int], **counts: np.ndarray) -> pl.DataFrame:
    """The complementary distribution of each of ``counts`` at ``steps``."""
    shares = {
        name: [np.mean(values > step) if len(values) else None for step in steps]
        for name, values in counts.items()
    }
    return pl.DataFrame({"more_than": steps, **shares}, dict.fromkeys(["more_than", *shares], pl.Float64))


def draw_shares(title: str, totals: pl.DataFrame, labels: dict[str, str]) -> Figure:
    """A panel for each task's ``shares_above``."""
    figure, axes = panels(title, 1, totals["task"].n_unique(), sharey=True)
    for part, panel in by_task(totals, axes[0]):
        lines(panel, part, "more_than", labels)
        panel.set_xscale("symlog", linthresh=1, linscale=0.4)
        panel.set(xlabel="n", ylabel="share of users above n", xlim=(0, None), ylim=(0, 1.02))
    legend(figure)
    return figure
