"""Compiled samplers in the user's cache folder, so that a second run neither imports PyMC nor compiles."""

import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from simulate.models.model import Effort, Form
from simulate.storage.files import write_atomically
from simulate.storage.versions import library_versions


def cached(form: Form, effort: Effort, build: Callable[[], Callable[..., Any]], example: Sequence[Any]) -> Any:
    """The JAX function that `build` makes, compiled for arguments like `example`.

    The machine code itself is kept. `jax.export` would be portable, but its programs sample 1.6 times slower.
    """
    import jax
    from jax.experimental import serialize_executable

    folder = Path(os.environ.get("SIMULATE_CACHE") or platformdirs.user_cache_dir("simulate"))
    if not type(form.model).__module__.startswith("simulate."):
        # Only tracing shows all that a user's code depends on, and JAX's own cache starts from there.
        jax.config.update("jax_compilation_cache_dir", str(folder / "own"))  # type: ignore[no-untyped-call]
        return jax.jit(build()).lower(*example).compile()
    path = folder / f"{_digest(form.key, effort, _toolchain())}.pickle"
    with suppress(Exception):  # missing or damaged: either way it is made again
        code, inputs, outputs = pickle.loads(path.read_bytes())
        return serialize_executable.deserialize_and_load(code, inputs, outputs, execution_devices=jax.devices()[:1])
    compiled = jax.jit(build()).lower(*example).compile()
    with suppress(OSError):  # a cache that cannot be written only costs time
        write_atomically(path, [pickle.dumps(serialize_executable.serialize(compiled))])
    return compiled


@cache
def _toolchain() -> str:
    """All that machine code depends on besides the model. A home folder may be shared by different processors."""
    import jax
    from llvmlite import binding

    package = Path(__file__).parents[1]
    sources = [file.read_bytes() for file in sorted([*package.glob("models/**/*.py"), *package.glob("inference/*.py")])]
    hardware = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jax.devices()[0].device_kind
    flags = [os.environ.get(name) for name in ("XLA_FLAGS", "PYTENSOR_FLAGS")]
    return _digest(sources, library_versions(), hardware, flags)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
