"""A JAX function of one position, compiled once for any number of them. Workers only."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from simulate.models.tensors import Traced, xla_options
from simulate.values import Array

CHUNK = 16
"""Positions that are worked out together: enough for the vector units, and few enough for the processor's cache."""


def batched(function: Callable[..., Sequence[Traced]], capacity: int) -> Callable[..., Sequence[Array]]:
    """`function(position, *shared)` for each row of an array. A call pays only for the chunks that its rows fill."""

    def over_chunks(chunks: Traced, used: Traced, *shared: Traced) -> Traced:
        def fill(k: Traced, outputs: Traced) -> Traced:
            return jax.tree.map(lambda output, values: output.at[k].set(values), outputs, one_chunk(chunks[k]))

        one_chunk = jax.jit(jax.vmap(lambda position: list(function(position, *shared))))
        blank = [jnp.zeros((len(chunks), *part.shape)) for part in jax.eval_shape(one_chunk, chunks[0])]
        return jax.lax.fori_loop(0, used, fill, blank)

    compiled = jax.jit(over_chunks, compiler_options=xla_options())

    def call(positions: Array, *shared: Traced) -> Sequence[Array]:
        count, size = positions.shape
        if count > capacity:
            parts = [call(positions[start : start + capacity], *shared) for start in range(0, count, capacity)]
            return [np.concatenate(part) for part in zip(*parts, strict=True)]
        padded = np.zeros((capacity, size))
        padded[:count] = positions
        outputs = compiled(padded.reshape(-1, CHUNK, size), np.int64(-(-count // CHUNK)), *shared)
        return [np.asarray(output).reshape(capacity, *output.shape[2:])[:count] for output in outputs]

    return call


def with_jacobian(function: Callable[..., Traced]) -> Callable[..., tuple[Traced, Traced]]:
    """The function's value, and the transpose of its Jacobian."""

    def both(position: Traced, *shared: Traced) -> tuple[Traced, Traced]:
        value, derivative = jax.linearize(lambda position: function(position, *shared), position)
        return value, jax.vmap(derivative)(jnp.eye(len(position)))

    return both
