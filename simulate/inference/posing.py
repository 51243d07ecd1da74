"""A dataset as a problem for a sampler: in a regression's statistics, or point by point."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from simulate.inference.fits import Draws
from simulate.inference.methods import Method
from simulate.inference.sampler import Problem, Sampler
from simulate.inference.starts import Starts
from simulate.models.coordinates import Coordinates, squeezed
from simulate.models.graph import graph_of
from simulate.models.model import Model
from simulate.models.points import FEWEST_ROWS, OnPoints, padded_size
from simulate.models.regression import AsWritten, Regression
from simulate.models.targets import Target
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays


class Learner(NamedTuple):
    """What turns a dataset into a fit: a model, a method, and the β of a posterior ∝ prior · likelihood^β."""

    model: Model
    beta: float = 1.0
    method: Method = Method.BAYES
    label: str = ""
    """Its name in the tables. Empty in an experiment that names no learner."""
    name: str = ""
    """Its model's name, where the model is not the truth's own."""
    copy: int = 0
    """How many earlier learners of the same truth differ from it in the label alone."""

    has_truth: bool = True
    """Whether its model's own truth is that of the datasets, so that its theory and its true values apply."""

    @property
    def is_plain_bayes(self) -> bool:
        return self.method is Method.BAYES and self.beta == 1


class Chains(NamedTuple):
    """An attempt's draws, and Σ log(p/q) over the dataset for each (chain, draw)."""

    draws: Draws
    log_ratio: Array


class WeightedPoints(NamedTuple):
    points: Dataset
    weights: Array


class Posed(Protocol):
    @property
    def target(self) -> Target: ...

    def problem(self, seed: int, chains: int, earlier: Chains | None) -> Problem:
        """`earlier` is the last attempt, if there was one."""

    def missed_mode(self, chains: Chains) -> bool: ...


class AsStatistics:
    """It keeps nothing that grows with n."""

    def __init__(self, model: Regression, target: Coordinates, beta: float, dataset: Dataset) -> None:
        self.target, (gram, cross) = target, dataset.statistics(model)
        self._data = self.target.statistics(beta * gram, beta * squeezed(cross, model.shape), dataset.n)

    def problem(self, seed: int, chains: int, earlier: Chains | None) -> Problem:
        return Problem(self._data, seed)

    def missed_mode(self, chains: Chains) -> bool:
        return False  # a regression's only other modes are copies of the same function


class AsPoints:
    def __init__(self, target: OnPoints, beta: float, starts: Starts, weighted: WeightedPoints) -> None:
        self.target, self._beta, self._starts, (points, weights) = target, beta, starts, weighted
        self._data = target.data(target.model.as_seen(points.x), points.y, beta * weights)

    def problem(self, seed: int, chains: int, earlier: Chains | None) -> Problem:
        rng = np.random.default_rng(seed)
        # A regression keeps w, from which its own variables cannot be had back.
        if earlier is None or isinstance(self.target.model, Regression):
            return Problem(self._data, seed, self._starts.scattered(chains, rng))
        return Problem(self._data, seed, self._starts.again(earlier.draws, self._beta * earlier.log_ratio, rng))

    def missed_mode(self, chains: Chains) -> bool:
        return self._starts.missed_mode(chains.draws, self._beta * chains.log_ratio)


def target_of(learner: Learner, sampler: Sampler, n: int) -> Target:
    if isinstance(learner.model, Regression) and not sampler.literal:
        return _coordinates(learner.model, sampler)
    return _on_points(learner, sampler, n)


def pose(
    learner: Learner, sampler: Sampler, dataset: Dataset, truth: Arrays | None, skeleton: WeightedPoints | None = None
) -> Posed:
    """`truth` has the true values, where they are values of this learner. A `skeleton` stands for the dataset."""
    if isinstance(learner.model, Regression) and not sampler.literal:
        return AsStatistics(learner.model, _coordinates(learner.model, sampler), learner.beta, dataset)
    weighted = skeleton or WeightedPoints(dataset, np.ones(dataset.n))
    target = _on_points(learner, sampler, rows := len(weighted.weights))
    if target.size and (skeleton or (rows <= FEWEST_ROWS and not graph_of(learner.model).prior_sees_data)):
        target = replace(target, size=padded_size(rows), is_padded=True)
    return AsPoints(target, learner.beta, Starts(learner.model, dataset, truth), weighted)


def _coordinates(model: Regression, sampler: Sampler) -> Coordinates:
    return AsWritten.of(model) if sampler.optimises else model.coordinates()


def _on_points(learner: Learner, sampler: Sampler, n: int) -> OnPoints:
    return OnPoints(
        learner.model, n if sampler.fixed_shapes else None, weighted=not sampler.literal or learner.beta != 1
    )
