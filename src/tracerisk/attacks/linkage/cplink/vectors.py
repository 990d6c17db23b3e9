"""What a loop needs for Numba to vectorise it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])


def inline(function: F) -> F:
    """Merge a function into the kernels that call it: a loop that holds a call does not vectorise."""
    return cast(F, register_jitable(forceinline=True, fastmath=True, error_model="numpy")(function))


unsigned = np.uint64
"""An index that cannot count from the end. Numba tests any other for that, which stops vectorising."""

VECTOR = 16
"""The float32 values in a cache line. A loop that runs on to a multiple of it has no scalar remainder."""
