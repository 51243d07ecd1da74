"""Once for each cell: where its posteriors lie, and a skeleton that is accurate there.

A pilot dataset is tempered up to the cell's β·n in rounds, each eight times as far as the last. A round runs on the
skeleton that the last one's states chose, so none costs more than a few passes over the points. Nothing here can bias
a mean: each fit is checked against all its points, and the particles serve only as a control variate.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simulate.geometry.skeleton.span import LogRatio
from simulate.geometry.skeleton.weighted_points import Skeleton
from simulate.inference.posing import WeightedPoints
from simulate.inference.tempering import Stage, temper
from simulate.models.graph import graph_of
from simulate.models.likelihoods import prior_pool, rows_of, values_at
from simulate.models.points import OnPoints
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays

_MOST_PARAMETERS = 32
"""With more, no skeleton is small and no particle is near a posterior."""
ACCURACY = 0.003
"""Of a dataset's log-likelihood, where its posterior has mass."""

MAX_POINTS = 256

_GROWTH = 8
_ROUGH_POINTS = 64
_SAMPLE, _RAREST = 2048, 128
_PILOT_POINTS = 2**16
_FAR = 256  # draws from the prior, which the skeleton must keep far down
_PARTICLES = 2048
_NEAR = 1 / 16
"""The stages from this β on cover the posteriors of other datasets."""


class Particles(NamedTuple):
    values: Arrays
    log_likelihood: Array
    """β·Σ l, for a dataset whose mean is the pilot's."""
    log_density: Array
    """Of the particles, relative to the prior and up to a constant."""


class Pilot(NamedTuple):
    skeleton: Skeleton
    particles: Particles
    points: Dataset
    """The pilot dataset, in random order."""


def pilot_of(log_ratio: LogRatio, beta: float, rng: np.random.Generator) -> Pilot | None:
    """Nothing where a pilot cannot pay, or cannot be run."""
    model, graph = log_ratio.learner, graph_of(log_ratio.learner)
    if graph.size > _MOST_PARAMETERS or graph.prior_sees_data or not graph.prior_has_jax_form:
        return None
    far, points = prior_pool(model, _FAR).values, _pilot_points(log_ratio, rng)
    sample = _sample(log_ratio, points)
    target = OnPoints(model, _ROUGH_POINTS)
    mean = WeightedPoints(points.rows(slice(_ROUGH_POINTS)), np.full(_ROUGH_POINTS, 1 / _ROUGH_POINTS))
    # Tempering may need a single step, and only wider stages have particles where an unusual dataset's posterior lies.
    stops = [_NEAR, math.sqrt(_NEAR), 1.0] if graph.can_draw_prior else [1.0]
    skeleton: Skeleton | None = None
    for t, following, most in _rounds(beta * log_ratio.truth.n):
        stages = list(temper(model, target, target.data(mean.points.x, mean.points.y, t * mean.weights), stops, rng))
        if not stages or stages[-1].beta < 1:
            return None
        draws = _joined([values_at(model, _spread(stages, rng)), skeleton.span.anchors if skeleton else far, far])
        if (skeleton := _skeleton(log_ratio, draws, sample, following, most, skeleton, mean)) is None:
            return None
        seen = points.rows(slice(max(math.ceil(16 * following), _SAMPLE)))
        feature_mean = log_ratio.summed(skeleton.span.anchors, seen) @ skeleton.span.mixing / len(seen.y)
        mean = WeightedPoints(skeleton.points, skeleton.weights(feature_mean))
    return Pilot(skeleton, _particles(log_ratio, stages, t, mean, rng), points) if skeleton else None


def _rounds(last: float) -> Iterator[tuple[float, float, int]]:
    """How far each goes, and the weight and the most points of the skeleton that it then chooses."""
    t = min(_ROUGH_POINTS, last)
    while True:
        yield t, (following := min(_GROWTH * t, last)), _ROUGH_POINTS
        if (t := following) == last:
            break
    yield last, last, MAX_POINTS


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
    log_ratio: LogRatio,
    draws: Arrays,
    sample: Dataset,
    t: float,
    most: int,
    last: Skeleton | None,
    pilot: WeightedPoints,
) -> Skeleton | None:
    """For datasets of weight t. `pilot` is the mean over the pilot's points, on the `last` skeleton."""
    table = log_ratio(draws, sample)
    usable = (np.abs(table) < 1e50).all(axis=0)
    if not usable.any():
        return None
    draws, table = rows_of(draws, usable), table[:, usable]
    mean = table[:_SAMPLE].mean(axis=0)
    if last is not None:
        # The sample's mean is noisy, and the last skeleton's may be wrong: one corrects the other.
        weights = pilot.weights - last.weights(last.span.features(sample)[:_SAMPLE].mean(axis=0))
        with np.errstate(invalid="ignore"):
            mean += np.nan_to_num(weights @ log_ratio(draws, last.points), posinf=0, neginf=0)
    # A posterior reaches about d + 8 below its top. Farther down, it is enough that a draw stays far down.
    depth, reach = t * (mean.max() - mean), graph_of(log_ratio.learner).size + 8
    allowed = np.maximum(ACCURACY, np.minimum(ACCURACY * (depth / reach) ** 2, depth / 10))
    return Skeleton.of(log_ratio, draws, sample, table, allowed / t, most)


def _particles(
    log_ratio: LogRatio, stages: Sequence[Stage], t: float, mean: WeightedPoints, rng: np.random.Generator
) -> Particles:
    near = [stage for stage in stages if stage.beta >= _NEAR]
    positions, rough = _drawn(near, _PARTICLES, rng)
    densities = [stage.beta * rough - stage.log_mass.mean() for stage in near]
    values = values_at(log_ratio.learner, positions)
    with np.errstate(invalid="ignore"):
        log_likelihood = t * mean.weights @ log_ratio(values, mean.points)
    return Particles(values, log_likelihood, np.logaddexp.reduce(densities, axis=0))
