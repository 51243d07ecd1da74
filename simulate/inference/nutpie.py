"""nutpie on the fast form: compiled once, with the data swapped for each fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simulate.inference.sampler import Draws, Fitter, Posterior, Problem, Sampler, check_whole
from simulate.models.model import Effort, Form, Model
from simulate.values import Array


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
            trace = nutpie.sample(
                compiled.with_data(**{name: value for name, value in problem.data.items() if name in used}),
                draws=effort.draws,
                tune=effort.warmup,
                chains=effort.chains,
                cores=1,
                seed=problem.seed,
                target_accept=effort.target_accept,
                maxdepth=effort.max_depth,
                return_raw_trace=True,  # building a DataTree takes longer than the fit
                progress_bar=False,
            )
            draws, stats = trace.get_arrow_trace()
            diverging = _column(stats, "diverging", (), effort)
            return Draws({name: _column(draws, name, compiled.shapes[name], effort) for name in names}, diverging)

        return lambda problems: [sample(problem) for problem in problems]


def _column(chains: Sequence[Any], name: str, shape: Sequence[int], effort: Effort) -> Array:
    """One variable's draws after the warm-up, from an Arrow batch for each chain."""
    import pyarrow

    check_whole([chain.num_rows - effort.warmup for chain in chains], effort)
    columns = [pyarrow.array(chain.column(name))[effort.warmup :] for chain in chains]
    values = [(column.flatten() if shape else column).to_numpy(zero_copy_only=False) for column in columns]
    return np.reshape(values, (effort.chains, effort.draws, *shape))
