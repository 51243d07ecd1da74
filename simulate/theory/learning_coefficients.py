"""Learning coefficients that are known exactly."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

from .arguments import integer, numbers, refusal


class LearningCoefficient(NamedTuple):
    """The free energy grows like rlct·log n − (multiplicity − 1)·log log n."""

    rlct: float
    multiplicity: int


def linear_network(widths: Sequence[int], true_rank: int) -> LearningCoefficient:
    """For y = W_L ⋯ W_1 x with a truth of rank r (Aoyagi and Watanabe 2005; Aoyagi 2024).

    With D the sorted widths less r, ℓ the largest index with ℓ·D_ℓ ≤ S = D_0 + … + D_ℓ, and k = S mod ℓ:

        rlct = r(first width + last width − r)/2 + (S² + k(ℓ − k))/(4ℓ) − (D_0² + … + D_ℓ²)/4,

    with multiplicity k(ℓ − k) + 1. Where D_0 = 0 only the first term remains, with multiplicity 1.
    """
    checked = numbers("widths", widths, 1, whole=True)
    if checked.ndim != 1 or checked.size < 2:
        raise refusal("widths", "a sequence of at least 2 integers", widths)
    sizes = [int(width) for width in checked]
    rank = integer("true_rank", true_rank, 0, min(sizes))
    base = rank * (sizes[0] + sizes[-1] - rank) / 2
    spare = sorted(size - rank for size in sizes)
    if spare[0] == 0:
        return LearningCoefficient(base, 1)
    last = max(i for i in range(1, len(spare)) if i * spare[i] <= sum(spare[: i + 1]))
    total, squares = sum(spare[: last + 1]), sum(d**2 for d in spare[: last + 1])
    k = total % last
    return LearningCoefficient(base + (total**2 + k * (last - k) - last * squares) / (4 * last), k * (last - k) + 1)


def tanh_network(hidden: int) -> LearningCoefficient:
    """For y = Σ_h a_h·tanh(b_h·x) with H hidden units and the truth y = 0.

    With k = ⌊√H⌋, rlct = (H + k² + k)/(4k + 2); the multiplicity is 2 where k² = H, and else 1.
    """
    units = integer("hidden", hidden, 1)
    k = isqrt(units)
    return LearningCoefficient((units + k**2 + k) / (4 * k + 2), 2 if k**2 == units else 1)


def normal_mixture(free_means: int) -> LearningCoefficient:
    """For the truth N(0, 1) and the learner (1 − a)·N(c, 1) + a·N(b, 1): c = 0 with one free mean, free with two."""
    if integer("free_means", free_means, 1, 2) == 1:
        return LearningCoefficient(1 / 2, 2)
    return LearningCoefficient(3 / 4, 1)
