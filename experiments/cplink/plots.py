"""Drawing tables of totals."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from experiments.style import line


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
