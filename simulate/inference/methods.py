"""The ways in which a learner turns a dataset into a fit."""

from enum import StrEnum


class Method(StrEnum):
    BAYES = "bayes"
    """The posterior ∝ prior · likelihood^β, by the experiment's sampler."""
    VARIATIONAL = "variational"
    """The mean-field Gaussian, in PyMC's unconstrained coordinates, that is nearest to the posterior."""
    MAP = "map"
    """The maximum of prior · likelihood, as a density of the model's own variables."""
    ML = "ml"
    """The maximum of the likelihood."""

    @property
    def has_kinks(self) -> bool:
        """A variational mean is exactly zero until the data pass a threshold, so it is no smooth function of them."""
        return self is Method.VARIATIONAL
