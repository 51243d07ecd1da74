"""Machine code in the user's cache folder, so that a second run does not compile, nor import PyMC for our models."""

import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from simulate.models.tensors import start_jax, xla_options
from simulate.storage.files import write_atomically
from simulate.storage.versions import library_versions

type Function = Callable[..., Any]

_CHECKSUM = hashlib.sha256().digest_size


def compiled(
    build: Callable[[], Function], example: Sequence[object], key: str, is_ours: bool = True, **options: str | int
) -> Function:
    """The JAX function that `build` makes, compiled for arguments like `example`, with these further `options` of XLA.

    `key` must name all that the function depends on beside this package's source. For a user's model it holds the
    fingerprint, and the traced program joins it. That alone would not do, as its text leaves out large constants.

    The machine code itself is kept. `jax.export` would be portable, but its programs sample 1.6 times slower.
    """
    start_jax()
    import jax
    from jax.experimental import serialize_executable

    lowered = cache(lambda: jax.jit(build()).lower(*example))
    shapes = jax.tree.map(lambda values: (values.shape, values.dtype), tuple(example))
    name = _digest(key, is_ours or lowered().as_text(), shapes, options, _toolchain())
    path = Path(os.environ.get("SIMULATE_CACHE") or platformdirs.user_cache_dir("simulate"), f"{name}.code")
    if code := _read(path):
        machine_code, inputs, outputs = pickle.loads(code)
        load: Callable[..., Function] = serialize_executable.deserialize_and_load
        return load(machine_code, inputs, outputs, execution_devices=jax.devices()[:1])
    function = lowered().compile(xla_options() | options)
    code = pickle.dumps(serialize_executable.serialize(function))
    with suppress(OSError):  # a cache that cannot be written only costs time
        write_atomically(path, [_checksum(path, code), code])
    return function


def _read(path: Path) -> bytes:
    """Nothing where the file is missing or damaged: code with one wrong bit can load, and give other numbers."""
    with suppress(OSError):
        content = path.read_bytes()
        if content[:_CHECKSUM] == _checksum(path, content[_CHECKSUM:]):
            return content[_CHECKSUM:]
    return b""


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


@cache
def _toolchain() -> str:
    """All that machine code depends on besides the model. A home folder may be shared by different processors."""
    import jax
    from llvmlite import binding

    package = Path(__file__).parents[1]
    files = [
        file
        for part in ("models", "inference", "geometry", "measures")
        for file in sorted(package.glob(f"{part}/**/*.py"))
    ]
    hardware = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jax.devices()[0].device_kind
    flags = start_jax(), os.environ.get("PYTENSOR_FLAGS")
    return _digest([file.read_bytes() for file in files], library_versions(), hardware, flags)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
