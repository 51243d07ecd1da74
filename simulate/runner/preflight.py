"""What only a worker can tell of a user's model. It is asked before the results folder is touched."""

from collections.abc import Sequence

import numpy as np

from simulate.errors import InputError, one_line
from simulate.experiment.cells import Cell
from simulate.inference.methods import Method
from simulate.inference.optimisers import OPTIMISERS
from simulate.models.graph import graph_of
from simulate.models.likelihoods import likelihood_of
from simulate.models.model import Model
from simulate.models.own.blame import pytensor_on_our_terms, users_code
from simulate.models.own.probe import Probe
from simulate.runner.executors import Executor, result_of


def preflight(cells: Sequence[Cell], executor: Executor) -> None:
    own = {(c.model.identity(), c.learner.model.identity(), c.learner.method): c for c in cells if c.fingerprint}
    for future in [executor.submit(_check, cell) for cell in own.values()]:
        result_of(future, "the model could not be checked")


def _check(cell: Cell) -> None:
    with users_code(cell.name.rpartition(":")[2]), pytensor_on_our_terms():
        if cell.model.fingerprint:
            _check_model(cell.model)
    learner = cell.learner
    if learner.model.fingerprint:
        with users_code((learner.name or cell.name).rpartition(":")[2]), pytensor_on_our_terms():
            if learner.name:
                _check_model(learner.model)
            cell.engine.check(cell.target)
            if cell.criteria:
                OPTIMISERS[Method.ML].check(cell.target)


def _check_model(model: Model) -> None:
    graph = graph_of(model)
    probe = Probe(graph)
    if probe.fingerprint() != model.fingerprint:
        raise InputError(
            "the model gives other numbers on a worker than here. Has a module or a data file that it uses changed "
            "since it was loaded, or does it draw random numbers that do not come from rng?"
        )
    try:
        one_draw = {name: np.array([values]) for name, values in probe.anywhere[0].items()}
        likelihood_of(model).log_density(one_draw, graph.x, graph.y)
    except (NotImplementedError, TypeError) as error:
        raise InputError(f"the likelihood has no JAX form, which the measures need ({one_line(error)})") from None
