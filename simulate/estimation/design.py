"""Which dataset a replication gets.

Under `sobol`, the part of the noise that the posterior responds to, g = (EᵀE)^(-1/2)·Eᵀ·noise, comes from scrambled
Sobol points. Replication r is point r // 64 of scramble r % 64, so any number of replications is spread over
independent scrambles, and each dataset alone has exactly the true distribution. `wishart` does the same, and
pools most of the points into their sums of products.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np

from simulate.estimation.controls import Polar, control_variates
from simulate.models.model import Model
from simulate.models.pooled import PooledDataset
from simulate.models.regression import Regression
from simulate.models.truths import Dataset, RegressionTruth, truth_of
from simulate.values import Array, padded

SCRAMBLES = 64
"""A standard error from so many independent groups is good to 1/√(2·63) = 9%."""

SCRAMBLED = ("sobol", "wishart")

# Stored rows are replayed from their index, so none of these may change under the same name of a design.
_MOST_DRAWN_WHOLE = 100_000  # beyond it, pooling moves a row by far less than a chain's noise
_SOBOL_DIMS = 8  # a few points to a scramble spread evenly only in the first coordinates; the rest are independent
_SOBOL_BITS = 30  # SciPy's default; a uniform number fills in the lower bits, so that a point is exactly uniform
_PAGE = 64  # the points of a scramble that are made at once


class Stream(IntEnum):
    DATASET = 0
    SCRAMBLE = 1
    SAMPLER = 2
    FRESH_POINTS = 3
    PILOT = 4
    UNFITTED = 5
    SAMPLED_POINTS = 6
    TEMPERING = 7


@dataclass(frozen=True)
class Seeds:
    """The random streams of one cell."""

    entropy: int

    def __call__(self, stream: Stream, *place: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.entropy, spawn_key=(stream, *place))


def design_for(asked: str, truth: Model, n: int, learner: Model) -> str:
    """The one that is used. g is N(0, I) only in a regression with at least as many points as features."""
    if asked == "independent":
        return asked
    if not isinstance(truth, Regression) or n < truth.shape[0]:
        return "independent" if isinstance(learner, Regression) else "surrogate"
    return "wishart" if asked == "auto" and truth.family == "gaussian" and n > _MOST_DRAWN_WHOLE else "sobol"


def draw(model: Model, n: int, design: str, seeds: Seeds, replication: int) -> tuple[Dataset, Array]:
    """A replication's dataset, and its control variates."""
    rng = np.random.default_rng(seeds(Stream.DATASET, replication))
    if design not in SCRAMBLED or not isinstance(model, Regression):
        return truth_of(model, n).draw(rng), np.empty(0)
    point, scramble = divmod(replication, SCRAMBLES)
    uniform = rng.random(math.prod(model.shape) + 1)
    sobol = _sobol_page(seeds, scramble, point // _PAGE)[point % _PAGE, : len(uniform)]
    uniform[: len(sobol)] = sobol + uniform[: len(sobol)] / 2**_SOBOL_BITS
    polar = _polar(uniform, math.sqrt(n) * model.w0(n))
    truth = RegressionTruth(model, n)
    dataset = PooledDataset(truth, rng, polar.g) if design == "wishart" else truth.draw(rng, polar.g)
    return dataset, control_variates(polar, dataset, rng)


@lru_cache(maxsize=8 * SCRAMBLES)
def _sobol_page(seeds: Seeds, scramble: int, page: int) -> Array:
    from scipy.stats import qmc

    engine = qmc.Sobol(_SOBOL_DIMS, bits=_SOBOL_BITS, rng=np.random.default_rng(seeds(Stream.SCRAMBLE, scramble)))
    return np.asarray((engine.fast_forward(page * _PAGE) if page else engine).random(_PAGE))


def _polar(uniform: Array, truth: Array) -> Polar:
    """g from uniform numbers, in the order in which they matter: along the truth, the radius across, the direction."""
    from scipy import special

    first, distance = padded(1, truth.size), float(np.linalg.norm(truth))
    axis = truth.ravel() / distance if distance > 1e-100 else first
    across = np.zeros(truth.size)
    if truth.size > 1:
        direction = special.ndtri(uniform[2:])
        radius = math.sqrt(2 * special.gammaincinv(len(direction) / 2, uniform[1]))
        across[1:] = radius * direction / np.linalg.norm(direction)
        # The reflection that takes the first axis to ±axis takes the others to those across it.
        normal = axis + math.copysign(1, axis[0]) * first
        across -= 2 * normal * (normal @ across) / (normal @ normal)
    return Polar(distance, float(special.ndtri(uniform[0])), axis.reshape(truth.shape), across.reshape(truth.shape))
