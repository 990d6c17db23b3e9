"""How two services' clocks differ."""

import numpy as np

from tracerisk.core.arrays import Ints
from tracerisk.core.units import DAY_US


def tick_us(time_us: Ints) -> int:
    """The step that times are rounded to, or 0 where there are too few to tell."""
    some = np.unique(time_us[:: len(time_us) // 2000 + 1])
    return min(int(np.gcd.reduce(np.diff(some))), 31 * DAY_US) if len(some) > 1 else 0


def periods_overlap(a_us: Ints, b_us: Ints, slack_us: int) -> bool:
    """Whether two services recorded at the same time, stray dates aside."""
    a, b = (np.quantile(t[:: len(t) // 100_000 + 1], [0.002, 0.998], method="nearest") for t in (a_us, b_us))
    return bool(max(a[0], b[0]) <= min(a[1], b[1]) + slack_us)
