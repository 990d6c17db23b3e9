"""The table of linkage methods.

A method is a module with ``rank(a, b, *, top, rows=None, ...) -> Candidates``. Modules load on first use,
so that the command line can list the names at no cost.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracerisk.core.errors import InputError, choose

if TYPE_CHECKING:
    from tracerisk.core.candidates import Candidates


@dataclass(frozen=True)
class Method:
    module: str
    preset: str | None = "DEFAULTS"
    """The module's name for this method's parameters, if it has any."""
    learns: bool = False
    """Whether ``rank`` takes ``known`` pairs."""


METHODS = {
    "evidence": Method("evidence", preset=None, learns=True),
    "cp-link": Method("cplink"),
    "cp-link-plus": Method("cplink", "PLUS"),
    "cp-link-simple": Method("cplink", "SIMPLE"),
    "pois": Method("baselines.pois"),
    "simp": Method("baselines.simp"),
    "gkr-kde": Method("baselines.gkr_kde"),
    "wyci": Method("baselines.wyci"),
}
DEFAULT_METHOD = "evidence"


@dataclass(frozen=True)
class Linker:
    """A method with its parameters settled."""

    name: str
    rank: Callable[..., "Candidates"]
    parameters: Mapping[str, Any]
    learns: bool


def linker(name: str, changes: Mapping[str, Any] | None = None) -> Linker:
    """The method called ``name``, with ``changes`` to its parameters."""
    name = choose({key: key for key in METHODS}, name, "method")
    method = METHODS[name]
    module = import_module(f"tracerisk.attacks.linkage.{method.module}")
    if method.preset is None:
        if changes:
            raise InputError(f"The method {name} has no parameters. Leave out --set, or name a --method.")
        return Linker(name, module.rank, {}, method.learns)
    parameters = getattr(module, method.preset).changed(changes or {})
    return Linker(name, partial(module.rank, parameters=parameters), asdict(parameters), method.learns)
