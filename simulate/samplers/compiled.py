"""Compiled samplers in the user's cache folder, so that a second run neither imports PyMC nor compiles.

There are two layers. `jax.export` keeps the traced program, which saves building and tracing the graph; JAX's own
cache keeps the machine code for each program and processor.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from simulate.files import library_versions, write_atomically
from simulate.models.base import Effort, Form


def cached(
    form: Form, effort: Effort, build: Callable[[], Callable[..., Any]], example: Sequence[Any]
) -> Callable[..., Any]:
    """The JAX function that `build` makes, compiled for arguments like `example`."""
    import jax

    folder = Path(os.environ.get("SIMULATE_CACHE") or platformdirs.user_cache_dir("simulate"))
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    jax.config.update("jax_compilation_cache_dir", str(folder / "xla"))  # type: ignore[no-untyped-call]
    if not type(form.model).__module__.startswith("simulate."):
        # Only tracing shows all that a user's code depends on.
        return jax.jit(build()).lower(*example).compile()
    key = repr((form.key, effort, jax.default_backend(), library_versions(), _source_digest()))
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.jax"
    try:
        program = jax.export.deserialize(bytearray(path.read_bytes()))
    except Exception:  # missing or damaged: either way it is made again
        content = jax.export.export(jax.jit(build()))(*example).serialize()
        with suppress(OSError):  # a cache that cannot be written only costs time
            write_atomically(path, [bytes(content)])
        program = jax.export.deserialize(content)
    return jax.jit(program.call).lower(*example).compile()


@cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("models/*.py"), *package.glob("samplers/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
