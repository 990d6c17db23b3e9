"""How kernels are compiled: once, cached on disk, and free of the GIL so that blocks run on threads."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from tracerisk.core.progress import notice

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function on plain arrays."""
    # Left unset, fastmath would be inherited from whichever kernel calls this one first.
    return cast(F, numba.njit(cache=True, fastmath=False, **_OPTIONS)(function))


def fast_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, and which therefore must see no NaN or infinity."""
    # Unless it is inlined, a caller runs one copy of it when just compiled and another, with its sums in
    # another order, when loaded from the cache. A first run would then differ from later ones.
    return cast(F, numba.njit(cache=True, fastmath=True, forceinline=True, **_OPTIONS)(function))


def formula(function: F) -> F:
    """Let kernels call a function on scalars that stays plain NumPy for callers in Python."""
    return cast(F, register_jitable(error_model="numpy")(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            notice("Compiling for this machine. This happens once; later runs start at once.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
