"""The small linear algebra of a move, compiled by Numba: LAPACK and NumPy spend most of such a call on overhead.

Matrices are stored transposed, with a row for each of the d parameters, so that the inner loops are contiguous.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

import numba
import numpy as np

from simulate.geometry.coefficient.landscape import Indices
from simulate.values import Array


def kernel[F: Callable[..., object]](function: F) -> F:
    """Sums may be reordered, which lets them be vectorised. NaN and infinity keep their meaning."""
    jit = partial(numba.njit, fastmath={"reassoc", "contract"}, error_model="numpy")
    try:
        return cast(F, jit(function, cache=True))
    except RuntimeError:  # there is no folder that the machine code could be kept in
        return cast(F, jit(function))


@kernel
def factorise(jacobian: Array, root: float, scales: Array, basis: Array, log_det: Array) -> None:
    """Fill `basis` with Qᵀ and `log_det` with log|det R|, where Q·R = (root·J, 1/s), by modified Gram–Schmidt.

    Both start as zeros. JᵀJ is never formed, since its condition number is t.
    """
    count, size, k = jacobian.shape
    for p in range(count):
        for j in range(size):
            for m in range(k):
                basis[p, j, m] = root * jacobian[p, j, m]
            basis[p, j, k + j] = 1 / scales[p, j]
            for i in range(j):
                along = 0.0
                for m in range(k + i + 1):  # the rest of an earlier column is zero
                    along += basis[p, i, m] * basis[p, j, m]
                for m in range(k + i + 1):
                    basis[p, j, m] -= along * basis[p, i, m]
            squared = 0.0
            for m in range(k + j + 1):
                squared += basis[p, j, m] * basis[p, j, m]
            inverse = 1 / math.sqrt(squared)
            for m in range(k + j + 1):
                basis[p, j, m] *= inverse
            log_det[p] -= math.log(inverse)


@kernel
def project(basis: Array, rows: Indices, lifted: Array, projected: Array) -> None:
    """Add Qᵀ·lifted to `projected`, with the Q of each of `rows`."""
    for p in range(len(rows)):
        for i in range(basis.shape[1]):
            total = 0.0
            for m in range(basis.shape[2]):
                total += basis[rows[p], i, m] * lifted[p, m]
            projected[p, i] += total


@kernel
def newton_step(basis: Array, scales: Array, rows: Indices, root: float, jacobian: Array, gap: Array) -> None:
    """Replace `gap` by the δ with Qᵀ(root·J, 1/s)·δ = gap, by Gaussian elimination with partial pivoting."""
    count, size, k = jacobian.shape
    system = np.empty((size, size + 1))
    for p in range(count):
        row = rows[p]
        for i in range(size):
            for j in range(size):
                total = 0.0
                for m in range(k):
                    total += basis[row, i, m] * jacobian[p, j, m]
                system[i, j] = root * total + basis[row, i, k + j] / scales[row, j]
            system[i, size] = gap[p, i]
        for j in range(size):
            pivot = j
            for i in range(j + 1, size):
                if abs(system[i, j]) > abs(system[pivot, j]):
                    pivot = i
            for m in range(size + 1):
                system[j, m], system[pivot, m] = system[pivot, m], system[j, m]
            for i in range(j + 1, size):
                factor = system[i, j] / system[j, j]
                for m in range(size + 1):
                    system[i, m] -= factor * system[j, m]
        for j in range(size - 1, -1, -1):
            total = system[j, size]
            for m in range(j + 1, size):
                total -= system[j, m] * gap[p, m]
            gap[p, j] = total / system[j, j]
