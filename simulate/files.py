"""Writing files so that a kill leaves the old content or the new, and recording what made them."""

import os
import uuid
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = "singular-simulate"
PARTIAL = ".simulate-part"

_LIBRARIES = ("numpy", "scipy", "pymc", "pytensor", "numba", "arviz-stats", "jax", "jaxlib", "blackjax", "nutpie")


@cache
def library_versions() -> dict[str, str]:
    """This package, and the libraries that affect numbers."""
    return {name: version(name) for name in (PACKAGE, *_LIBRARIES)}


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    write_together({path: chunks})


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Replace no file until all are whole on disk."""
    partial = {path: path.with_name(f".{uuid.uuid4().hex}{PARTIAL}") for path in contents}
    try:
        for path, chunks in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial[path].open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            partial[path].replace(path)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)
