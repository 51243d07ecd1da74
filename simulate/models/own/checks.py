"""Finding the mistakes in a user's model before any sampling, and naming them in the user's terms."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from simulate.errors import InputError, choices, one_line
from simulate.models.general import CHUNK, GeneralModel
from simulate.models.model import Arrays, PyMCModel
from simulate.values import MAX_DIM, Array

PROBE = 37  # unlike any size that a model is likely to have of its own


def float64() -> Any:
    """Whatever the user's .pytensorrc says."""
    import pytensor

    return pytensor.config.change_flags(floatX="float64")


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Report what goes wrong as one line, with the place in the user's code."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name}: {_placed(error)}") from error


@contextmanager
def _shapes_named(data: Arrays, problem: str) -> Iterator[None]:
    """PyMC speaks of wrong shapes in its own terms, so say which shapes it was given."""
    try:
        yield
    except (TypeError, ValueError) as error:
        shapes = f"x has the shape {data['x'].shape}, and y {data['y'].shape} by y_shape()"
        raise InputError(f"{problem}, where {shapes}; {_placed(error)}") from error


def _placed(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.name in ("<module>", "learner", "truth", "inputs", "theory")]
    return (f"line {lines[0]}: " if lines else "") + one_line(error)


def check_learner(model: GeneralModel) -> PyMCModel:
    from pytensor.graph.traversal import ancestors

    data = model.blank(PROBE)
    if data["x"].shape[:1] != (PROBE,):
        raise InputError(f"inputs(n, rng) must give n rows, but gave the shape {data['x'].shape} for n = {PROBE}")
    if not np.array_equal(data["x"], model.blank(PROBE)["x"]):
        raise InputError("inputs(n, rng) must take its randomness from rng, and be finite, or no run could be repeated")
    if data["x"].size and np.array_equal(data["x"], model.inputs(PROBE, np.random.default_rng(1))):
        raise InputError("inputs(n, rng) must draw each row at random with rng: G is a mean over fresh inputs")
    with _shapes_named(data, "learner does not fit the data"):
        learner = model.literal(data)
    if len(learner.observed_RVs) != 1:
        raise InputError(f"learner has {len(learner.observed_RVs)} observed variables; give just one observed=y")
    if learner["y_data"] not in ancestors([learner.rvs_to_values[learner.observed_RVs[0]]]):
        raise InputError(f"the observed variable {learner.observed_RVs[0].name} must have observed=y")
    if learner["y_data"] in ancestors(learner.potentials):
        raise InputError("a pm.Potential depends on y; the whole likelihood must be in the observed variable")
    for variable in learner.discrete_value_vars:
        raise InputError(f"the parameter {variable.name} is discrete, which NUTS cannot sample; sum it out")
    if not learner.free_RVs:
        raise InputError("learner has no parameters to sample")
    shapes = shapes_of(learner)
    if shapes != shapes_of(model.literal(model.blank(CHUNK))):
        raise InputError("the shapes of the parameters depend on n; sum out any variable that belongs to one point")
    if (size := sum(map(np.prod, shapes.values()))) > MAX_DIM:
        raise InputError(f"learner has {size:,.0f} parameters; allowed: at most {MAX_DIM:,}")
    return learner


def _evaluate(variable: Any, inputs: Any = None) -> Any:
    from pytensor.compile.mode import Mode

    return variable.eval(inputs, mode=Mode("py", "fast_compile"), on_unused_input="ignore")


def shapes_of(learner: PyMCModel) -> dict[str, tuple[int, ...]]:
    return {variable.name: tuple(_evaluate(variable.shape).tolist()) for variable in learner.free_RVs}


def check_truth(shapes: dict[str, tuple[int, ...]], truth: Arrays) -> None:
    for name in truth.keys() - shapes.keys():
        raise InputError(f"truth gives {name}, which is no parameter of learner; {choices(name, shapes)}")
    for name, shape in shapes.items():
        if name not in truth:
            raise InputError(f"truth gives no value for the parameter {name}")
        if truth[name].shape != shape:
            raise InputError(f"truth gives {name} the shape {truth[name].shape}, but in learner it has {shape}")
        if not np.isfinite(truth[name]).all():
            raise InputError(f"truth gives {name} = {truth[name]}, which is not finite")


def probe(model: GeneralModel, learner: PyMCModel) -> tuple[list[Array], bool]:
    """Draw a few points and score them.

    Gives numbers that change with any global or import that the model depends on; and whether the truth can give each
    y that the learner gives elsewhere.
    """
    rng = np.random.default_rng(0)
    with _shapes_named(model.blank(PROBE), "y cannot be drawn from the truth"):
        dataset = model.draw(PROBE, rng)
        log_q = model.log_q(PROBE, dataset.x, dataset.y)
    if not np.isfinite(log_q).all():
        raise InputError("the likelihood at the truth is not finite; are the true values inside their ranges?")
    elsewhere = {name: rng.uniform(-1, 1, value.shape) for name, value in learner.initial_point(0).items()}
    with np.errstate(all="ignore"):
        few = model.literal({"x": dataset.x, "y": dataset.y})
        log_prior, log_likelihood = _evaluate(few.varlogp, elsewhere), _evaluate(few.observedlogp, elsewhere)
        variables = few.replace_rvs_by_values(few.free_RVs)
        draw = {old.name: _evaluate(new, elsewhere)[None] for old, new in zip(few.free_RVs, variables, strict=True)}
    if not np.isclose(model.log_likelihood(draw, dataset.x, dataset.y).sum(), log_likelihood, equal_nan=True):
        raise InputError("the likelihood of a point must not depend on n or on the other points")
    other = model.draw_at({name: values[0] for name, values in draw.items()}, CHUNK, rng)
    shares_support = bool(np.isfinite(model.log_q(PROBE, other.x, other.y)).all())
    return [dataset.x, dataset.y, log_q, log_prior, log_likelihood], shares_support
