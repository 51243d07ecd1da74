"""The free energy and WBIC of one dataset: by quadrature where the learner has one, and else by tempering."""

import math

import numpy as np

from simulate.inference.fits import NODES
from simulate.inference.posing import WeightedPoints
from simulate.inference.tempering import ISLANDS, Stage, temper
from simulate.measures.totals import Marginal, Meter
from simulate.models.coordinates import squeezed
from simulate.models.graph import graph_of
from simulate.models.model import Model
from simulate.models.points import OnPoints, padded_size
from simulate.models.regression import AsWritten, Regression
from simulate.models.targets import Quadrature, Target
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays

_EFFORTS = (1, 4, 16)
_MOST_SPREAD = 0.7
"""Of the islands' free energies. The jackknife leaves a bias of the order of its fourth power over 100."""
_CHECKED = 8
_TOLERANCE = 0.05
"""Between the exact Σ l of states of the posterior and a skeleton's."""


def marginal_of(
    model: Model, dataset: Dataset, meter: Meter, skeleton: WeightedPoints | None, rng: np.random.Generator
) -> Marginal:
    """WBIC has no β at n = 1."""
    if dataset.n == 1:
        return Marginal(_marginal(model, dataset, meter, skeleton, 1.0, rng).free_energy)
    return _marginal(model, dataset, meter, skeleton, 1 / math.log(dataset.n), rng)


def _marginal(
    model: Model, dataset: Dataset, meter: Meter, skeleton: WeightedPoints | None, beta: float, rng: np.random.Generator
) -> Marginal:
    n = dataset.n
    if isinstance(model, Regression):
        gram, cross = dataset.statistics(model)
        cross = squeezed(cross, model.shape)
        if quadrature := model.coordinates().quadrature():
            return _by_quadrature(model, quadrature, gram, cross, n, beta, meter)
        return _by_tempering(model, AsWritten.of(model), {"gram": gram, "cross": cross}, beta, meter, rng) or Marginal()
    for points in filter(None, [skeleton, WeightedPoints(dataset, np.ones(n))]):
        target = OnPoints(model, padded_size(len(points.weights)) if points is skeleton else n)
        data = target.data(points.points.x, points.points.y, points.weights)
        if found := _by_tempering(model, target, data, beta, meter, rng):
            return found
    return Marginal()


def _by_quadrature(
    model: Regression, quadrature: Quadrature, gram: Array, cross: Array, n: int, beta: float, meter: Meter
) -> Marginal:
    """Σ l is its value at w = 0, plus wᵀEᵀy − wᵀEᵀE·w/2."""
    coordinates, at_zero = model.coordinates(), float(meter.log_ratio({"w": np.zeros((1, len(cross)))})[0])
    whole, tempered = (quadrature(coordinates.statistics(b * gram, b * cross, n), NODES) for b in (1, beta))
    means, spread = tempered.means, tempered.variances @ np.einsum("jb,jk,kb->b", tempered.basis, gram, tempered.basis)
    gains = means @ cross - ((means @ gram * means).sum(axis=1) + spread) / 2
    return Marginal(-at_zero - whole.log_bayes_factor, -at_zero - float(np.exp(tempered.log_weights) @ gains))


def _by_tempering(
    model: Model, target: Target, data: Arrays, beta: float, meter: Meter, rng: np.random.Generator
) -> Marginal | None:
    """Nothing where the target's likelihood is not the dataset's. Where the islands disagree, both numbers are NaN."""
    for effort in _EFFORTS:
        run = temper(model, target, data, [beta, 1.0], rng, effort)
        if len(stages := {stage.beta: stage for stage in run if stage.beta in (beta, 1)}) < len({beta, 1}):
            return None
        offsets = _offsets(model, stages[1], meter, rng)
        if not np.ptp(offsets) <= _TOLERANCE:
            return None
        wbic = -stages[beta].log_likelihood.mean() - _offsets(model, stages[beta], meter, rng).mean()
        if not graph_of(model).can_draw_prior:  # an improper prior, such as pm.Flat, has no free energy
            return Marginal(wbic=wbic)
        if stages[1].log_mass.std(ddof=1) <= _MOST_SPREAD:
            return Marginal(-_log_of_mean(stages[1].log_mass) - offsets.mean(), wbic)
    return Marginal()


def _offsets(model: Model, stage: Stage, meter: Meter, rng: np.random.Generator) -> Array:
    """The exact Σ l, less the target's log-likelihood, at a few states."""
    places = np.arange(_CHECKED) % ISLANDS, rng.integers(stage.positions.shape[1], size=_CHECKED)
    draws = graph_of(model).values_of(stage.positions[places])
    return np.asarray(meter.log_ratio(draws) - stage.log_likelihood[places])


def _log_of_mean(log_masses: Array) -> float:
    """Each island's mass is unbiased. The log of their mean is not, and the jackknife takes out most of that."""
    masses = np.exp(log_masses - log_masses.max())
    left_out = np.log((masses.sum() - masses) / (ISLANDS - 1))
    return float(log_masses.max() + ISLANDS * np.log(masses.mean()) - (ISLANDS - 1) * left_out.mean())
