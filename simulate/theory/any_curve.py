"""Theorem 1 for any f and ψ, by quadrature over b.

With u = f(b)/‖f(b)‖, Z = ∫ exp((z·u)²/2)·ψ(b)/‖f(b)‖ db, and ŵ is the mean of (z·u)·u under that integrand.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from simulate.bounds import MAX_DIM

from .arguments import Array, integer, number, numbers, refusal, true_mean, vector
from .noise import Estimate, Scramble, coefficients, estimate, normal_points, power_of_two, uniform_points

# In one scramble: (nodes for b, values of g) where b has 1, 2, or more coordinates.
BUDGETS = ((1024, 4096), (4096, 1024), (16384, 256))
MAX_VALUES = 2**21  # of b or of f(b) in one scramble: this bounds time and memory
MAX_SHARE = 0.05  # where one node holds more of Z than this, Z is not resolved, or is infinite

type Function = Callable[[Array], ArrayLike]


class Nodes(NamedTuple):
    """A rule for Z: the directions u, the logs of their weights, and which of them form the coarse rule."""

    directions: Array
    log_weights: Array
    coarse: NDArray[np.bool_]

    def where(self, keep: NDArray[np.bool_]) -> "Nodes":
        return Nodes(self.directions[keep], self.log_weights[keep], self.coarse[keep])


def theorem1(f: Function, psi: Function, bounds: ArrayLike, a0: float, b0: ArrayLike) -> Estimate:
    """λ and μ of Theorem 1 for the learner a·Σ f_j(b)·e_j(x), where b has the prior density ψ.

    `f` maps points (K, N) to coefficients (K, J), and `psi` maps them to unnormalised densities (K,). `bounds` holds
    a (low, high) pair for each coordinate of b. A zero of f costs no accuracy at b = 0; elsewhere it widens `error`.
    """
    box = numbers("bounds", bounds)
    if box.ndim != 2 or box.shape[1] != 2 or not 1 <= len(box) <= MAX_DIM or (box[:, 0] >= box[:, 1]).any():
        raise refusal("bounds", f"1 to {MAX_DIM} pairs (low, high) with low < high", bounds)
    m = true_mean(a0, _evaluate(f, vector("b0", b0, len(box))[None])[0])
    wanted, noise_count = BUDGETS[min(len(box), len(BUDGETS)) - 1]

    def scramble(rng: np.random.Generator) -> Scramble:
        nodes, prior_share = _live_nodes(f, psi, box, m, wanted, rng)
        axes = _principal_axes(nodes.directions, m)
        nodes, mean = nodes._replace(directions=nodes.directions @ axes), m @ axes
        z = mean + normal_points(noise_count, mean.size, rng)
        residual, share = _residual(nodes, z)
        fine = coefficients(mean, z, residual)
        if np.count_nonzero(nodes.coarse) < 1 / MAX_SHARE:
            return Scramble(fine, fine, resolved=False)
        coarse = coefficients(mean, z, _residual(nodes.where(nodes.coarse), z)[0])
        # With a single direction the weights do not matter.
        return Scramble(fine, coarse, resolved=mean.size == 1 or max(share, prior_share) < MAX_SHARE)

    return estimate(scramble)


def polynomial_theorem1(degree: int, a0: float, b0: float) -> Estimate:
    """Theorem 1 for f_j(b) = b^j, j = 0…degree, with b ~ U[−1, 1]."""
    terms = integer("degree", degree, 0, MAX_DIM) + 1

    def f(b: Array) -> Array:
        with np.errstate(over="ignore"):  # refused by the caller as not finite
            return np.vander(b[:, 0], terms, increasing=True)

    return theorem1(f, _flat, [(-1, 1)], a0, number("b0", b0))


def tanh_theorem1(a0: float, b0: float) -> Estimate:
    """Theorem 1 for f(b, x) = tanh(bx), with x ~ U[−1, 1] and b ~ U[0.5, 5].

    Only inner products E_x[f(b, x)·f(b′, x)] matter, so values at Gauss–Legendre nodes serve as the f_j(b).
    """
    nodes, weights = leggauss(48)  # on [0, 1], as tanh is odd; good to 1e-7 up to |b0| = 100
    x, root_weights = (nodes + 1) / 2, np.sqrt(weights / 2)
    return theorem1(lambda b: np.tanh(b * x) * root_weights, _flat, [(0.5, 5)], a0, number("b0", b0, -100, 100))


def _flat(b: Array) -> Array:
    return np.ones(len(b))


def _evaluate(f: Function, b: Array) -> Array:
    values = numbers("f(b)", f(b))
    if values.ndim != 2 or len(values) != len(b) or not values.size:
        raise refusal("f(b)", f"of shape ({len(b)}, J) for b of shape {b.shape}", values.shape)
    return values


def _live_nodes(
    f: Function, psi: Function, box: Array, m: Array, wanted: int, rng: np.random.Generator
) -> tuple[Nodes, float]:
    """The nodes that some z can reach, from a rule refined until about `wanted` are; and the top node's prior share."""
    dim = len(box)
    most = power_of_two(max(MAX_VALUES / (2 * dim * max(dim, m.size, 8)), 2))
    count = min(power_of_two(max(wanted / dim, 2)), most)
    while True:
        nodes = _nodes(f, psi, box, uniform_points(count, dim, rng))
        live = _reachable(nodes, m)
        if 2 * np.count_nonzero(live) >= wanted or count == most:
            if not live.any():
                raise refusal("psi(b)", "positive on a fair part of bounds", 0)
            return nodes.where(live), float(softmax(nodes.log_weights).max())
        count = min(4 * count, most)


def _nodes(f: Function, psi: Function, box: Array, points: Array) -> Nodes:
    b, volumes, coarse = _pyramids(box, points)
    density = numbers("psi(b)", psi(b), 0)
    if density.shape != (len(b),):
        raise refusal("psi(b)", f"of shape ({len(b)},) for b of shape {b.shape}", density.shape)
    inside = (density > 0) & (volumes > 0)
    values = _evaluate(f, b)[inside]
    norms = np.linalg.norm(values, axis=1)
    if not norms.all():
        raise refusal("f(b)", "nonzero almost everywhere that psi(b) is", 0)
    log_weights = np.log(density[inside]) + np.log(volumes[inside]) - np.log(norms)
    return Nodes(values / norms[:, None], log_weights, coarse[inside])


def _pyramids(box: Array, points: Array) -> tuple[Array, Array, NDArray[np.bool_]]:
    """Map points of the unit cube into each pyramid that joins a face of the box to its point nearest b = 0.

    At a fraction t of the way from the apex the Jacobian is t^(N−1), which cancels the pole of 1/‖f(b)‖ there.
    """
    low, high = box.T
    apex = np.clip(0, low, high)
    b, volumes = [], []
    for axis, t in enumerate(points.T):
        for side in box[axis][box[axis] != apex[axis]]:
            face = low + (high - low) * points
            face[:, axis] = side
            b.append(apex + t[:, None] * (face - apex))
            volumes.append(t ** (len(box) - 1) * abs(side - apex[axis]) / (high - low)[axis])
    first_half = np.arange(len(points)) < len(points) / 2  # itself a Sobol net
    return np.concatenate(b), np.concatenate(volumes), np.tile(first_half, len(b))


def _reachable(nodes: Nodes, m: Array) -> NDArray[np.bool_]:
    """Whether six standard deviations of g can bring a node's term of Z within e^−30 of the largest."""
    if not nodes.log_weights.size:
        return np.zeros(0, dtype=bool)
    along = nodes.directions @ m
    log_terms = nodes.log_weights + along**2 / 2
    best = np.argmax(log_terms)
    slopes = along[:, None] * nodes.directions  # of the log-terms in g
    return np.asarray(log_terms[best] - log_terms < 30 + 6 * np.linalg.norm(slopes - slopes[best], axis=1))


def _principal_axes(directions: Array, m: Array) -> Array:
    """A basis of the span of the directions and m, weightiest first, as Sobol's first coordinates are the best."""
    _, singular_values, axes = np.linalg.svd(np.vstack([directions, m]), full_matrices=False)
    return np.asarray(axes[singular_values > 1e-10 * singular_values[0]].T)


def _residual(nodes: Nodes, z: Array) -> tuple[Array, float]:
    """z − ŵ for each row of z, and the mean share of Z that its heaviest node holds."""
    residuals, shares = [], []
    for rows in np.split(z, len(z) // 16):  # a few at a time, to stay in the cache
        along = rows @ nodes.directions.T
        mass = softmax(along**2 / 2 + nodes.log_weights, axis=1)
        residuals.append(rows - (mass * along) @ nodes.directions)
        shares.append(mass.max(axis=1))
    return np.concatenate(residuals), float(np.mean(shares))
