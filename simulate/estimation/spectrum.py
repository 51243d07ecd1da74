"""Control variates for a regression with several features and outputs, such as a linear network.

Its prior does not change when the inputs or the outputs are rotated. So its posterior mean keeps the singular vectors
of z = truth + g, and shrinks the singular values: hardly at all up to the truth's rank, and more and more beyond it.
"""

import numpy as np

from simulate.values import Array

_SINGLED_OUT = 3  # singular values beyond the truth's rank
_UNFITTED, _UNFITTED_ENTRIES = 512, 2**15  # the most draws of g, and the most numbers in them


def spectral_controls(truth: Array, g: Array, inputs: Array, rng: np.random.Generator) -> Array:
    """`truth` is √n·w0, and `inputs` is the D of `fluctuations.py`, whose mean is zero whatever g is.

    The functions of g alone are centred by their mean over further draws of g, which is exact on average.
    """
    rank, count = np.linalg.matrix_rank(truth), min(_UNFITTED, _UNFITTED_ENTRIES // g.size)
    noises = np.vstack([g[None], rng.standard_normal((count, *g.shape))])
    left, values, right = np.linalg.svd(truth + noises, full_matrices=False)
    errors = (left[:, :, :rank] * values[:, None, :rank]) @ right[:, :rank] - truth
    spare = values[:, rank : rank + _SINGLED_OUT]
    edge = np.sqrt(np.subtract(g.shape, rank)).sum()  # where the singular values of pure noise end
    bends = [np.logaddexp(0, 2 * (spare[:, :1] - share * edge)) ** 2 for share in (0.6, 0.9)]
    terms = np.column_stack([(errors**2).sum(axis=(1, 2)), spare, spare**2, *bends])
    first_spare = left[0, :, rank : rank + 1] * spare[0, :1]
    of_inputs = [np.vdot(part, inputs @ part) for part in (errors[0], first_spare)]
    return np.concatenate([terms[0] - terms[1:].mean(axis=0), of_inputs])
