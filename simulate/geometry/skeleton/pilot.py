"""Once for each cell: where its posteriors lie, and a skeleton that is accurate there.

A pilot dataset is tempered up to the cell's β·n in rounds, each eight times as far as the last. A round runs on a few
points that the last one's states chose, so none costs more than a few passes over the dataset. Nothing here can bias
a mean: each fit is checked against all its points, and the particles serve only as a control variate.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from simulate.geometry.skeleton.rough import Rough
from simulate.geometry.skeleton.span import LogRatio
from simulate.geometry.skeleton.weighted_points import Skeleton
from simulate.inference.tempering import Stage, resample, temper
from simulate.models.graph import graph_of
from simulate.models.likelihoods import prior_pool, rows_of, values_at
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays

_MOST_PARAMETERS = 32
"""With more, no skeleton is small and no particle is near a posterior."""
ACCURACY = 0.003
"""Of a dataset's log-likelihood, where its posterior has mass."""

ROUGH_ERROR = 100
"""A skeleton that is this many times less accurate is of no use."""

_RUNAWAY = 30
"""No state is so much likelier than the truth, unless the skeleton's negative weights have led it astray."""
_GROWTH = 8
_ROUGH_POINTS = 64
_SAMPLE, _RAREST = 2048, 128
_PILOT_POINTS = 2**16
_FAR = 256  # draws from the prior, which the skeleton must keep far down
_PARTICLES, _TYPICAL = 2048, 256
_NEAR = 1 / 16
"""The stages from this β on cover the posteriors of other datasets."""


class Particles(NamedTuple):
    positions: Array
    values: Arrays
    table: Array
    """l as (point, particle), at random points of the truth."""
    log_likelihood: Array
    """β·Σ l, for a dataset whose mean is the pilot's."""
    log_density: Array
    """Of the particles, relative to the prior and up to a constant."""

    def typical(self, rng: np.random.Generator) -> Array:
        """Rows that stand for the posteriors of all datasets together, which are about as wide as one at half the β."""
        log_weights = self.log_likelihood / 2 - self.log_density
        usable = np.flatnonzero(np.isfinite(log_weights))
        if not len(usable):
            return usable
        return np.asarray(usable[resample(np.exp(log_weights[usable] - log_weights[usable].max()), _TYPICAL, rng)])


class Pilot(NamedTuple):
    skeleton: Skeleton
    particles: Particles
    points: Dataset
    """The pilot dataset, in random order."""


class _Means(NamedTuple):
    """A skeleton, and the mean of its features over many of the pilot's points."""

    skeleton: Skeleton
    features: Array

    def corrected(self, draws: Arrays, sample: Dataset, table: Array) -> Array:
        """Each draw's mean l. The sample's is noisy, and the skeleton's may be wrong: one corrects the other."""
        gap = self.features - self.skeleton.span.features(sample)[:_SAMPLE].mean(axis=0)
        with np.errstate(invalid="ignore"):
            correction = np.nan_to_num(gap @ self.skeleton.coefficients(draws), posinf=0, neginf=0)
            return np.asarray(table[:_SAMPLE].mean(axis=0) + correction)


def pilot_of(log_ratio: LogRatio, beta: float, most_points: int, rng: np.random.Generator) -> Pilot | None:
    """Nothing where a pilot cannot pay, or cannot be run. Its skeleton has at most `most_points`."""
    model, graph = log_ratio.learner, graph_of(log_ratio.learner)
    if graph.size > _MOST_PARAMETERS or graph.prior_sees_data or not graph.prior_has_jax_form:
        return None
    far, points = prior_pool(model, _FAR).values, _pilot_points(log_ratio, rng)
    sample = _sample(log_ratio, points)
    means: _Means | None = None
    for t, following, most in _rounds(beta * log_ratio.truth.n, most_points):
        stages = _tempered(log_ratio, points, means, t, rng)
        if not stages or stages[-1].beta < 1:
            return None
        draws = _joined([values_at(model, _spread(stages, rng)), means.skeleton.span.anchors if means else far, far])
        if (skeleton := _skeleton(log_ratio, draws, sample, following, most, means)) is None:
            return None
        seen = points.rows(slice(max(math.ceil(16 * following), _SAMPLE)))
        means = _Means(skeleton, log_ratio.summed(skeleton.span.anchors, seen) @ skeleton.span.mixing / len(seen.y))
    return Pilot(means.skeleton, _particles(means, stages, t, sample, rng), points) if means else None


def reach_of(parameters: int) -> int:
    """How far below its top a posterior's log-likelihood goes."""
    return parameters + 8


def _tempered(
    log_ratio: LogRatio, points: Dataset, means: _Means | None, t: float, rng: np.random.Generator
) -> list[Stage]:
    """One round: on the last one's skeleton where that serves, and else on the first few points."""
    model, truth, target = log_ratio.learner, log_ratio.truth, Rough(log_ratio.learner, _ROUGH_POINTS)
    # Tempering may need a single step, and only wider stages have particles where an unusual dataset's posterior lies.
    stops = [_NEAR, math.sqrt(_NEAR), 1.0] if graph_of(model).can_draw_prior else [1.0]
    if means and means.skeleton.error < ROUGH_ERROR:
        x, y, weights = means.skeleton.points.x, means.skeleton.points.y, t * means.skeleton.weights(means.features)
        run = temper(model, target, target.data(x, y, weights), stops, rng, prior_draws=_FAR)
        ceiling = weights @ truth.log_q(x, y) + _RUNAWAY
        stages = list(takewhile(lambda stage: stage.log_likelihood.max() < ceiling, run))
        if stages and stages[-1].beta == 1:
            return stages
    first, weights = points.rows(slice(_ROUGH_POINTS)), np.full(_ROUGH_POINTS, t / _ROUGH_POINTS)
    data = target.pinned(truth, first, weights) if means else target.data(first.x, first.y, weights)
    return list(temper(model, target, data, stops, rng, prior_draws=_FAR))


def _rounds(last: float, most_points: int) -> Iterator[tuple[float, float, int]]:
    """How far each goes, and the weight and the most points of the skeleton that it then chooses."""
    t = min(_ROUGH_POINTS, last)
    while True:
        yield t, (following := min(_GROWTH * t, last)), _ROUGH_POINTS
        if (t := following) == last:
            break
    yield last, last, most_points


def _pilot_points(log_ratio: LogRatio, rng: np.random.Generator) -> Dataset:
    """16·n of them where that is cheap, so that their mean is close to the truth's; and never fewer than n."""
    truth = log_ratio.truth
    count = max(truth.n, min(16 * truth.n, _PILOT_POINTS), 2 * _SAMPLE)
    return truth.points(count, rng)


def _sample(log_ratio: LogRatio, points: Dataset) -> Dataset:
    """The points that a skeleton is chosen from: some at random, and the rarest, which a large dataset will hold."""
    rarest = np.argsort(log_ratio.truth.log_q(points.x, points.y), kind="stable")[:_RAREST]
    return points.rows(np.concatenate([np.arange(_SAMPLE), rarest]))


def _spread(stages: Sequence[Stage], rng: np.random.Generator) -> Array:
    """Some states of every stage, and more of those near the end."""
    near = [stage for stage in stages if stage.beta >= _NEAR]
    return np.concatenate([_drawn(stages, 256, rng)[0], _drawn(near, 512, rng)[0]])


def _drawn(stages: Sequence[Stage], count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Positions and their log-likelihoods, from all these stages alike."""
    positions = np.concatenate([island for stage in stages for island in stage.positions])
    rows = rng.choice(len(positions), min(count, len(positions)), replace=False)
    return positions[rows], np.ravel([stage.log_likelihood for stage in stages])[rows]


def _joined(groups: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}


def _skeleton(
    log_ratio: LogRatio, draws: Arrays, sample: Dataset, t: float, most: int, last: _Means | None
) -> Skeleton | None:
    """For datasets of weight t."""
    table = log_ratio(draws, sample)
    usable = (np.abs(table) < 1e50).all(axis=0)
    if not usable.any():
        return None
    draws, table = rows_of(draws, usable), table[:, usable]
    mean = last.corrected(draws, sample, table) if last else table[:_SAMPLE].mean(axis=0)
    # Beyond a posterior's reach, it is enough that a draw stays far down.
    depth, reach = t * (mean.max() - mean), reach_of(graph_of(log_ratio.learner).size)
    allowed = np.maximum(ACCURACY, np.minimum(ACCURACY * (depth / reach) ** 2, depth / 10))
    return Skeleton.of(log_ratio, draws, sample, table, allowed / t, most)


def _particles(
    means: _Means, stages: Sequence[Stage], t: float, sample: Dataset, rng: np.random.Generator
) -> Particles:
    log_ratio, near = means.skeleton.span.log_ratio, [stage for stage in stages if stage.beta >= _NEAR]
    positions, rough = _drawn(near, _PARTICLES, rng)
    densities = [stage.beta * rough - stage.log_mass.mean() for stage in near]
    values = values_at(log_ratio.learner, positions)
    table = log_ratio(values, sample.rows(slice(_SAMPLE)))
    log_likelihood = t * means.corrected(values, sample, table)
    return Particles(positions, values, table, log_likelihood, np.logaddexp.reduce(densities, axis=0))
