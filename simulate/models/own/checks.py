"""Finding the mistakes in a user's model before any sampling: here those of its inputs and its learner."""

import math
import numbers
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

import numpy as np

from simulate.bounds import MAX_DIM
from simulate.errors import InputError, choices, one_line
from simulate.models.graph import PROBE, Graph, Y
from simulate.models.inputs import MOST_INPUTS
from simulate.models.model import Declaration, PyMCModel
from simulate.models.own.blame import came_through, line_of, line_that_makes, pytensor_on_our_terms, users_code
from simulate.models.own.model import Adopted, OwnModel
from simulate.models.own.probe import Probe
from simulate.models.own.truth_checks import check_near_truth, check_truth
from simulate.models.tensors import Interpreted
from simulate.values import Array, Arrays

_THEORY = ("rlct", "multiplicity", "lambda", "mu")
_NEVER_BY_CHANCE = 1e-9


def adopted(own: OwnModel, sizes: Sequence[int], learning: Declaration | None = None) -> Adopted:
    """The model, once it is known to work as the truth at each n in `sizes`, or as a learner of another's points."""
    model = Adopted(own=own, points=learning or own, digest=uuid.uuid4().hex)
    with users_code(type(own).__name__), pytensor_on_our_terms():
        _check_theory(own.theory())
        graph = Graph(model)
        _check_inputs(graph, max(sizes))
        shapes = _check_variables(graph, own)
        for n in [] if learning else [PROBE, *sizes]:
            check_truth(graph, shapes, model.true_values(n))
        with _shapes_blamed(graph, own):
            probe = Probe(graph)
            _check_points_are_apart(probe, own, None if learning else model.true_values(PROBE))
        for values in islice(probe.meaningful(), 1) if learning else [model.true_values(max(sizes))]:
            check_near_truth(probe, values)
        size = max(graph.x[0].size, graph.y[0].size)
        return model.model_copy(update={"digest": probe.fingerprint(), "numbers_in_point": size})


def _check_theory(theory: object) -> None:
    if not isinstance(theory, Mapping):
        raise InputError(f"theory() gives {theory!r}; allowed: a dict, such as {{'rlct': 0.5}}")
    for key, value in theory.items():
        if key not in _THEORY:
            raise InputError(f"theory() gives the unknown key {key}; {choices(key, _THEORY)}")
        if not isinstance(np.asarray(value).tolist(), numbers.Real) or math.isinf(value):
            raise InputError(
                f"theory() gives {key} = {value!r}, which is no finite number; leave out what is not known"
            )


def _check_inputs(graph: Graph, largest: int) -> None:
    x, rng = graph.x, np.random.default_rng(1)
    if len(x) != PROBE:
        raise InputError(f"inputs(n, rng) must give n rows, but gave the shape {x.shape} for n = {PROBE}")
    if not np.isfinite(x).all() or not np.array_equal(x, graph.inputs(PROBE, np.random.default_rng(0))):
        raise InputError("inputs(n, rng) must take its randomness from rng, and be finite, or no run could be repeated")
    if not x.size:
        return
    if np.array_equal(x, graph.inputs(PROBE, rng)):
        raise InputError("inputs(n, rng) must draw each row at random with rng: G is a mean over fresh inputs")
    few = np.concatenate([graph.inputs(4, rng) for _ in range(256)])
    for n in {MOST_INPUTS, max(min(largest, 2**22 // x[0].size), MOST_INPUTS)}:
        samples = (rows.reshape(len(rows), -1)[:, :32] for rows in (few, graph.inputs(n, rng)))
        if any(map(_differ, *(rows.T for rows in samples))):
            raise InputError(
                "the distribution of a row of inputs(n, rng) must not depend on n or on the other rows, since G is a "
                "mean over fresh rows; let truth(n) carry any scale that depends on n"
            )


def _differ(first: Array, second: Array) -> bool:
    """By the test of Kolmogorov and Smirnov, in its far tail. Importing SciPy's would add a second to each command."""
    both = np.concatenate([first, second])
    shares = [np.searchsorted(np.sort(sample), both, side="right") / len(sample) for sample in (first, second)]
    squared_gap = np.max((shares[0] - shares[1]) ** 2) * len(first) * len(second) / len(both)
    return 2 * math.exp(-2 * squared_gap) < _NEVER_BY_CHANCE


def _check_variables(graph: Graph, own: OwnModel) -> dict[str, tuple[int, ...]]:
    """Gives the shape of each parameter."""
    from pytensor.graph.traversal import ancestors

    with _shapes_blamed(graph, own):
        learner = graph.pymc
    if len(learner.observed_RVs) != 1:
        raise InputError(f"learner has {len(learner.observed_RVs)} observed variables; give just one observed=y")
    (observed,) = learner.observed_RVs
    if not _observes_y(graph):
        line = line_that_makes(observed, own)
        raise InputError(
            f"{line}the observed variable {observed.name} must have observed=y, with y just as it is given"
        )
    if learner[Y] in ancestors(learner.potentials):
        raise InputError("a pm.Potential depends on y; the whole likelihood must be in the observed variable")
    for variable in (variable for variable in learner.free_RVs if not variable.dtype.startswith("float")):
        line = line_that_makes(variable, own)
        raise InputError(f"{line}the parameter {variable.name} is discrete, which NUTS cannot sample; sum it out")
    if not learner.free_RVs:
        raise InputError("learner has no parameters to sample")
    shapes = _shapes(learner)
    if shapes != _shapes(graph.literal(graph.x[:-1], graph.y[:-1])):
        raise InputError("the shapes of the parameters depend on n; sum out any variable that belongs to one point")
    if (size := sum(map(math.prod, shapes.values()))) > MAX_DIM:
        raise InputError(f"learner has {size:,} parameters; allowed: at most {MAX_DIM:,}")
    return shapes


def _observes_y(graph: Graph) -> bool:
    value = graph.pymc.rvs_to_values[graph.pymc.observed_RVs[0]]
    inputs, outputs = graph.in_values([value])
    y = np.arange(graph.y.size, dtype=float).reshape(graph.y.shape) - 2
    return np.array_equal(Interpreted(inputs[-2:], outputs)(graph.x, y)[0], y)


def _shapes(learner: PyMCModel) -> dict[str, tuple[int, ...]]:
    shapes = Interpreted([], [variable.shape for variable in learner.free_RVs])()
    return {variable.name: tuple(shape.tolist()) for variable, shape in zip(learner.free_RVs, shapes, strict=True)}


def _check_points_are_apart(probe: Probe, own: OwnModel, truth: Arrays | None) -> None:
    """Each point gets one y and one log density, the same whether or not other points are there."""
    graph, rng = probe.graph, np.random.default_rng(0)
    line = line_that_makes(graph.pymc.observed_RVs[0], own)
    tried = [(truth, probe.draw_singly(truth, rng))] if truth else []
    for values in probe.anywhere:
        with suppress(ValueError):  # values at which the likelihood has no meaning
            tried += [(values, probe.draw_singly(values, rng))] if len(tried) < 4 else []
    for values, y in tried or [(probe.anywhere[0], probe.draw_singly(probe.anywhere[0], rng))]:
        together, alone = probe.log_likelihood(values, graph.x, y), probe.score_singly(values, y)
        if y.shape != graph.y.shape or together.shape != (PROBE,):
            raise ValueError(f"it gives a y of the shape {y.shape}, and log densities of the shape {together.shape}")
        if np.isfinite(alone).all() and not np.allclose(alone, together):
            raise InputError(
                f"{line}the likelihood of a point must not depend on n or on the other points; does a sum, a mean or "
                "a softmax lack its axis?"
            )
        if values is truth:
            _check_finite(alone)
            graph.draw_y(values, graph.x, rng)


def _check_finite(log_q: Array) -> None:
    if not np.isfinite(log_q).all():
        raise InputError(
            "the likelihood at the truth is not finite; are the true values inside their ranges? Where PyMC excludes "
            "the end of a range, as in kappa > 0, give a value just inside it, such as 1e-30"
        )


@contextmanager
def _shapes_blamed(graph: Graph, own: OwnModel) -> Iterator[None]:
    """PyMC speaks of wrong shapes in its own terms, so say which shapes it was given, and what usually goes wrong."""
    import pymc as pm

    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError, IndexError, AssertionError, pm.exceptions.ShapeError) as error:
        line = line_of(error)
        if came_through(error, pm.Data):
            raise InputError(f"{line}x and y are data already; use them as they are, with no pm.Data") from error
        if not line and "pymc" in vars(graph):
            line = line_that_makes(graph.pymc.observed_RVs[0], own)
        if "RNG used in Scan" in str(error):
            raise InputError(f"{line}a pytensor.scan must get each parameter that it uses in non_sequences") from error
        shapes = f"for n = {PROBE}, x has the shape {graph.x.shape} and y {graph.y.shape}"
        problem = f"{line}learner must give one y and one log density for each point; {shapes}"
        raise InputError(f"{problem}. {_likely_cause(graph, own, error)}") from error


def _likely_cause(graph: Graph, own: OwnModel, error: Exception) -> str:
    names, scope = own.learner.__code__.co_names, own.learner.__globals__
    if any(scope.get(name) is np for name in names) and {"dot", "matmul", "inner", "outer", "einsum"} & {*names}:
        return "NumPy's products, such as np.dot, do not work on tensors: write x @ a, or use pm.math"
    if graph.x.shape[1:] == (1,) and graph.y.ndim == 1:
        return "x is a column and y is flat: write x[:, 0], or let inputs give the shape (n,)"
    return f"The first axis is that of the points, and y_shape() gives the other axes of y ({one_line(error)})"
