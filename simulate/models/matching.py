"""Whether a model can learn the datasets of another's truth, and whether it has that truth for its own."""

import numpy as np

from simulate.errors import InputError
from simulate.models.graph import PROBE, graph_of
from simulate.models.inputs import layout_of, packed
from simulate.models.model import Declaration, Model
from simulate.models.own.blame import pytensor_on_our_terms, users_code
from simulate.models.own.checks import adopted
from simulate.models.own.model import Adopted, OwnModel
from simulate.models.own.probe import Probe
from simulate.models.regression import Regression
from simulate.models.truths import same_features, truth_of
from simulate.values import Array

_SIZES = (100, 10**6)  # two, since a truth may move with n


def as_learner(model: Model | OwnModel, name: str, truth: Model, truth_name: str, sizes: list[int]) -> Model:
    """The model, once it is known to have the truth's x and y."""

    def compare(what: str, ours: str, theirs: str) -> None:
        if ours != theirs:
            raise InputError(
                f"{what} does not match: the learner {name} has {ours}, but the truth {truth_name} {theirs}"
            )

    # An own model that only learns takes whatever it is given, unless it says otherwise.
    with users_code(name):
        named = not isinstance(model, Model)
        x = _x_of(model, named) if _declares(model, "truth") or _declares(model, "inputs") else None
        y = _y_of(model) if _declares(model, "truth") or _declares(model, "y_shape") else None
    compare("x", x or _x_of(truth, named), _x_of(truth, named))
    compare("y", y or _y_of(truth), _y_of(truth))
    learner = adopted(model, sizes, learning=truth) if isinstance(model, OwnModel) else model
    compare("y", _kind_of_y(learner), _kind_of_y(truth))
    if np.abs(_inputs(truth, 1024)).max(initial=0) > learner.x_bound:
        compare("x", f"x from -{learner.x_bound:g} to {learner.x_bound:g}", "x beyond that range")
    return learner


def _declares(model: Declaration, method: str) -> bool:
    return getattr(type(model), method) is not getattr(Declaration, method)


def _inputs(model: Declaration, count: int = PROBE) -> Array:
    return packed(model.inputs(count, np.random.default_rng(0)))


def _x_of(model: Declaration, named: bool) -> str:
    """A built-in learner takes named columns as one matrix."""
    if named and (layout := layout_of(model.inputs(PROBE, np.random.default_rng(0)))):
        return "the columns " + ", ".join(sorted(column.name for column in layout))
    return f"an x of the shape {_shape(x.shape[1:])}" if (x := _inputs(model)).size else "no x"


def _y_of(model: Declaration) -> str:
    return f"a y of the shape {_shape(tuple(np.ravel(model.y_shape()).astype(int).tolist()))}"


def _shape(of_point: tuple[int, ...]) -> str:
    return f"(n,{','.join(f' {size}' for size in of_point)})"


def _kind_of_y(model: Model) -> str:
    """The log ratio of a probability to a density has no meaning."""
    if isinstance(model, Regression):
        return "a continuous y"
    with pytensor_on_our_terms():
        return "a continuous y" if graph_of(model).pymc.observed_RVs[0].dtype.startswith("float") else "a discrete y"


def has_truth(learner: Model, truth: Model) -> bool:
    """Whether the learner's own truth, of which its theory speaks, is that of the datasets, up to a symmetry."""
    if learner is truth:
        return True
    if isinstance(learner, Regression) and isinstance(truth, Regression):
        seen = np.linalg.norm if learner.radial else np.asarray
        return same_features(learner, truth) and all(
            np.allclose(seen(learner.w0(n)), seen(truth.w0(n))) for n in _SIZES
        )
    try:
        whole = adopted(learner.own, _SIZES) if isinstance(learner, Adopted) else learner
    except InputError:  # it has no sound truth
        return False
    if not np.array_equal(x := _inputs(truth), _inputs(whole)):
        return False
    with pytensor_on_our_terms():
        draws = ((n, truth_of(truth, n).draw_y(x, np.random.default_rng(0))) for n in _SIZES)
        return all(np.allclose(_log_q(whole, n, x, y), _log_q(truth, n, x, y), rtol=0, atol=1e-9) for n, y in draws)


def _log_q(model: Model, n: int, x: Array, y: Array) -> Array:
    """With no JAX, which the caller's process must not start."""
    if isinstance(model, Regression):
        return truth_of(model, n).log_q(x, y)
    return Probe(graph_of(model)).log_likelihood(model.true_values(n), x, y)
