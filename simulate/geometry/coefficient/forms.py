"""The ways in which the slope can near its limit. Each is a gap, with slope = rlct − gap.

The mass of π_n is a sum of terms n^(−λ)·(log n)^(m − 1). The leading one, with its lower powers of log n, leaves the
gap (m − 1)/(log n + c). A second, whose λ is larger by δ and which is ρ times the first, adds −δ·ρ/(1 + ρ).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulate.values import Array

SLOW = (1 / 16, 1 / 12, 1 / 8)
"""Such a δ can pass for a logarithm, as the 1/12 of K = (a² − b³)² does. It is tried in place of one."""
FAST = (1 / 6, 1 / 4, 1 / 2)
"""These are also tried on top of a logarithm."""
HIGHEST = 12
"""The highest multiplicity that is tried. It can never be above the number of parameters."""
REMOTEST = 24
"""The most that log n + c can be where the slope has settled. It is about 10 for a·b and for a·b·c."""


class Forms(NamedTuple):
    gaps: Array
    """(forms, n)."""
    multiplicity: NDArray[np.int_]
    weights: Array
    """How plausible each is beforehand: each multiplicity half as much as the one below."""


def forms_over(log_n: Array, settled: float, parameters: int) -> Forms:
    """A grid of forms. `settled` is the first log n at which the slope was taken to be near its limit."""
    since = log_n - log_n[0]
    offsets = np.geomspace(2, REMOTEST + log_n[0] - settled, 16)[:, None]
    flat, fast = np.zeros((1, len(since))), _powers(since, FAST)
    families = [(1, flat, 1.0), (1, fast, 1.0), (1, _powers(since, SLOW), 0.15)]
    for multiplicity in range(2, min(parameters, HIGHEST) + 1):
        logarithms = (multiplicity - 1) / (since + offsets)
        with_power = (logarithms[:, None] + fast[::3]).reshape(-1, len(since))
        weight = 2.0 ** (1 - multiplicity)
        families += [(multiplicity, logarithms, weight), (multiplicity, with_power, weight / 4)]
    return Forms(
        np.vstack([gaps for _, gaps, _ in families]),
        np.concatenate([np.full(len(gaps), multiplicity) for multiplicity, gaps, _ in families]),
        np.concatenate([np.full(len(gaps), weight / len(gaps)) for _, gaps, weight in families]),
    )


def _powers(since: Array, deltas: tuple[float, ...]) -> Array:
    """A negative ρ is above −1 throughout. A positive one has fallen below ½ by the end, or its term would lead."""
    gaps = []
    for delta in deltas:
        highest = min(0.5 * np.exp(delta * since[-1]), 30)
        at_first = np.concatenate([-np.linspace(0.05, 0.85, 17), np.geomspace(0.05, highest, 16)])
        ratio = np.outer(at_first, np.exp(-delta * since))
        gaps.append(-delta * ratio / (1 + ratio))
    return np.vstack(gaps)
