"""The versions that numbers depend on."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

PACKAGE = "singular-simulate"

_LIBRARIES = (
    "numpy",
    "scipy",
    "pymc",
    "pytensor",
    "numba",
    "arviz-stats",
    "jax",
    "jaxlib",
    "blackjax",
    "nutpie",
    "optax",
)


@cache
def library_versions() -> dict[str, str]:
    """This package, and the libraries that affect numbers."""
    return {name: version(name) for name in (PACKAGE, *_LIBRARIES)}


def changes(there: Mapping[str, Any], here: Mapping[str, Any]) -> str:
    """How the entries of `here` differ in `there`, in words; or nothing."""
    changed = [key for key in here if there.get(key) != here[key]]
    return ", ".join(f"{key} is {there.get(key)} there and {here[key]} here" for key in changed)
