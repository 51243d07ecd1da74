"""The interface of a sampler: problems in, fits out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from simulate.inference.fits import Fit
from simulate.inference.tuning import Tuning, usual_tuning
from simulate.models.targets import Target
from simulate.values import Array, Arrays


class Problem(NamedTuple):
    """One fit of a target."""

    data: Arrays
    seed: int
    """Below 2⁶³."""
    starts: Array | None = None
    """A position for each chain. Without them, the sampler starts near the origin of well-scaled coordinates."""


type Fitter = Callable[[Sequence[Problem]], list[Fit]]
"""Gives a fit for each of at most `tuning.batch` problems. None may depend on the others."""


class Sampler(ABC):
    literal = False
    """Whether it takes the learner just as its author wrote it, and never a faster target."""
    fixed_shapes = False
    """Whether each size of the data costs a compilation."""
    closed_form = False
    """Whether it needs a target's quadrature, and then gives the Bayes factor."""
    enters_necks = False
    """Whether it heeds `Tuning.into_necks`."""
    optimises = False
    """Whether it needs the learner's own variables, with the likelihood apart from the prior."""

    def tuning(self, target: Target) -> Tuning:
        """That of a first attempt."""
        return usual_tuning(target)

    def check(self, target: Target) -> None:
        """On a worker, before any work: raise an InputError for a user's model that this sampler cannot compile."""
        return

    @abstractmethod
    def compile(self, target: Target, tuning: Tuning) -> Fitter:
        """Do all the work that fits share."""


def check_whole(lengths: Sequence[int], tuning: Tuning) -> None:
    """PyMC and nutpie answer Ctrl-C with short chains, which must not pass for a fit."""
    if list(lengths) != [tuning.draws] * tuning.chains:
        raise KeyboardInterrupt
