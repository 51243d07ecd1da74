"""No MCMC: the posterior by quadrature, for the models that offer one."""

import numpy as np

from simulate.inference.sampler import Draws, Fitter, Problem, Sampler
from simulate.models.model import Arrays, Effort, Form, Model
from simulate.models.regression import Regression

NODES = 48


class Exact(Sampler):
    mcmc = False

    def serves(self, model: Model) -> bool:
        return model.offers_exact()

    def compile(self, form: Form, effort: Effort) -> Fitter:
        model = form.model
        assert isinstance(model, Regression)
        return lambda problems: [model.exact(problem.data, NODES) for problem in problems]


def independent_draws(model: Regression, problem: Problem, count: int = 1000) -> Draws:
    """Draws from the exact posterior, on nodes so fine that a histogram does not show them."""
    rng = np.random.default_rng(problem.seed)
    mixture = model.exact(problem.data, 2 * count)
    k = rng.choice(len(mixture.log_weights), count, p=np.exp(mixture.log_weights))
    deviations = np.sqrt(mixture.variances[k])
    w = mixture.means[k] + (deviations * rng.standard_normal(deviations.shape)) @ mixture.basis.T
    variables: Arrays = {**mixture.variables(k, w), "w": w}
    return Draws({name: values[None] for name, values in variables.items()}, np.zeros((1, count), dtype=bool))
