"""`pm.sample` with PyMC's own NUTS on the literal model: slow, and the reference that a reader trusts."""

from simulate.inference.sampler import Draws, Fitter, Posterior, Problem, Sampler, check_whole
from simulate.models.model import Arrays, Dataset, Effort, Form, Model


class PyMC(Sampler):
    def effort(self, model: Model) -> Effort:
        """The literal coordinates have a funnel, which only small steps enter."""
        return Effort(chains=4, warmup=500, draws=500, target_accept=0.95)

    def reduce(self, model: Model, dataset: Dataset) -> Arrays:
        return {"x": dataset.x, "y": dataset.y}

    def compile(self, form: Form, effort: Effort) -> Fitter:
        return lambda problems: [_sample(form.model, problem, effort) for problem in problems]


def _sample(model: Model, problem: Problem, effort: Effort) -> Posterior:
    import pymc as pm

    learner = model.literal(problem.data)
    names = model.recorded(learner)
    tree = pm.sample(
        effort.draws,
        tune=effort.warmup,
        chains=effort.chains,
        cores=1,
        nuts_sampler="pymc",
        nuts={"target_accept": effort.target_accept, "max_treedepth": effort.max_depth},
        random_seed=problem.seed,
        var_names=names,
        compute_convergence_checks=False,
        quiet=True,
        model=learner,
    )
    diverging = tree["sample_stats"]["diverging"].to_numpy()
    check_whole([len(chain) for chain in diverging], effort)
    return Draws({name: tree["posterior"][name].to_numpy() for name in names}, diverging)
