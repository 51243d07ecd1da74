"""nutpie on the fast form: compiled once, with the data swapped for each fit."""

from simulate.models.base import Effort, Form, Model
from simulate.samplers.base import Fitter, Posterior, Problem, Sampler, draws_from_tree


class Nutpie(Sampler):
    def effort(self, model: Model) -> Effort:
        effort = model.effort()
        return effort._replace(warmup=max(effort.warmup, 200), batch=min(effort.batch, 16))

    def compile(self, form: Form, effort: Effort) -> Fitter:
        import nutpie

        learner = form.build()
        names = form.model.recorded(learner)
        compiled = nutpie.compile_pymc_model(learner, var_names=names)
        used = {variable.name for variable in compiled.shared_var_keys}

        def sample(problem: Problem) -> Posterior:
            tree = nutpie.sample(
                compiled.with_data(**{name: value for name, value in problem.data.items() if name in used}),
                draws=effort.draws,
                tune=effort.warmup,
                chains=effort.chains,
                cores=1,
                seed=problem.seed,
                target_accept=effort.target_accept,
                maxdepth=effort.max_depth,
                save_warmup=False,
                progress_bar=False,
            )
            return draws_from_tree(tree, names, effort)

        return lambda problems: [sample(problem) for problem in problems]
