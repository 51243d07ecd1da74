"""What is random in a regression's dataset apart from g. All of it has mean zero, and is independent of g.

So it keeps its mean of zero when it is multiplied by any function of g. With the features e_i as the rows of E:

    D = EᵀE/n − I                                      since the features are orthonormal
    Q = Σ_{i≠j} (e_i·e_iᵀ − I)(e_j·e_jᵀ − I)/n²        D² without its terms i = j, since the points are independent

The residuals r = noise − E(EᵀE)⁻¹Eᵀ·noise are Gaussian given E, with variances 1 − h_i. Here h_i = ‖ẽ_i‖² is the
leverage of point i, and ẽ_i = (EᵀE)^(-1/2)·e_i.
"""

from typing import NamedTuple

import numpy as np

from simulate.models.likelihoods import runs_of
from simulate.models.truths import RegressionDataset
from simulate.values import Array

_CHUNK_ENTRIES = 2**17  # of the features at a time, so that no second copy of a large dataset is made
_MOST_SINGLY = 2**15
"""Of the points. Their fourth powers stand for all, and the others count by their sums of products alone."""


class Form(NamedTuple):
    """A symmetric matrix M over the features, which acts on each output alike."""

    trace: float
    between: Array
    """tr(aᵀMb) for each a and b of the pair (truth, z)."""

    def __call__(self, left: Array, right: Array) -> float:
        """tr(aᵀMb), for a and b given by their coefficients of (truth, z)."""
        return float(left @ self.between @ right)


class Fluctuations(NamedTuple):
    inputs: Form
    """D."""
    inputs_squared: Form
    """Q."""
    inverse: float
    """tr(gᵀRg) − outputs·tr R, whose mean is zero given E. R = (EᵀE/n + I·J/2n)⁻¹ − I stays bounded at n = J."""
    noise_trace: float
    """Σ h_i·(‖r_i‖² − outputs·(1 − h_i))."""
    noise_along: float
    """Σ ((r_i·p_i)² − (1 − h_i)·‖p_i‖²), with p_i = zᵀẽ_i."""
    odd_in_noise: Array
    """Σ (r_i·p_i)·h_i and Σ (r_i·p_i)·‖p_i‖²."""


def fluctuations(dataset: RegressionDataset, truth: Array, z: Array) -> Fluctuations:
    """`truth` is √n·w0 and z = truth + g; both are (J, outputs)."""
    gram, n, (size, outputs) = dataset.gram, dataset.n, z.shape
    d, rotation = np.linalg.eigh(gram)
    r = 1 / ((d + size / 2) / n) - 1
    inverse = r @ (((rotation.T @ (z - truth)) ** 2).sum(axis=1) - outputs)
    kept = d > 1e-9 * d[-1]  # as in `RegressionTruth.steered`
    whitening = rotation[:, kept] / np.sqrt(d[kept]) @ rotation[:, kept].T
    fitted = whitening @ (whitening @ (dataset.features.T @ dataset.raw_noise))
    identity, pair = np.eye(size), np.stack([truth, z])
    singly = min(dataset.apart, _MOST_SINGLY)
    e, residuals = dataset.features[:singly], dataset.raw_noise - dataset.features @ fitted
    leverage_left = np.vdot(whitening @ whitening, gram - e.T @ e) if singly < n else 0.0
    fourth, of_noise = np.zeros((size, size)), _pooled_noise_sums(residuals[singly:], n - singly - leverage_left, z) / n
    for rows in runs_of(singly, _CHUNK_ENTRIES // size):
        run = e[rows]
        fourth += run.T * _row_products(run, run) @ run * (n / singly)
        of_noise += _noise_sums(run @ whitening, residuals[rows], z)
    inputs = gram / n - identity
    squared = inputs @ inputs - (fourth - 2 * gram + n * identity) / n**2
    return Fluctuations(_form(inputs, pair), _form(squared, pair), inverse, of_noise[0], of_noise[1], of_noise[2:])


def _noise_sums(whitened: Array, residuals: Array, z: Array) -> Array:
    leverage, p = _row_products(whitened, whitened), whitened @ z
    scores, lengths = _row_products(residuals, p), _row_products(p, p)
    trace = leverage @ (_row_products(residuals, residuals) - z.shape[1] * (1 - leverage))
    return np.array([trace, scores @ scores - (1 - leverage) @ lengths, scores @ leverage, scores @ lengths])


def _pooled_noise_sums(residuals: Array, freedom: float, z: Array) -> Array:
    """n times the same, with I/n for each ẽ_i·ẽ_iᵀ. `freedom` is Σ (1 − h_i)."""
    excess = residuals.T @ residuals - freedom * np.eye(z.shape[1])
    return np.array([len(z) * np.trace(excess), np.vdot(z.T @ z, excess), 0, 0])


def _row_products(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", left, right))


def _form(matrix: Array, pair: Array) -> Form:
    return Form(pair.shape[2] * float(np.trace(matrix)), pair.reshape(2, -1) @ (matrix @ pair).reshape(2, -1).T)
