"""The dataset and the posterior behind one row, made again."""

from typing import NamedTuple

import numpy as np

from simulate.experiment.cells import Cell
from simulate.inference.fits import Draws
from simulate.measures.pointwise import GROUPS
from simulate.models.likelihoods import chunks, likelihood_of
from simulate.models.truths import Dataset, truth_of
from simulate.runner.block import fitted, prepare
from simulate.storage.tables import Row
from simulate.values import Arrays

MAX_LOG_LIKELIHOOD = 10**8


class Refit(NamedTuple):
    columns: Arrays
    row: Row
    groups: dict[str, Arrays]
    """Those of an ArviZ DataTree."""


def refit(cell: Cell, replication: int) -> Refit:
    dataset, case = prepare(cell, replication)
    (attempt,) = fitted(cell, [case])
    columns = truth_of(cell.model, cell.n).columns(dataset)
    return Refit(columns, attempt.row(), _groups(cell, dataset, attempt.fit.draws()))


def _groups(cell: Cell, dataset: Dataset, draws: Draws) -> dict[str, Arrays]:
    """A single chain is cut into the quarters that its diagnostics compared. An optimum has none."""
    pooled, count = draws.pooled(), int(np.prod(draws.shape))
    shape = (1, count) if cell.engine.optimises else (GROUPS, count // GROUPS)
    groups: dict[str, Arrays] = {
        "posterior": {name: values.reshape(*shape, *values.shape[1:]) for name, values in pooled.items()},
        "sample_stats": {
            "diverging": np.zeros(shape, bool) if draws.diverging is None else draws.diverging.reshape(shape)
        },
        "observed_data": {"y": dataset.y},
    }
    if cell.n * count <= MAX_LOG_LIKELIHOOD:
        values, likelihood = np.empty((count, cell.n)), likelihood_of(cell.learner.model)
        for chunk in chunks(cell.n, count):
            values[:, chunk] = likelihood.log_density(pooled, dataset.x[chunk], dataset.y[chunk]).T
        groups["log_likelihood"] = {"y": values.reshape(*shape, cell.n)}
    return groups
