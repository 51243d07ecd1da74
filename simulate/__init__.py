"""Test singular learning theory by simulation."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from simulate.errors import InputError, RunError

if sys.version_info < (3, 12):  # noqa: UP036  # installers check this; a run from a checkout does not
    raise ImportError(f"simulate needs Python 3.12 or later, as PyMC 6 does; this is {sys.version.split()[0]}")

if TYPE_CHECKING:
    from simulate import theory
    from simulate.api.coefficient import coefficient
    from simulate.api.replay import Replay, replay
    from simulate.api.results import Results, load
    from simulate.api.run import run
    from simulate.models.own.model import OwnModel

__all__ = ["InputError", "OwnModel", "Replay", "Results", "RunError", "coefficient", "load", "replay", "run", "theory"]

_HOMES = {
    "coefficient": "api.coefficient",
    "OwnModel": "models.own.model",
    "Replay": "api.replay",
    "replay": "api.replay",
    "Results": "api.results",
    "load": "api.results",
    "run": "api.run",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `simulate --help` and each worker load only what they need."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("singular-simulate")
    if name == "theory":
        return importlib.import_module("simulate.theory")
    if name in _HOMES:
        return getattr(importlib.import_module(f"simulate.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'simulate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
