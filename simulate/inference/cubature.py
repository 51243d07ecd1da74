"""A fixed set of points whose mean stands for an expectation under N(0, I)."""

import numpy as np

from simulate.values import Array

_FEWEST_PAIRS = 32


def normal_points(size: int) -> Array:
    """Sobol points in opposite pairs, moved until E[z_i·z_j] = δ_ij and E[z_i²·z_j²] = 1 + 2·δ_ij hold for them.

    The mean is then exact for every cubic, and for the a²·b_j² in the likelihood of the paper's model. With second
    moments alone, the error of that term moves the variational 2nG by about 0.01.
    """
    from scipy import optimize, stats

    pairs, identity = max(_FEWEST_PAIRS, 1 << (2 * size - 1).bit_length()), np.eye(size)

    def mismatch(flat: Array) -> tuple[float, Array]:
        z = flat.reshape(pairs, size)
        second, fourth = z.T @ z / pairs - identity, ((z**2).T @ z**2 / pairs - 1 - 2 * identity) / 4
        gradient = (4 * z @ second + 2 * z * (z**2 @ fourth)) / pairs
        return float(np.sum(second**2) + np.sum(fourth**2)), gradient.ravel()

    start = stats.norm.ppf(stats.qmc.Sobol(size, rng=0).random(pairs))
    limits = {"maxiter": 200, "ftol": 0, "gtol": 1e-12}
    z = optimize.minimize(mismatch, start.ravel(), jac=True, method="L-BFGS-B", options=limits).x.reshape(pairs, size)
    return np.concatenate([z, -z])
