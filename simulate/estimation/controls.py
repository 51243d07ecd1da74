"""Control variates: functions of a dataset whose mean is zero by the way it is drawn. They use no theory.

They follow the expansion of a quadratic loss in the noise g and in the `fluctuations`. Their coefficients are fitted to
the rows, so a control that does not suit the learner costs a little precision and adds no bias.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from simulate.estimation.fluctuations import Fluctuations, Form, fluctuations
from simulate.estimation.shrinkage import Shrinkage, shrinkage, shrunk_means, shrunk_terms
from simulate.estimation.spectrum import spectral_controls
from simulate.models.truths import RegressionDataset
from simulate.values import Array

_LEADING = 3  # the entries of g that get controls of their own; a curve f(b) has nearly all its length in these
_COSINE_ORDER = 3  # 19 cosines of three entries

# Vectors, by their coefficients of the truth √n·w0 and of z = truth + g.
_TRUTH, _Z = np.eye(2)
_G = _Z - _TRUTH


class Polar(NamedTuple):
    """g = along · axis + across, where the truth is √n·w0 = distance · axis."""

    distance: float
    along: float
    axis: Array
    across: Array

    @property
    def g(self) -> Array:
        return self.along * self.axis + self.across


def control_variates(polar: Polar, dataset: RegressionDataset, rng: np.random.Generator) -> Array:
    """All the controls of one dataset."""
    n, size, truth = dataset.n, polar.axis.size, polar.distance * polar.axis
    x, r2 = polar.along, np.vdot(polar.across, polar.across)
    along = np.asarray(polar.distance + x)
    s = along**2 + r2
    u, found = shrinkage(s, size, n), fluctuations(dataset, truth, truth + polar.g)
    products = np.array([[polar.distance**2, polar.distance * along], [polar.distance * along, s]])
    return np.array(
        [
            *(x, x * x - 1, r2 - (size - 1)),  # x is N(0, 1) and r² is χ²; a regular learner needs no more of g
            *(shrunk_terms(u.mean, along, s) - shrunk_means(polar.distance, size, n)),
            *_first_order(found.inputs, u, products),
            *_of_inputs(found, u),
            *_of_noise(found, u),
            *_of_direction(polar, dataset, rng),
        ]
    )


def _of_direction(polar: Polar, dataset: RegressionDataset, rng: np.random.Generator) -> Array:
    """A matrix w gets controls of its singular values. A vector gets none if its prior is alike in all directions."""
    if min(polar.g.shape) > 1:
        inputs = dataset.gram / dataset.n - np.eye(len(dataset.gram))
        return spectral_controls(polar.distance * polar.axis, polar.g, inputs, rng)
    return np.empty(0) if dataset.truth.radial else _directional(polar.g.ravel()[:_LEADING])


def _first_order(inputs: Form, u: Shrinkage, products: Array) -> list[Array]:
    """How D moves the stand-in's two losses, ‖m̄ − truth‖² and −2·(log-likelihood ratio of m̄), to first order.

    D adds bᵀm − mᵀDm/2 to the log-likelihood of m, with b = D·(truth + z)/2. The posterior mean m̄ = (1 − u)·z moves by
    its covariance with that: Δ = (1 − u)·b − E[(1 − u)²]·Dz + k·z, with k = Var u·(zᵀb − tr D/2) − c·zᵀDz/2 and
    c = Cov[1 − u, (1 − u)²]. `products` holds the inner products of (truth, z).
    """
    keep, middle = 1 - u.mean, (_TRUTH + _Z) / 2
    error = keep * _Z - _TRUTH
    c = 2 * keep * u.variance - u.third
    k = u.variance * (inputs(_Z, middle) - inputs.trace / 2) - c * inputs(_Z, _Z) / 2

    def moved(vector: Array) -> Array:
        """vectorᵀΔ."""
        return np.asarray(inputs(vector, keep * middle - (keep**2 + u.variance) * _Z) + k * (vector @ products @ _Z))

    direct = keep**2 * inputs(_Z, _Z) - inputs(_TRUTH, _TRUTH) - 2 * inputs(error, middle)
    return [2 * moved(error), direct - 2 * u.mean * moved(_Z)]


def _of_inputs(found: Fluctuations, u: Shrinkage) -> list[Array | float]:
    """A regular learner's loss is gᵀ(I + D)⁻¹g = ‖g‖² − gᵀDg + gᵀD²g − …; these are its terms, plain and shrunk."""
    inputs, squared, error = found.inputs, found.inputs_squared, (1 - u.mean) * _Z - _TRUTH
    first = np.outer([1, u.mean], [inputs.trace, inputs(_G, _G)]).ravel()
    return [*first, squared.trace, squared(error, error), u.variance * squared(_Z, _Z), found.inverse]


def _of_noise(found: Fluctuations, u: Shrinkage) -> list[Array | float]:
    """The residuals' part in the second and third cumulants of a training point's log-likelihood.

    The second is Σ (r_i² − E r_i²)·ẽ_iᵀ·Cov[m]·ẽ_i: with Cov[m] = I, and with that of the stand-in.
    """
    shrunk = (1 - u.mean) * found.noise_trace + u.variance * found.noise_along
    return [found.noise_trace, shrunk, *(u.variance * found.odd_in_noise)]


def _directional(g: Array) -> Array:
    """For priors that tell directions apart: g_j, g_j·g_k − δ_jk, and Π cos(π·k_j·Φ(g_j)), as Φ(g_j) is uniform."""
    from scipy.special import ndtr

    pairs, orders = _indices(len(g))
    return np.concatenate([g, (np.outer(g, g) - np.eye(len(g)))[pairs], np.cos(np.pi * orders * ndtr(g)).prod(axis=1)])


@cache
def _indices(size: int) -> tuple[tuple[Array, ...], Array]:
    orders = [order for order in np.ndindex((_COSINE_ORDER + 1,) * size) if 0 < sum(order) <= _COSINE_ORDER]
    return np.triu_indices(size), np.array(orders)
