"""The user's own model: loading it from a file, and finding its mistakes before any sampling."""

import hashlib
import inspect
import traceback
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from pydantic import PrivateAttr

from simulate.errors import InputError, choices, one_line
from simulate.models.base import Arrays, PyMCModel
from simulate.models.general import CHUNK, GeneralModel
from simulate.values import MAX_DIM, Array, read_text

_PROBE = 37  # unlike any size that a model is likely to have of its own
_THEORY = ("rlct", "multiplicity", "lambda", "mu")


class OwnModel(GeneralModel):
    """Subclass this with `learner`, `truth` and, where there are any, `inputs` and `theory`.

    Annotated attributes are parameters, which an experiment can set and sweep.
    """

    _fingerprint: str = PrivateAttr("")
    _width: int = PrivateAttr(1)

    @property
    def width(self) -> int:
        return self._width

    def structure(self, n: int) -> str:
        return f"{super().structure(n)} {self._fingerprint}"

    def fingerprint(self, n: int) -> str:
        """Changes when the model's text or its behaviour does."""
        return _digest(self._fingerprint, *self.true_values(n).values())

    def checked(self, sizes: Sequence[int], source: str = "") -> "OwnModel":
        """A copy that is known to work at each n in `sizes`. `source` is the text of its file."""
        if not source:
            with suppress(OSError, TypeError):  # a class typed into a prompt has no source
                source = inspect.getsource(type(self))
        model = self.model_copy()
        with _users_code(type(self).__name__):
            learner = _check_learner(model)
            shapes = _shapes(learner)
            for n in [_PROBE, *sizes]:
                _check_truth(shapes, model.true_values(n))
            model._fingerprint = uuid.uuid4().hex  # so that the probe cannot meet the code of an earlier version
            model._fingerprint = _digest(source, *_probe(model, learner))
            model._width = max(values[0].size for values in model.blank(1).values())
            for key in model.theory().keys() - set(_THEORY):
                raise InputError(f"theory() gives the unknown key {key}; {choices(key, _THEORY)}")
            np.array(list(model.theory().values()), dtype=float)
        return model


class ModelFile(NamedTuple):
    """A Python file that holds models, as it was when it was read."""

    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        return cls(path, read_text(path))

    @property
    def digest(self) -> str:
        return _digest(self.text)

    def load(self, name: str) -> type[OwnModel]:
        """Run the file and return the class. Its module is never registered, so workers get it by value."""
        module = ModuleType(f"own_model_{self.digest}")
        module.__file__ = str(self.path)
        with _users_code(self.path.name):
            exec(compile(self.text, self.path, "exec"), vars(module))
        classes = {key: value for key, value in vars(module).items() if is_own_class(value)}
        if name not in classes:
            hint = choices(name, classes) if classes else "it has none"
            raise InputError(f"{self.path.name} has no subclass of simulate.OwnModel named {name}; {hint}")
        return classes[name]


def is_own_class(value: object) -> TypeGuard[type[OwnModel]]:
    return isinstance(value, type) and issubclass(value, OwnModel) and value is not OwnModel


def _digest(text: str, *arrays: Array) -> str:
    """Numbers count to nine digits, so that the last bits of another machine do not."""
    numbers = " ".join(f"{value:.8e}" for array in arrays for value in np.ravel(array))
    return hashlib.sha256((text + numbers).encode()).hexdigest()[:16]


@contextmanager
def _users_code(name: str) -> Iterator[None]:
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


def _check_learner(model: OwnModel) -> PyMCModel:
    from pytensor.graph.traversal import ancestors

    data = model.blank(_PROBE)
    if data["x"].shape[:1] != (_PROBE,):
        raise InputError(f"inputs(n, rng) must give n rows, but gave the shape {data['x'].shape} for n = {_PROBE}")
    if not np.array_equal(data["x"], model.blank(_PROBE)["x"]):
        raise InputError("inputs(n, rng) must take its randomness from rng, and be finite, or no run could be repeated")
    with _shapes_named(data, "learner does not fit the data"):
        learner = model.literal(data)
    if len(learner.observed_RVs) != 1:
        raise InputError(f"learner has {len(learner.observed_RVs)} observed variables; give just one observed=y")
    if learner["y_data"] not in ancestors([learner.rvs_to_values[learner.observed_RVs[0]]]):
        raise InputError(f"the observed variable {learner.observed_RVs[0].name} must have observed=y")
    for variable in learner.discrete_value_vars:
        raise InputError(f"the parameter {variable.name} is discrete, which NUTS cannot sample; sum it out")
    if not learner.free_RVs:
        raise InputError("learner has no parameters to sample")
    shapes = _shapes(learner)
    if shapes != _shapes(model.literal(model.blank(CHUNK))):
        raise InputError("the shapes of the parameters depend on n; sum out any variable that belongs to one point")
    if (size := sum(map(np.prod, shapes.values()))) > MAX_DIM:
        raise InputError(f"learner has {size:,.0f} parameters; allowed: at most {MAX_DIM:,}")
    return learner


def _evaluate(variable: Any, inputs: Any = None) -> Any:
    from pytensor.compile.mode import Mode

    return variable.eval(inputs, mode=Mode("py", "fast_compile"), on_unused_input="ignore")


def _shapes(learner: PyMCModel) -> dict[str, tuple[int, ...]]:
    return {variable.name: tuple(_evaluate(variable.shape).tolist()) for variable in learner.free_RVs}


def _check_truth(shapes: dict[str, tuple[int, ...]], truth: Arrays) -> None:
    for name in truth.keys() - shapes.keys():
        raise InputError(f"truth gives {name}, which is no parameter of learner; {choices(name, shapes)}")
    for name, shape in shapes.items():
        if name not in truth:
            raise InputError(f"truth gives no value for the parameter {name}")
        if truth[name].shape != shape:
            raise InputError(f"truth gives {name} the shape {truth[name].shape}, but in learner it has {shape}")
        if not np.isfinite(truth[name]).all():
            raise InputError(f"truth gives {name} = {truth[name]}, which is not finite")


def _probe(model: OwnModel, learner: PyMCModel) -> list[Array]:
    """Draw a few points and score them. The numbers change with any global or import that the model depends on."""
    rng = np.random.default_rng(0)
    with _shapes_named(model.blank(_PROBE), "y cannot be drawn from the truth"):
        dataset = model.draw(_PROBE, rng)
        log_q = model.log_q(_PROBE, dataset.x, dataset.y)
    if not np.isfinite(log_q).all():
        raise InputError("the likelihood at the truth is not finite; are the true values inside their ranges?")
    elsewhere = {name: rng.uniform(-1, 1, value.shape) for name, value in learner.initial_point().items()}
    with np.errstate(all="ignore"):
        few = model.literal({"x": dataset.x, "y": dataset.y})
        log_prior, log_likelihood = _evaluate(few.varlogp, elsewhere), _evaluate(few.observedlogp, elsewhere)
        variables = few.replace_rvs_by_values(few.free_RVs)
        draw = {old.name: _evaluate(new, elsewhere)[None] for old, new in zip(few.free_RVs, variables, strict=True)}
    if not np.isclose(model.log_likelihood(draw, dataset.x, dataset.y).sum(), log_likelihood, equal_nan=True):
        raise InputError("the likelihood of a point must not depend on n or on the other points")
    return [dataset.x, dataset.y, log_q, log_prior, log_likelihood]
