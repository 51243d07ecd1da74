"""K(w), the divergence of the model from the truth, on a sample of points. Workers only.

With points z_j drawn from a density m, and l = log(p/q), K is the mean of (q/m)·(eˡ − 1 − l). So K is half the mean
square of the residuals r_j = sign(l)·√(2·(q/m)·(eˡ − 1 − l)), which are smooth in w, and near the truth √(q/m)·l.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import logsumexp

from simulate.geometry.coefficient.batches import batched
from simulate.geometry.coefficient.few_squares import Points
from simulate.models.graph import Graph
from simulate.models.tensors import Traced
from simulate.values import Array, Arrays

POINTS = 1024
SOURCES = 32
"""Half of the points come from the model at this many positions, so that they reach where the truth never goes."""


def signed_root(log_p: Traced, log_q: Traced, log_m: Traced) -> Traced:
    """The residual of each point. Where q = 0 it is √(2p/m), and where p = 0 < q it is infinite, as K is."""
    beyond, nothing = jnp.isneginf(log_q), jnp.isneginf(log_p)
    ratio = jnp.where(beyond, 1.0, log_p - log_q)
    near = jnp.abs(ratio) < 0.01
    small, large = jnp.where(near, ratio, 0.0), jnp.where(near, 1.0, ratio)
    # l·√(2(eˡ − 1 − l)/l²) by its series, since the difference cancels.
    series = small * (1 + small * (1 / 6 + small * (1 / 36 + small * (1 / 270 + small / 2592))))
    # The greater of p and q is taken out of the root, so that nothing in it overflows.
    falling = jnp.exp(-jnp.abs(large))
    inside = jnp.where(large > 0, 1 - falling * (1 + large), falling - 1 - large)
    shape = jnp.where(beyond, math.sqrt(2), jnp.where(near, series, jnp.sign(large) * jnp.sqrt(2 * inside)))
    log_scale = jnp.where(beyond | (large > 0) & ~near, log_p, log_q)
    return jnp.where(beyond & nothing, 0.0, shape * jnp.exp((log_scale - log_m) / 2))


class Pointwise:
    """Draws points, and gives their residuals."""

    def __init__(self, graph: Graph, truth: Arrays) -> None:
        self._graph, self._truth = graph, truth
        self._many = batched(self._with_log_p, SOURCES)
        self._log_q = jax.jit(lambda x, y: graph.log_likelihood(truth, x, y))

    def at(self, position: Traced, points: Points) -> Traced:
        """The residuals at one position, in JAX."""
        return self._with_log_p(position, points)[0]

    def _with_log_p(self, position: Traced, points: Points) -> tuple[Traced, Traced]:
        log_p = self._graph.log_likelihood(self._graph.constrain(position), points.x, points.y)
        return signed_root(log_p, points.log_q, points.log_m), log_p

    def residuals(self, positions: Array, points: Points) -> Array:
        """(positions, points), scaled so that K is half the sum of squares."""
        return self._many(positions, points)[0] / math.sqrt(POINTS)

    def draw(self, prior: Array, rng: np.random.Generator) -> Points:
        """Points from m: half the model at some of the positions `prior`, and the rest the truth."""
        x = self._graph.inputs(POINTS, rng)
        y, share = self._graph.draw_y(self._truth, x, rng), POINTS // 2 // SOURCES
        sources = np.zeros((0, prior.shape[1]))
        for position, start, drawn in self._from_the_model(prior, x, share):
            sources, y[start : start + share] = np.vstack([sources, position]), drawn
        log_q = np.asarray(self._log_q(x, y))
        log_p = np.nan_to_num(self._many(sources, Points(x, y, log_q, log_q))[1], nan=-np.inf, neginf=-np.inf)
        counts = np.array([POINTS - share * len(sources), *[share] * len(sources)])
        log_m = logsumexp(np.vstack([log_q, log_p]), axis=0, b=counts[:, None] / POINTS)
        # A draw so extreme that its own density is lost to rounding gives way to one from the truth.
        return Points(x, y, log_q, log_m).take(np.where(np.isfinite(log_m), np.arange(POINTS), POINTS - 1))

    def _from_the_model(self, prior: Array, x: Array, share: int) -> Iterator[tuple[Array, int, Array]]:
        """Positions, each with the first of its rows of x and their y."""
        start = 0
        for position in prior[: 4 * SOURCES]:
            with suppress(ValueError):  # the prior may reach where the model has no distribution, as with p > 1
                y = self._graph.draw_y(self._graph.prior_at(position)[1], x[start : start + share])
                if np.isfinite(y).all():
                    yield position, start, y
                    start += share
            if start == SOURCES * share:
                return
