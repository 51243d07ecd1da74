"""Theorem 1 for f(b) = b under priors that need not be radial.

Given α = √n·a, the coordinates of w = α·b are independent, each with prior scale τ_j = α·b_scales[j]. So Z is an
integral over α alone, whatever the dimension.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, softmax

from simulate.bounds import MAX_DIM

from .arguments import Array, numbers, refusal, true_mean, vector
from .noise import Estimate, Scramble, coefficients, estimate, normal_points, power_of_two

MAX_SCALE_RATIO = 1e12
FINE, COARSE = 6, 4  # Gauss–Legendre nodes in a panel
MIN_PANELS = 12
NEGLIGIBLE = 1e-9

# (z (G, N), τ (K, N)) → the log-evidence (G, K), and the map from posterior weights (G, K) to z − ŵ (G, N).
type Given = Callable[[Array, Array], tuple[Array, Callable[[Array], Array]]]


def linear_theorem1(prior: str, b_scales: ArrayLike, a0: float, b0: ArrayLike) -> Estimate:
    """Theorem 1 for f(b) = b, where b = b_scales · (a draw from `prior`).

    `prior` is "normal" for N(0, I), "ball" for the uniform unit ball or "box" for U[−1, 1]^N. The first two agree:
    Z sees only the mass of ψ(b)/‖b‖ in each direction, which is the same for every radial prior.
    """
    if prior not in ("normal", "ball", "box"):
        raise refusal("prior", "'normal', 'ball' or 'box'", prior)
    scales = _relative_scales(b_scales)
    m = true_mean(a0, vector("b0", b0, scales.size))
    if scales.size == 1:  # Z diverges at large α, where ŵ = z
        return Estimate(1.0, -1.0, 0.0)
    given, budget = (_given_box, 2**12) if prior == "box" else (_given_normal, 2**17)
    count = power_of_two(np.clip(budget / scales.size, 8, 4096))  # values of g in a scramble
    edges = np.union1d(_edges(m, scales), _box_edges(m, scales)) if prior == "box" else _edges(m, scales)
    pilot = m + normal_points(min(count, 32), m.size, np.random.default_rng(0))
    edges = _zoom(given, pilot, scales, edges)

    def scramble(rng: np.random.Generator) -> Scramble:
        z = m + normal_points(count, m.size, rng)
        fine, coarse = (coefficients(m, z, _posterior(given, z, scales, edges, nodes)[1]) for nodes in (FINE, COARSE))
        return Scramble(fine, coarse)

    return estimate(scramble)


def _relative_scales(b_scales: ArrayLike) -> Array:
    """The prior of α is flat in the limit, so a common factor of the scales changes nothing."""
    scales = numbers("b_scales", b_scales)
    if scales.ndim != 1 or not 1 <= scales.size <= MAX_DIM:
        raise refusal("b_scales", f"a sequence of 1 to {MAX_DIM} numbers", b_scales)
    if scales.min() <= 0 or scales.min() < scales.max() / MAX_SCALE_RATIO:
        raise refusal("b_scales", f"positive and within a factor {MAX_SCALE_RATIO:g} of each other", b_scales)
    return np.asarray(scales / scales.max())


def _given_normal(z: Array, tau: Array) -> tuple[Array, Callable[[Array], Array]]:
    """z_j ~ N(0, 1 + τ_j²), and z_j − ŵ_j = z_j/(1 + τ_j²)."""
    precision = 1 / (1 + tau**2)
    return (np.log(precision).sum(axis=1) - z**2 @ precision.T) / 2, lambda weights: z * (weights @ precision)


def _given_box(z: Array, tau: Array) -> tuple[Array, Callable[[Array], Array]]:
    """w_j is N(z_j, 1) truncated to [−τ_j, τ_j]; the evidence is the mass inside over τ_j."""
    size, tau = np.abs(z)[:, None], np.maximum(tau, 1e-5)  # below that nothing changes, but the mass cancels to 0
    upper = log_ndtr(tau - size)
    log_mass = upper + np.log(-np.expm1(log_ndtr(-tau - size) - upper))
    shrinkage = -np.expm1(-2 * tau * size) * np.exp(-((tau - size) ** 2) / 2 - log_mass) / np.sqrt(2 * np.pi)
    return (log_mass - np.log(tau)).sum(axis=2), lambda weights: np.sign(z) * np.vecmat(weights, shrinkage)


def _posterior(given: Given, z: Array, scales: Array, edges: Array, nodes: int) -> tuple[Array, Array]:
    """The posterior mass of each panel of log α, and the residual z − ŵ, for each row of z."""
    points, weights = leggauss(nodes)
    widths = np.diff(edges)[:, None]
    alpha = np.exp(edges[:-1, None] + widths * (points + 1) / 2).ravel()
    log_evidence, residual = given(z, np.outer(alpha, scales))
    mass = softmax(log_evidence + np.log(alpha * (widths * weights).ravel()), axis=1)
    return mass.reshape(len(z), -1, nodes).sum(axis=2), residual(mass)


def _edges(m: Array, scales: Array) -> Array:
    """Panels of log α: narrow where some τ_j passes from small to large, wider in the exponential tails."""
    body = np.arange(-np.log(m.size), np.log((np.linalg.norm(m) + 5) / scales.min()) + 1, 0.75)
    tail = np.array([1, 3, 6, 10, 15, 21])
    return np.concatenate([body[0] - tail[::-1], body, body[-1] + tail])


def _box_edges(m: Array, scales: Array) -> Array:
    """More edges where the box first holds z: there the evidence jumps within one unit of τ, however large τ is."""
    last = np.argmax((np.abs(m) - 6) / scales)
    size = abs(m[last])
    offsets = np.concatenate([np.arange(-10, 8, 2), 8 * 1.4 ** np.arange(np.log(1 + size / 8) / np.log(1.4))])
    tau = size + offsets
    return np.asarray(np.log(tau[tau > 1] / scales[last]))


def _zoom(given: Given, z: Array, scales: Array, edges: Array) -> Array:
    """Drop the panels beyond the posterior of every z, and halve the rest until enough of them carry it."""
    while True:
        mass, _ = _posterior(given, z, scales, edges, 2)
        live = np.flatnonzero(mass.max(axis=0) > NEGLIGIBLE)
        edges = edges[max(live[0] - 1, 0) : live[-1] + 3]
        if live.size >= MIN_PANELS:
            return edges
        edges = np.union1d(edges, (edges[:-1] + edges[1:]) / 2)
