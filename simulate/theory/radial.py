"""Theorems 2 and 3: the learner a·b·e(x) under a prior that depends on ‖b‖ alone."""

from typing import NamedTuple, overload

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import gammaln, hyp1f1, ive

from simulate.bounds import MAX_DIM, MAX_DISTANCE

from .arguments import Array, numbers, refusal

REACH = 7  # ‖m + g‖ strays this far from its mean with probability below 1e-10, at any dim and distance
NODES, WEIGHTS = leggauss(64)
ROWS_AT_ONCE = 1024
SERIES_TERMS = 40  # where the series is used, its terms have fallen below 1e-12 by then


class Coefficients[T: (float, Array)](NamedTuple):
    """λ and μ: the limits of the means of 2n·G and 2n·T."""

    lam: T
    mu: T


@overload
def theorem2(dim: int, distance: float) -> Coefficients[float]: ...
@overload
def theorem2(dim: ArrayLike, distance: ArrayLike) -> Coefficients[Array]: ...
def theorem2(dim: ArrayLike, distance: ArrayLike) -> Coefficients[float] | Coefficients[Array]:
    """λ and μ of eqs. (5) and (6), for scalars or arrays that broadcast.

    With R = Y_N/Y_{N−2}, d the distance, and E_k the mean over s ~ noncentral χ²(k, d²), they reduce to

        λ = 1 + d²·E_{N+2}[R(s)],    μ = −N + E_N[s·R(s)²].

    At dim 1, where the paper is silent, R = 0: so λ = 1 and μ = −1.
    """
    dims, distances = _broadcast(dim, distance)
    lam, mu = np.ones(dims.shape), np.full(dims.shape, -1.0)
    rows = np.flatnonzero(dims > 1)
    for start in range(0, rows.size, ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        lam.flat[some], mu.flat[some] = _integrate(dims.flat[some], distances.flat[some])
    return _coefficients(lam, mu)


@overload
def theorem3(dim: int, distance: float) -> Coefficients[float]: ...
@overload
def theorem3(dim: ArrayLike, distance: ArrayLike) -> Coefficients[Array]: ...
def theorem3(dim: ArrayLike, distance: ArrayLike) -> Coefficients[float] | Coefficients[Array]:
    """The expansions for a large distance d: λ ≈ N − (N−1)(N−3)/d² and μ ≈ −N + (N−1)²/d²."""
    n, d = _broadcast(dim, distance)
    if (d == 0).any():
        raise refusal("distance", "above 0 in Theorem 3", 0)
    return _coefficients(n - (n - 1) * (n - 3) / d / d, -n + (n - 1) ** 2 / d / d)


def _broadcast(dim: ArrayLike, distance: ArrayLike) -> tuple[Array, Array]:
    dims, distances = numbers("dim", dim, 1, MAX_DIM, whole=True), numbers("distance", distance, 0, MAX_DISTANCE)
    try:
        dims, distances = np.broadcast_arrays(dims, distances)
    except ValueError:
        raise refusal("dim and distance", "of shapes that broadcast", (dims.shape, distances.shape)) from None
    return dims, distances


def _coefficients(lam: Array, mu: Array) -> Coefficients[float] | Coefficients[Array]:
    if lam.ndim:
        return Coefficients(lam, mu)
    return Coefficients(float(lam), float(mu))


def _integrate(dim: Array, distance: Array) -> tuple[Array, Array]:
    """Gauss–Legendre over r = √s, in a window about its mean."""
    # Windows start at whole numbers so that neighbouring rows share their nodes, and with them R.
    starts = np.maximum(np.floor(np.sqrt(dim + distance**2) - REACH), 0)
    windows, window_of_row = np.unique(np.column_stack([dim, starts]), axis=0, return_inverse=True)
    radii = windows[:, 1:] + (REACH + 0.5) * (NODES + 1)
    r, ratio = radii[window_of_row], y_ratio(windows[:, :1], radii**2)[window_of_row]

    def mean(values: Array, degrees: Array) -> Array:
        log_density = log_noncentral_chi(r, degrees[:, None], distance[:, None])
        mass = WEIGHTS * np.exp(log_density - log_density.max(axis=1, keepdims=True))
        return np.asarray(np.average(values, axis=1, weights=mass))

    return 1 + distance**2 * mean(ratio, dim + 2), -dim + mean((r * ratio) ** 2, dim)


def y_ratio(dim: Array, s: Array) -> Array:
    """Y_N/Y_{N−2} = (N−1)/N · ₁F₁(½; N/2+1; s/2) / ₁F₁(½; N/2; s/2), or its series in 1/s before those overflow."""
    dim, s = np.broadcast_arrays(dim, s)
    far = s > 2 * dim + 100
    ratio = np.empty(s.shape)
    n, x = dim[~far], s[~far] / 2
    ratio[~far] = (n - 1) / n * hyp1f1(0.5, n / 2 + 1, x) / hyp1f1(0.5, n / 2, x)
    n, x = dim[far], s[far] / 2
    ratio[far] = (n - 1) / (2 * x) * _hyp2f0((n + 1) / 2, x) / _hyp2f0((n - 1) / 2, x)
    return ratio


def _hyp2f0(a: Array, x: Array) -> Array:
    """₂F₀(a, ½; 1/x) = Σ (a)_k (½)_k / (k! x^k): the expansion in the proof of Theorem 3, carried further."""
    k = np.arange(SERIES_TERMS)[:, None]
    return np.asarray(1 + np.cumprod((a + k) * (0.5 + k) / ((k + 1) * x), axis=0).sum(axis=0))


def log_noncentral_chi(r: Array, degrees: Array, distance: Array) -> Array:
    """The log of r^(k−1)·exp(−(r² + d²)/2)·₀F₁(k/2; (rd)²/4), proportional to the density of ‖m + g‖ in R^k."""
    order, product = np.broadcast_arrays(degrees / 2 - 1, r * distance)
    underflows = product <= (order + 1) / 3  # ive is above 1e-270 beyond this, up to MAX_DIM
    log_scaled = np.empty(r.shape)  # of exp(−rd)·₀F₁
    v, x = order[underflows], product[underflows]
    log_scaled[underflows] = np.log(hyp1f1(v + 0.5, 2 * v + 1, 2 * x)) - 2 * x
    v, x = order[~underflows], product[~underflows]
    log_scaled[~underflows] = np.log(ive(v, x)) + gammaln(v + 1) - v * np.log(x / 2)
    return np.asarray((degrees - 1) * np.log(r) - (r - distance) ** 2 / 2 + log_scaled)
