"""nutpie on a target's graph: compiled once, with the data swapped for each fit."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from simulate.inference.fits import Draws, Fit
from simulate.inference.sampler import Fitter, Problem, Sampler, check_whole
from simulate.inference.tuning import Tuning
from simulate.models.targets import Target
from simulate.values import Array, Arrays


class Nutpie(Sampler):
    def tuning(self, target: Target) -> Tuning:
        usual = super().tuning(target)
        return usual._replace(warmup=max(usual.warmup, 200), batch=min(usual.batch, 16))

    def compile(self, target: Target, tuning: Tuning) -> Fitter:
        import nutpie

        learner = target.build()
        names = target.recorded(learner)
        compiled = nutpie.compile_pymc_model(learner, var_names=names)
        used = {variable.name for variable in compiled.shared_var_keys}

        def run(data: Arrays, seed: int, chains: int, start: Array | None) -> Any:
            model = compiled.with_data(**{name: value for name, value in data.items() if name in used})
            if start is not None:
                # nutpie asks again where a gradient has a zero entry, as at a point of symmetry.
                rng = np.random.default_rng(seed)
                model = dataclasses.replace(model, initial_point_func=lambda _: rng.normal(start, 1e-8))
            return nutpie.sample(
                model,
                draws=tuning.draws,
                tune=tuning.warmup,
                chains=chains,
                cores=1,
                seed=seed,
                target_accept=tuning.target_accept,
                maxdepth=tuning.max_depth,
                return_raw_trace=True,  # building a DataTree takes longer than the fit
                progress_bar=False,
            ).get_arrow_trace()

        def sample(problem: Problem) -> Fit:
            data, seed, starts = problem
            if starts is None:
                traces = [run(data, seed, tuning.chains, None)]
            else:  # nutpie cannot be told which chain a start is for
                traces = [run(data, seed + k, 1, start) for k, start in enumerate(starts)]
            draws, stats = (list(itertools.chain(*batches)) for batches in zip(*traces, strict=True))
            diverging = _column(stats, "diverging", (), tuning)
            return Draws({name: _column(draws, name, compiled.shapes[name], tuning) for name in names}, diverging)

        return lambda problems: [sample(problem) for problem in problems]


def _column(chains: Sequence[Any], name: str, shape: Sequence[int], tuning: Tuning) -> Array:
    """One variable's draws after the warm-up, from an Arrow batch for each chain."""
    import pyarrow

    check_whole([chain.num_rows - tuning.warmup for chain in chains], tuning)
    columns = [pyarrow.array(chain.column(name))[tuning.warmup :] for chain in chains]
    values = [(column.flatten() if shape else column).to_numpy(zero_copy_only=False) for column in columns]
    return np.reshape(values, (tuning.chains, tuning.draws, *shape))
