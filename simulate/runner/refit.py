"""The dataset and the posterior behind one row, made again."""

from typing import Any

import numpy as np

from simulate.experiment.plan import Cell
from simulate.inference.exact import independent_draws
from simulate.inference.sampler import Draws
from simulate.measures.pointwise import GROUPS
from simulate.models.general import CHUNK
from simulate.models.model import Dataset
from simulate.models.regression import Mixture, Regression
from simulate.runner.block import Case, Fit, fit_cases, prepare, problem_of
from simulate.runner.worker import quiet_and_alone

MAX_LOG_LIKELIHOOD = 10**8


def refit(cell: Cell, replication: int) -> tuple[dict[str, Any], Fit, dict[str, Any]]:
    """The dataset's columns, the fit, and the groups of an ArviZ DataTree (none, if the sampler raised)."""
    with quiet_and_alone():
        dataset, case = prepare(cell, replication)
        (fit,) = fit_cases(cell, [case])
        draws = fit.posterior
        if isinstance(draws, Mixture):
            assert isinstance(cell.model, Regression)
            draws = independent_draws(cell.model, problem_of(cell, case, 0))
        groups = _groups(dataset, case, draws) if draws else {}
        return cell.model.columns(dataset), fit._replace(posterior=None), groups


def _groups(dataset: Dataset, case: Case, draws: Draws) -> dict[str, Any]:
    """A single chain is cut into the quarters that its diagnostics compared."""
    n, shape = len(dataset.y), (GROUPS, draws.diverging.size // GROUPS)
    groups = {
        "posterior": {name: values.reshape(*shape, *values.shape[2:]) for name, values in draws.variables.items()},
        "sample_stats": {"diverging": draws.diverging.reshape(shape)},
        "observed_data": {"y": dataset.y},
    }
    if n * draws.diverging.size <= MAX_LOG_LIKELIHOOD:
        values = np.empty((draws.diverging.size, n))
        for start in range(0, n, CHUNK):
            chunk = slice(start, start + CHUNK)
            values[:, chunk] = case.evidence.log_likelihood(draws, dataset.x[chunk], dataset.y[chunk]).T
        groups["log_likelihood"] = {"y": values.reshape(*shape, n)}
    return groups
