"""Cholesky factors and triangular solves of small matrices, written out for JAX. Workers only.

A call of LAPACK keeps XLA from compiling NUTS as one kernel. Without it, a fit of a factor analysis, or under a
Gaussian process prior, takes a third of the time.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from simulate.models.model import Tensor

type Matrix = Any
"""A JAX array."""

_MOST_ROWS = 8
"""With more, compiling takes much longer and nothing is gained."""


@cache
def write_out_small_matrices() -> None:
    """From now on, in every graph that PyTensor converts."""
    from pytensor.link.jax.dispatch import jax_funcify
    from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
    from pytensor.tensor.linalg.solvers.triangular import SolveTriangular

    for kind, written_out in ((Cholesky, _cholesky), (SolveTriangular, _solve)):
        jax_funcify.register(kind, _where_small(written_out, jax_funcify.dispatch(kind)))


def _where_small(written_out: Callable[..., Matrix], usual: Callable[..., Callable[..., Matrix]]) -> object:
    def convert(op: Tensor, **options: object) -> Callable[..., Matrix]:
        by_lapack, applies = usual(op, **options), op.lower and not getattr(op, "unit_diagonal", False)
        return lambda *given: (written_out if applies and len(given[0]) <= _MOST_ROWS else by_lapack)(*given)

    return convert


def _cholesky(matrix: Matrix) -> Matrix:
    """NaN throughout where there is none, as in JAX."""
    import jax
    import jax.numpy as jnp

    columns, rows = [], jnp.arange(len(matrix))
    for k in range(len(matrix)):
        columns.append(column := jnp.where(rows >= k, matrix[:, k] * jax.lax.rsqrt(matrix[k, k]), 0))
        matrix = matrix - column[:, None] * column
    return jnp.where(columns[-1][-1] > 0, jnp.stack(columns, axis=1), jnp.nan)


def _solve(lower: Matrix, right: Matrix) -> Matrix:
    import jax.numpy as jnp

    rows = []
    for k in range(len(lower)):
        rows.append(row := right[k] / lower[k, k])
        right = right - lower[:, k].reshape(-1, *[1] * (right.ndim - 1)) * row
    return jnp.stack(rows)
