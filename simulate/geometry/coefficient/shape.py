"""How a model's measures near their limits, as far as the curve of its slope shows."""

import numpy as np

from simulate.geometry.coefficient.rounds import Coefficient
from simulate.models.convergence import REGULAR, Convergence, Tabulated, Term

FAR = 0.25
"""While the slope is off its limit by this share, n is too small for a series in 1/n."""
NEAR = 0.02
"""A hundred times further on, a gap that falls like 1/n is well within this share."""


def shape_of(coefficient: Coefficient) -> Convergence | None:
    """Powers of n where the slope soon reaches its limit, and else the slope's own gap. Nothing without a fit."""
    if (fit := coefficient.fit) is None:
        return None
    n, _, slope, se = coefficient.curve
    gap = np.convolve(np.pad(fit.rlct - slope, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    beyond_noise = np.abs(gap) - 3 * np.median(se)
    onset = float(n[beyond_noise > FAR * fit.rlct].max(initial=1))
    later = (n >= 100 * onset) & (n < 1e4 * onset)
    if fit.multiplicity > 1 or not later.any() or np.median(beyond_noise[later]) > NEAR * fit.rlct:
        return Convergence((Tabulated(np.log(n), gap), Term(1)))
    is_regular = fit.low <= coefficient.parameters / 2 <= fit.high
    return Convergence(REGULAR if is_regular else (Term(0.5), Term(1)), onset)
