"""G and K of any model, as means over fresh points.

With p the predictive density, G = ∫ q·log(q/p) = ∫ [q·log(q/p) + p − q], since both densities integrate to one. The
second integrand is of second order where p is near q, which takes out most of the noise. But it is p itself where the
learner has mass that the truth's points never reach, so those points cannot find it. The y are therefore drawn from
three sources: the truth, the predictive and the prior's predictive. The integrand is divided by m, the density of that
mixture, which makes its mean unbiased and keeps it bounded wherever p is far above q (Veach and Guibas 1995).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulate.measures.pointwise import predictive_loss
from simulate.models.likelihoods import Likelihood, chunks, count_of, likelihood_of, prior_pool, rows_of
from simulate.models.model import Model
from simulate.models.regression import Regression
from simulate.models.tensors import quick_exp
from simulate.models.truths import AnyTruth, Dataset
from simulate.values import Array, Arrays

_PRIOR_DRAWS = 256
_SHARES = np.array([1 / 2, 1 / 4, 1 / 4])
"""Of the points: from the truth, from the posterior's draws and from the prior's."""
_POINTS, _AT_SMALL_N, _SMALL_N = 2048, 1024, 2048
"""At small n they are most of a row's cost, unless the likelihood is as cheap as a regression's."""
_BESIDE_A_STAND_IN = 512
_POSTERIOR_SOURCES, _PRIOR_SOURCES = 8, 16  # the draws that give the points; each costs a call of PyTensor
_RANKING_POINTS = 32


class StandIn(NamedTuple):
    at: Callable[[Dataset], Array]
    """Cheap, bounded guesses at the integrands of G and of K, each divided by q."""
    points: int
    """How many it is cheap enough for."""


class FreshMeans(NamedTuple):
    loss: float
    """G."""
    distance: float
    """The posterior mean of K."""
    bias: float
    """What the jackknife took out of G."""


def fresh_means(
    truth: AnyTruth, learner: Model, draws: Arrays, rng: np.random.Generator, stand_in: StandIn | None = None
) -> FreshMeans:
    """A stand-in is averaged over many points of the truth, and a few points then serve for what it leaves."""
    likelihood, prior = likelihood_of(learner), prior_pool(learner, _PRIOR_DRAWS).values
    plain = _AT_SMALL_N if truth.n < _SMALL_N and not isinstance(learner, Regression) else _POINTS
    points = truth.points(_BESIDE_A_STAND_IN if stand_in else plain, rng)
    source = _redraw(points, likelihood, draws, prior, rng)
    log_q, log_prior = truth.log_q(points.x, points.y), likelihood.log_density(prior, points.x, points.y)
    guesses, means = np.zeros((3, len(log_q))), np.zeros(3)
    if stand_in:
        guesses[:2], means[:2] = stand_in.at(points), stand_in.at(truth.points(stand_in.points, rng)).mean(axis=1)
    for chunk in chunks(len(log_q), count_of(draws)):
        log_p = likelihood.log_density(draws, points.x[chunk], points.y[chunk])
        terms = _terms(log_q[chunk], log_p, log_prior[chunk], guesses[:, chunk])
        means += terms[:, _has_density(log_q[chunk], log_p, log_prior[chunk], source[chunk])].sum(axis=1) / len(log_q)
    return FreshMeans(*means.tolist())


def _redraw(points: Dataset, likelihood: Likelihood, draws: Arrays, prior: Arrays, rng: np.random.Generator) -> Array:
    """Give the later points the y of the other two sources.

    Returns the draw behind each y: a column of (truth, posterior draws, prior draws), or −1 where it gave none.
    """
    x, y, source = points.x, points.y, np.zeros(len(points.y), dtype=int)
    first, *sizes = (_SHARES * len(y)).astype(int).tolist()
    start, offset = first, 1
    for pool, count, size in zip((draws, prior), (_POSTERIOR_SOURCES, _PRIOR_SOURCES), sizes, strict=True):
        # Evenly spread from the draws nearest the truth to the farthest. Each is still as likely to be taken as any.
        order = np.argsort(likelihood.log_density(pool, x[:_RANKING_POINTS], y[:_RANKING_POINTS]).sum(axis=0))
        for k in order[((np.arange(count) + rng.random()) * len(order) / count).astype(int)]:
            rows = slice(start, start + size // count)
            drawn = _draw_y(likelihood, rows_of(pool, k), x[rows], rng, go_on=start > first)
            valid = np.isfinite(drawn.reshape(len(drawn), -1)).all(axis=1)
            y[rows][valid], source[rows] = drawn[valid], np.where(valid, offset + k, -1)
            start = rows.stop
        offset += len(order)
    return source


def _draw_y(likelihood: Likelihood, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool) -> Array:
    """NaN at each x where these values give no distribution, such as a negative rate: there they add nothing to m."""
    try:
        return likelihood.draw_y(values, x, rng, go_on, is_passing=True)
    except (ValueError, OverflowError):
        if len(x) == 1:
            return np.full((1, *likelihood.y_shape), np.nan)
    return np.concatenate([_draw_y(likelihood, values, half, rng, go_on=True) for half in np.array_split(x, 2)])


def _terms(log_q: Array, log_p: Array, log_prior: Array, guesses: Array) -> Array:
    """The integrands of G, of K and of the bias, less q times the guesses, and divided by m."""
    with np.errstate(all="ignore"):  # densities may be zero, and the weights say which terms count
        loss, bias = predictive_loss(log_p)
        log_predictive = -loss - bias
        sources = np.column_stack([log_q, log_predictive, _log_mean_exp(log_prior)])
        log_m = np.logaddexp.reduce(sources + np.log(_SHARES), axis=1)
        q, p = np.exp(log_q - log_m), np.exp(log_predictive - log_m)
        under_q = np.where(q > 0, q * ([log_q + loss, log_q - log_p.mean(axis=1), bias] - guesses), 0)
        return np.asarray(under_q + np.outer([1, 1, 0], p - q))


def _has_density(log_q: Array, log_p: Array, log_prior: Array, source: Array) -> Array:
    """Under the draw that gave the y. Some generators give one even where PyMC gives the draw no density."""
    rows, draws = np.arange(len(source)), log_p.shape[1]
    of_draws = log_p[rows, np.clip(source - 1, 0, draws - 1)], log_prior[rows, np.maximum(source - 1 - draws, 0)]
    own = np.select([source < 0, source == 0, source <= draws], [-np.inf, log_q, of_draws[0]], of_draws[1])
    return np.asarray(np.isfinite(own))


def _log_mean_exp(values: Array) -> Array:
    top = np.nan_to_num(values.max(axis=1))
    return np.asarray(top + np.log(quick_exp(values - top[:, None]).mean(axis=1)))
