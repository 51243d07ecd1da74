"""The interface of a sampler: datasets in, posteriors out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from simulate.models.model import Arrays, Dataset, Effort, Form, Model
from simulate.models.regression import Mixture
from simulate.values import Array


class Draws(NamedTuple):
    """MCMC output. Every array starts with the axes (chain, draw)."""

    variables: Arrays
    diverging: Array


type Posterior = Draws | Mixture


class Problem(NamedTuple):
    """One fit: what the sampler took from the dataset, and a seed below 2⁶³."""

    data: Arrays
    seed: int


type Fitter = Callable[[Sequence[Problem]], list[Posterior]]
"""Gives a posterior for each of at most `effort.batch` problems. None may depend on the others."""


class Sampler(ABC):
    mcmc = True

    def serves(self, model: Model) -> bool:
        return True

    def effort(self, model: Model) -> Effort:
        """The effort of a first attempt. Its `batch` is also the largest block."""
        return model.effort()

    def reduce(self, model: Model, dataset: Dataset) -> Arrays:
        """What to keep of a dataset until it is fitted."""
        return model.statistics(dataset)

    @abstractmethod
    def compile(self, form: Form, effort: Effort) -> Fitter:
        """Do all the work that fits share. What this raises ends the run; what the fitter raises fails one fit."""


def check_whole(lengths: Sequence[int], effort: Effort) -> None:
    """PyMC and nutpie answer Ctrl-C with short chains, which must not pass for a fit."""
    if list(lengths) != [effort.draws] * effort.chains:
        raise KeyboardInterrupt
