"""No MCMC: the posterior by quadrature, for the targets that offer one."""

from simulate.inference.fits import Solved
from simulate.inference.sampler import Fitter, Sampler
from simulate.inference.tuning import Tuning
from simulate.models.targets import Target


class Exact(Sampler):
    closed_form = True

    def compile(self, target: Target, tuning: Tuning) -> Fitter:
        if (quadrature := target.quadrature()) is None:
            raise ValueError(f"{target.key} has no quadrature")
        return lambda problems: [Solved(quadrature, problem.data, problem.seed) for problem in problems]
