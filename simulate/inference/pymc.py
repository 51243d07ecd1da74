"""`pm.sample` with PyMC's own NUTS on the literal model: slow, and the reference that a reader trusts."""

import numpy as np

from simulate.inference.fits import Draws, Fit
from simulate.inference.sampler import Fitter, Problem, Sampler, check_whole
from simulate.inference.tuning import Tuning
from simulate.models.targets import Target
from simulate.values import Array


class PyMC(Sampler):
    literal = True

    def tuning(self, target: Target) -> Tuning:
        """The literal coordinates can have a funnel, which only small steps enter."""
        return Tuning(chains=4, warmup=500, draws=500, target_accept=0.95)

    def compile(self, target: Target, tuning: Tuning) -> Fitter:
        import pymc as pm
        import pytensor
        from pymc.blocking import DictToArrayBijection, RaveledVars

        learner = target.build()
        names, layout = target.recorded(learner), DictToArrayBijection.map(learner.initial_point(0)).point_map_info
        step = pm.NUTS(model=learner, target_accept=tuning.target_accept, max_treedepth=tuning.max_depth)

        def point(position: Array) -> dict[str, Array]:
            return dict(DictToArrayBijection.rmap(RaveledVars(np.array(position), layout)))

        def sample(problem: Problem) -> Fit:
            pm.set_data(dict(problem.data), model=learner)
            # The step is compiled already. Whatever else Numba compiled in each call would never be freed.
            with pytensor.config.change_flags(mode="FAST_COMPILE"):
                tree = pm.sample(
                    tuning.draws,
                    tune=tuning.warmup,
                    chains=tuning.chains,
                    cores=1,
                    step=step,
                    nuts_sampler="pymc",
                    initvals=None if problem.starts is None else list(map(point, problem.starts)),
                    random_seed=problem.seed,
                    var_names=names,
                    compute_convergence_checks=False,
                    quiet=True,
                    model=learner,
                )
            diverging = tree["sample_stats"]["diverging"].to_numpy()
            check_whole([len(chain) for chain in diverging], tuning)
            return Draws({name: tree["posterior"][name].to_numpy() for name in names}, diverging)

        return lambda problems: [sample(problem) for problem in problems]
